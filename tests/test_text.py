import pytest
from hypothesis import given
from hypothesis import strategies as st

from ser.runtime.text import guard_cell, printable, unguard_cell


@pytest.mark.parametrize(
    ("text", "guarded"),
    [
        ("=1+1", "'=1+1"),
        ("-1+1", "'-1+1"),
        ("@a", "'@a"),
        ("'=", "''="),
        ("-1", "-1"),
        ("'a", "'a"),
    ],
)
def test_only_formulas_are_guarded(text, guarded):
    assert guard_cell(text) == guarded


@given(st.text("'=+-@1a\t", max_size=5))
def test_guarding_can_be_undone(text):
    assert unguard_cell(guard_cell(text)) == text


def test_escape_codes_are_spelt_out_and_other_scripts_are_not():
    assert printable("\x1b[2J怒 é\n") == r"\x1b[2J怒 é\n"
