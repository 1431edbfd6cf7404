"""The sentences that the terminal, the tables, the figures and the page share."""

from pathlib import Path

from ser.config.load import validate
from ser.corpora.vocabulary import FILING
from ser.evaluation.results import AnyResults, Results
from ser.features.extractor import name_of
from ser.runtime.errors import counted


def corpus_name(results: AnyResults) -> str:
    corpus = results.corpus
    folder = Path(corpus.path)
    if FILING.fullmatch(folder.name) and folder.parent.name:  # such as `wav`, which says nothing
        folder = folder.parent
    return " + ".join(corpus.names) or corpus.known_as or folder.name


def features(results: AnyResults) -> str:
    """The name of the features. 0.1.0 left it to be worked out from the settings."""
    stated = {key: value for key, value in results.config.items() if key.startswith("features.")}
    return results.features or name_of(validate(stated).extractors)


def setting(results: AnyResults) -> str:
    """The line under the title of every table and figure."""
    return f"{short_protocol(results)}. Features: {features(results)}"


def short_protocol(results: AnyResults) -> str:
    """The kind of protocol, which a figure must never be quoted without."""
    if results.protocol.per_speaker:
        return f"{results.protocol.kind}, with per-speaker normalisation"
    return results.protocol.kind


def caveats(results: AnyResults) -> list[str]:
    return results.protocol.notes + [
        f"Left out {counted(count, 'recording')}: {reason}."
        for reason, count in results.corpus.left_out.items()
    ]


def calibration(results: Results) -> str:
    error = results.of_primary.calibration_error
    return (
        f"Calibration error of {results.primary}: {error:.3f}, the mean gap between its "
        "confidence and how often it is right (0 is best)."
    )
