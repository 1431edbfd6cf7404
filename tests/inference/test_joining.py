import pytest

from ser.inference.joining import Joiner
from ser.inference.piece import Piece
from ser.inference.summary import Summaries
from ser.pipeline.prediction import Prediction, Voice


def said(start, end, anger, unfamiliar=False, channel=None):
    span = Prediction(channel, start, end, speech_seconds=end - start, unfamiliar=unfamiliar)
    return span.with_probabilities({"anger": anger, "calm": 1 - anger}, thresholds={})


def joined(*predictions):
    joiner = Joiner()
    pieces = (Piece(prediction, None, prediction.voice, last=False) for prediction in predictions)
    return [row for piece in pieces for row in joiner.push(piece)] + joiner.flush(60)


def test_neighbours_that_agree_are_joined_by_time():
    first, second = joined(said(0, 3, 0.9), said(3, 4, 0.5), said(4, 6, 0.2))
    assert (first.start, first.end, first.confidence) == (0, 4, pytest.approx(0.8))
    assert (second.start, second.label) == (4, "calm")


@pytest.mark.parametrize("later", [said(3, 5, 0.9, unfamiliar=True), said(3, 5, 0.9, channel=2)])
def test_unfamiliar_speech_and_another_channel_stay_apart(later):
    assert len(joined(said(0, 3, 0.9), later)) == 2


def test_the_end_of_an_utterance_lets_its_row_go():
    joiner = Joiner()
    assert joiner.push(Piece(said(0, 3, 0.9), None, Voice(), last=False)) == []
    assert [row.end for row in joiner.push(Piece(Prediction(None, 5, 5), None, Voice()))] == [3]


def test_a_pause_inside_a_row_is_no_speech():
    (row,) = joined(said(0, 2, 0.9), said(9, 11, 0.9))
    assert (row.end, summed(row).seconds) == (11, {"anger": 4})


def test_a_row_ends_after_a_quarter_of_a_minute():
    assert [row.end for row in joined(*(said(n, n + 4, 0.9) for n in range(0, 40, 4)))] == [
        16,
        32,
        40,
    ]


def summed(*rows):
    (summary,) = Summaries(rows).in_order()
    return summary


def test_a_summary_worked_by_hand():
    summary = summed(said(0, 3, 0.9), said(5, 6, 0.3, unfamiliar=True))
    assert (summary.seconds, summary.unfamiliar_seconds) == ({"anger": 3, "calm": 1}, 1)
    overall = summary.overall
    assert (overall.end, overall.confidence, overall.unfamiliar) == (6, pytest.approx(0.75), False)


def test_unfamiliar_speech_cannot_decide_a_summary_unflagged():
    overall = summed(said(0, 6, 0.45), said(7, 8, 0.99, unfamiliar=True)).overall
    assert (overall.label, overall.unfamiliar) == ("anger", True)
