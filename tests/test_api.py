"""Training and evaluating from Python give what the commands do."""

import pytest
from support import results_in, run_ser, speech, write_corpus

import ser
from ser.audio import RATE

QUICK = {"training.augment": [], "evaluation": {"compare": []}}


def test_training_gives_the_commands_model_and_leaves_nothing(corpus, finished_run, scratch):
    model = ser.train(corpus)
    assert list(scratch.iterdir()) == []
    assert model.predict(speech("anger", 1), RATE).label == "anger"
    model.save("my.ser")
    assert (scratch / "my.ser").read_bytes() == (finished_run / "model.ser").read_bytes()


def test_evaluating_gives_the_commands_results_in_a_folder_that_it_can_go_on_in(
    corpus, finished_run, scratch
):
    results = ser.evaluate(str(corpus), out="mine", jobs=2)
    assert results == ser.load_results(finished_run)
    assert results.methods["lda"].ua == results_in(finished_run)["methods"]["lda"]["ua"]
    assert "up to date" in run_ser("evaluate", "-o", "mine").stderr


def test_a_model_in_memory_or_in_a_file_is_scored_on_other_recordings(corpus, scratch):
    model = ser.train([corpus], settings=QUICK | {"reduce.method": "lda"}, out="run")
    other = write_corpus(scratch / "other", seed=1)
    held, saved = (ser.evaluate(other, model=given) for given in (model, "run/model.ser"))
    assert held.primary == "lda"
    assert held.protocol.kind == "Cross-corpus, unless the model heard these speakers"
    assert held.methods == saved.methods


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"settings": {"reduce.metod": "lda"}}, "settings: unknown key 'reduce.metod'"),
        ({"config": "fusoin"}, "Did you mean 'fusion'"),
        ({"source": "nowhere"}, "does not exist"),
        ({"jobs": 0}, "1 or more"),
    ],
)
def test_mistakes_raise_one_kind_of_error(corpus, scratch, arguments, message):
    with pytest.raises(ser.SerError, match=message):
        ser.train(**{"source": corpus} | arguments)
