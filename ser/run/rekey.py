"""Keep the finished results in a run folder that 0.2.0 wrote, whose keys were made otherwise."""

from dataclasses import replace

from ser.config.schema import BACKGROUNDS, ROOMS, Config
from ser.run.inputs import Manifests
from ser.run.keys import stage_keys
from ser.store.folder import RunFolder

_LATER_SETTINGS = (ROOMS, BACKGROUNDS, "features.halve_from")
_COPIES = {  # as its keys described them
    "telephone": "telephone 8000 6.738 19.91 7.253 19.91 7.253 19.91 7.253 20.23",
    "noise": "noise 8000 6.703 12.03 6.991 11.79 6.815 11.83 6.88 11.96",
    "slower": "slower 8889 5.982 16.98 6.171 16.92 6.138 16.91 6.089 16.83",
    "faster": "faster 7273 5.65 15.95 5.886 15.62 5.674 15.3 5.412 15.22",
}


def rekey(folder: RunFolder, config: Config, recordings: Manifests, base: str | None) -> None:
    """Give today's keys to the stages that 0.2.0 finished with these settings and recordings."""
    if any(config.values[key] for key in _LATER_SETTINGS) or set(config.augment) - set(_COPIES):
        return
    values = {key: value for key, value in config.values.items() if key not in _LATER_SETTINGS}
    copies = [_COPIES[name] for name in config.augment]
    earlier = stage_keys(replace(config, values=values), recordings, base, copies)
    current = stage_keys(config, recordings, base)
    for stage, record in folder.state.stages.items():
        if record.key == earlier.get(stage):
            record.key = current[stage]
