from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ser.audio.rttm import assign_turns, read_rttm
from ser.audio.turns import Turn
from ser.runtime.errors import SerError

PLAIN = "SPEAKER call 1 0.500 1.250 <NA> <NA> ann <NA> <NA>\n"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("rttm") / "a.rttm"

    def read(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_rttm(path)

    return read


@pytest.mark.parametrize(
    "content",
    [
        PLAIN * 2,
        "\ufeff;; a comment\r\n\r\n" + PLAIN.replace(" ", "\t").replace("\n", "\r\n"),
        "SPKR-INFO call 1 <NA> <NA> <NA> ann\nSPEAKER call 0  .5  1.25 <NA> <NA> ann <NA>",
        "SPEAKER call <NA> 5e-1 1.25 <NA> <NA> ann",
    ],
)
def test_spellings_of_one_turn(read, content):
    assert read(content) == {"call": [Turn(0.5, 1.75, "ann")]}


def test_names_with_spaces(read):
    turns = read(PLAIN.replace("ann", "Ann Lee").replace("call", "call 2 b"))
    assert turns == {"call 2 b": [Turn(0.5, 1.75, "Ann Lee")]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (PLAIN + PLAIN.replace("0.500", "0,5"), "line 2: .* is not a turn"),
        (PLAIN.replace("1.250", "-1"), "line 1"),
        (PLAIN.replace("1.250", "nan"), "line 1"),
        ("SPEAKER call 1 0.5", "line 1"),
        ("start,end,speaker\n0,1,ann", "has no turns"),
        (PLAIN.encode("utf-16"), "Save it as UTF-8"),
    ],
)
def test_what_is_no_turn_is_named(read, content, message):
    with pytest.raises(SerError, match=message):
        read(content)


@given(st.lists(st.sampled_from([*PLAIN.split(), "inf", "-0", "²", "\n", "1e99"]), max_size=14))
def test_any_text_gives_valid_turns_or_a_message(read, words):
    try:
        turns = read("SPEAKER " + " ".join(words))
    except SerError as error:
        assert "a.rttm" in str(error)
    else:
        assert all(
            0 <= turn.start <= turn.end < 1e300 for of_file in turns.values() for turn in of_file
        )


def test_a_recording_gets_the_turns_of_its_own_name_and_no_others(tmp_path):
    (one := tmp_path / "one.rttm").write_text(PLAIN)
    (two := tmp_path / "two.rttm").write_text(PLAIN + PLAIN.replace("call", "my_call"))
    spaced, other = Path("calls/my call.wav"), Path("b.wav")
    assert list(assign_turns([spaced, other], two)) == [spaced]
    assert list(assign_turns([other], one)) == [other]
    with pytest.raises(SerError, match="It names call, my_call"):
        assign_turns([other], two)
    with pytest.raises(SerError, match=r"could be mon/call\.wav or tue/call\.wav"):
        assign_turns([Path("mon/call.wav"), Path("tue/call.wav")], one)
