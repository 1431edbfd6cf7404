"""The sentences that the terminal, the tables, the figures and the page share."""

from pathlib import Path

from ser.evaluation.results import Results
from ser.runtime.errors import counted


def corpus_name(results: Results) -> str:
    corpus = results.corpus
    return " + ".join(corpus.names) or corpus.known_as or Path(corpus.path).name


def corpus_size(results: Results) -> str:
    corpus = results.corpus
    speakers = counted(corpus.speakers, "speaker") if corpus.speakers else "unknown speakers"
    return (
        f"{counted(corpus.recordings, 'recording')} of "
        f"{counted(len(results.labels), 'emotion')} from {speakers}"
    )


def short_protocol(results: Results) -> str:
    """What a figure must never be quoted without."""
    protocol = results.protocol
    return protocol.kind + ", with per-speaker normalisation" * protocol.per_speaker


def caveats(results: Results) -> list[str]:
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
