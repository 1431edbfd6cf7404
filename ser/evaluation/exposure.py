"""Whether a model that exists has heard the test speakers. Its file names none of its own."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from ser.evaluation.protocol import DEPENDENT, HeldOut, Protocol
from ser.runtime.errors import some_of

_HINT = "if it has not, set evaluation.new_speakers=true"


@dataclass(frozen=True)
class Exposure:
    model: str  # its name
    heard: Collection[str]  # the speakers of the recordings that it was trained on
    built_in: bool  # all of whose speakers' recordings are recognised, if they are there
    stated_new: bool  # by the user

    def of_adapting(self, protocol: Protocol[HeldOut]) -> Protocol[HeldOut]:
        """Qualify the protocol of adapting the model.

        Folds hold speakers out of the adaptation, but not out of the model that is adapted.
        """
        if protocol.speakers_held_out is False:
            return protocol
        return self._qualified(protocol, f"{DEPENDENT} for all that is known")

    def of_scoring(self, protocol: Protocol[HeldOut]) -> Protocol[HeldOut]:
        """Qualify the protocol of scoring the model as it is."""
        return self._qualified(protocol, f"{protocol.kind}, unless the model heard these speakers")

    def _qualified(self, protocol: Protocol[HeldOut], kind_if_unknown: str) -> Protocol[HeldOut]:
        if self.heard:
            speakers = some_of(sorted(self.heard), 3)
            details = f"{protocol.details}; {self.model} heard some of the speakers ({speakers})"
            return replace(protocol, kind=DEPENDENT, details=details, speakers_held_out=False)
        if self.stated_new:
            details = f"{protocol.details}; {self.model} is stated to have heard no test speaker"
            return replace(protocol, details=details)
        if self.built_in:
            return protocol
        details = f"{protocol.details}; {self.model} may have heard the test speakers ({_HINT})"
        return replace(protocol, kind=kind_if_unknown, details=details, speakers_held_out=None)
