"""The sentences that the terminal, the tables, the figures and the page share."""

from pathlib import Path

from ser.config.load import validate
from ser.corpora.vocabulary import FILING
from ser.evaluation.results import AnyResults, Results
from ser.features.extractor import name_of
from ser.runtime.errors import counted


def corpus_name(results: AnyResults) -> str:
    corpus = results.corpus
    path = Path(corpus.path)
    folder = path.parent if FILING.fullmatch(path.name) and path.parent.name else path  # not `wav`
    return " + ".join(corpus.names) or corpus.known_as or folder.name


def corpus_size(results: AnyResults) -> str:
    corpus = results.corpus
    speakers = counted(corpus.speakers, "speaker") if corpus.speakers else "unknown speakers"
    if isinstance(results, Results):
        what = f"of {counted(len(results.labels), 'emotion')}"
    else:
        what = f"rated for {', '.join(results.targets)},"
    return f"{counted(corpus.recordings, 'recording')} {what} from {speakers}"


def features(results: AnyResults) -> str:
    """0.1.0 left their name to be worked out from the settings."""
    stated = {key: value for key, value in results.config.items() if key.startswith("features.")}
    return results.features or name_of(validate(stated).extractors)


def setting(results: AnyResults) -> str:
    """What stands under the title of every table and figure."""
    return f"{short_protocol(results)}. Features: {features(results)}"


def short_protocol(results: AnyResults) -> str:
    """What a figure must never be quoted without."""
    protocol = results.protocol
    return protocol.kind + ", with per-speaker normalisation" * protocol.per_speaker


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
