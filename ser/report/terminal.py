"""An evaluation's results on standard output."""

from pathlib import Path

from ser.evaluation.results import AnyResults
from ser.report import wording
from ser.report.plain import say, show
from ser.report.presentation import presentation_of
from ser.report.tabulate import tables

_LEFT_TO_THE_REPORT = ("sweep", "features", "confounds")


def print_results(results: AnyResults, run: Path | None = None) -> None:
    presentation = presentation_of(results)
    say(f"{wording.corpus_name(results)}: {presentation.corpus_size}", bold=True)
    say(results.protocol.description)
    for caveat in wording.caveats(results):
        say(caveat, bullet="- ")
    for name, table in tables(results, run).items():
        if name not in _LEFT_TO_THE_REPORT:
            show(table, wording.setting(results))
    for remark in presentation.closing_remarks:
        say()
        say(remark)
