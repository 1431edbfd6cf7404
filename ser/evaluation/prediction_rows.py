"""An evaluation's predictions as the rows of `predictions.csv`."""

from collections.abc import Iterator

from ser.corpora.cells import cells, columns_in_use
from ser.evaluation.describing import scoring_for
from ser.evaluation.held_out import Evaluation

_COLUMNS = ("method", "repeat", "fold", "file", "speaker", "label", "predicted", "confidence")


def prediction_rows(evaluation: Evaluation) -> Iterator[list[object]]:
    """The header, and then the rows of each method's tests."""
    scoring = scoring_for(evaluation.targets)(evaluation)
    sources = _source_names(evaluation)
    optional = columns_in_use(evaluation.utterances, "start", "end", "corpus", "channel")
    yield [*_COLUMNS, *optional, *scoring.extra_columns(), "source"]
    for method in evaluation.contenders:
        table = evaluation.predictions(method)
        for entry, answers in enumerate(scoring.answer_cells(method)):
            row = table.utterance[entry]
            utterance = evaluation.utterances[row]
            by_split = evaluation.protocol.name == "split"
            for answer in answers:
                yield [
                    method,
                    int(table.repeat[entry]),
                    utterance.split if by_split else str(table.fold[entry]),
                    utterance.file,
                    utterance.speaker,
                    answer.true,
                    answer.predicted,
                    answer.confidence,
                    *cells(utterance, optional),
                    *answer.extra,
                    sources[row],
                ]


def _source_names(evaluation: Evaluation) -> list[str]:
    """A name for each utterance's source recording.

    It comes from the samples, so that `ser compare` knows the same recordings wherever they lie.
    """
    sources = evaluation.groups["source"].tolist()
    digests: dict[int, list[int]] = {}
    # Only tested utterances have a say: unlike ties, they are in every run.
    for row in evaluation.predictions(evaluation.primary).utterance:
        digests.setdefault(sources[row], []).append(evaluation.utterances[row].sample_digest or 0)
    names = {source: max(found) for source, found in digests.items()}
    return [f"s{names.get(source, 0):014x}" for source in sources]
