"""A comparison of runs as one table, with a row for each system and columns for each corpus."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from ser.evaluation.comparison import Comparison
from ser.evaluation.finished_run import Run
from ser.report import wording
from ser.report.headings import METHOD, P, Record, table_of, with_interval
from ser.report.latex import latex
from ser.report.markup import csv, markdown
from ser.report.presentation import presentation_of
from ser.report.systems import System, systems_of
from ser.report.table import Column, Table
from ser.runtime.errors import CONFOUND, some_of

_RUN = Column("run", "Run")
_FEATURES = Column("features", "Features")


@dataclass(frozen=True)
class Layout:
    comparison: Comparison

    @cached_property
    def corpus_names(self) -> list[str]:
        """A name for each corpus. Those that would be alike get their first run's too."""
        first_runs = [runs[0] for runs in self.comparison.corpora]
        names = [_corpus_name(run) for run in first_runs]
        return [
            f"{name}, {run.name}" if names.count(name) > 1 else name
            for name, run in zip(names, first_runs, strict=True)
        ]

    @cached_property
    def systems(self) -> list[System]:
        return systems_of(self.comparison.corpora)

    @cached_property
    def protocols(self) -> list[str]:
        """A sentence for each corpus; or for each run, where theirs differ."""
        sentences = []
        for name, runs in zip(self.corpus_names, self.comparison.corpora, strict=True):
            if len({_protocol(run) for run in runs}) == 1:
                sentences.append(f"{name}: {_protocol(runs[0])}")
            else:
                sentences += [f"{run.name} on {name}: {_protocol(run)}" for run in runs]
        return sentences

    def record(self, run: Run) -> Record:
        """A run's figures, with its test against the first run of its corpus if it has one."""
        test = self.comparison.tests.get(run)
        tested = test._asdict() if test else {"difference": None, "p": None, "p_holm": None}
        return dict(run.results.of_primary) | tested

    @property
    def table(self) -> Table:
        """The table for people. The keys of a corpus's columns start with its index."""
        corpora = range(len(self.corpus_names))
        columns = [_FEATURES, METHOD] if len(corpora) > 1 else [_RUN, _FEATURES, METHOD]
        for corpus in corpora:
            columns += [replace(c, key=f"{corpus} {c.key}") for c in self._columns_of(corpus)]
        records = []
        for system in self.systems:
            record: dict[str, Any] = {
                "run": system.name,
                "features": system.features,
                "method": system.method,
            }
            for corpus, run in system.runs.items():
                record |= {f"{corpus} {key}": value for key, value in self.record(run).items()}
            records.append(record)
        return table_of("Runs compared", columns, records, *self._notes())

    @property
    def for_terminal(self) -> Table:
        """The table with its protocols among the notes.

        A wide table goes on below, beside its first column alone, so its rows are numbered.
        """
        table = self.table
        return replace(table, notes=[*self.protocols, *table.notes], numbered=table.grouped)

    @property
    def long_table(self) -> Table:
        """The table for CSV: a row for each run, with all its figures."""
        records = []
        rates: dict[str, Column] = {}
        for system in self.systems:
            for corpus, run in system.runs.items():
                presentation = presentation_of(run.results)
                columns = with_interval(presentation.HEADLINE.column, *presentation.OTHER_RATES)
                rates |= {column.key: column for column in columns}
                first_run = self.comparison.corpora[corpus][0]
                about = {
                    "run": run.name,
                    "corpus": self.corpus_names[corpus],
                    "features": wording.features(run.results),
                    "method": system.method,
                    "against": first_run.name if run in self.comparison.tests else None,
                    "protocol": run.results.protocol.description,
                }
                records.append({**self.record(run), **about})
        first = [_RUN, Column("corpus", "Corpus"), _FEATURES, METHOD]
        last = [Column(key, key) for key in ("against", "difference", "p", "p_holm", "protocol")]
        return table_of("", [*first, *rates.values(), *last], records)

    @property
    def texts(self) -> dict[str, str]:
        """The table, by format."""
        table = self.table
        protocol = " ".join(self.protocols)
        return {
            "md": markdown(table, protocol),
            "csv": csv(self.long_table),
            "tex": latex(table, protocol),
        }

    def _columns_of(self, corpus: int) -> list[Column]:
        """One corpus's columns of figures. Beside other corpora, only the headline has room."""
        runs = self.comparison.corpora[corpus]
        presentation = presentation_of(runs[0].results)
        columns = with_interval(presentation.HEADLINE.column)
        if runs[-1] in self.comparison.tests:
            columns += [
                Column("difference", "Change", presentation.HEADLINE.change_format.format),
                P,
            ]
        if len(self.corpus_names) == 1:
            return [*columns, *presentation.OTHER_RATES]
        return [replace(column, group=self.corpus_names[corpus]) for column in columns]

    def _notes(self) -> Iterator[str]:
        corpora = self.comparison.corpora
        runs = [run for corpus_runs in corpora for run in corpus_runs]
        units = " or ".join(sorted({run.results.protocol.resampled for run in runs}))
        meanings = dict.fromkeys(presentation_of(run.results).HEADLINE.meaning for run in runs)
        yield f"{' '.join(meanings)} Intervals resample {units}."
        if self.comparison.tests:
            firsts = [corpus_runs[0].name for corpus_runs in corpora if len(corpus_runs) > 1]
            yield (
                f"Change and p: against {some_of(firsts, 20)}, by a paired permutation test over "
                f"{units}, Holm-corrected for the whole table."
            )
        elif len(runs) > len(corpora):
            yield "The runs are not paired, so differences may come from recordings or folds."
        if any(run.targets or run.results.config.get("corpus.consensus") == "soft" for run in runs):
            yield "On ratings and soft labels, the SVM takes a squared loss."
        yield from self.comparison.notes
        if len(corpora) > 1:
            yield f"Runs, row by row: {'; '.join(system.name for system in self.systems)}."
        yield from _confound_warnings(runs)


def _corpus_name(run: Run) -> str:
    name = wording.corpus_name(run.results)
    return f"{name} ({', '.join(run.targets)})" if run.targets else name


def _protocol(run: Run) -> str:
    return f"{presentation_of(run.results).corpus_size}. {run.results.protocol.description}"


def _confound_warnings(runs: list[Run]) -> list[str]:
    """Each warning once, after the names of the runs that have it."""
    warned: dict[str, list[str]] = {}
    for run in runs:
        for note in run.results.protocol.notes:
            if note.startswith(CONFOUND):
                warned.setdefault(note, []).append(run.name)
    return [f"{', '.join(names)}: {note}" for note, names in warned.items()]
