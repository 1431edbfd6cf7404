"""A comparison of runs as one table and one plot."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cached_property
from pathlib import Path

from ser.config.load import validate
from ser.config.render import inline
from ser.config.schema import FEATURE_TABLE, Values
from ser.evaluation.comparison import Comparison, Run
from ser.evaluation.results import AnyResults, Results
from ser.report import wording
from ser.report.headings import CCC, F1, RMSE, UA, WA, P, R, Record, table_of, with_interval
from ser.report.latex import latex
from ser.report.markup import csv, markdown
from ser.report.table import Column, Table
from ser.runtime.errors import CONFOUND, some_of

_RUN, _FEATURES, _METHOD = (Column(name.lower(), name) for name in ("Run", "Features", "Method"))
# What the columns say already, and what does not make a system another.
_NO_SETTINGS = ("corpus.", "evaluation.", "seed", "features.sets", FEATURE_TABLE, "reduce.method")


@dataclass(frozen=True)
class System:
    """A row: the same features and settings, on one corpus or more."""

    runs: dict[int, Run]  # by column
    apart: str = ""  # the settings that tell it from other rows of the same name

    @property
    def _first(self) -> AnyResults:
        return next(iter(self.runs.values())).results

    @property
    def features(self) -> str:
        return " / ".join(dict.fromkeys(wording.features(r.results) for r in self.runs.values()))

    @property
    def method(self) -> str:
        results = self._first
        given = ", as given" * bool(results.model)
        return f"{results.primary} + {results.config['classifier.method']}{given}{self.apart}"

    @cached_property
    def settings(self) -> Values:
        """An earlier release's lack those that have been added since."""
        values = validate({}).values | self._first.config
        own = {key: value for key, value in values.items() if not key.startswith(_NO_SETTINGS)}
        return own | {"consensus": "soft" if values["corpus.consensus"] == "soft" else "majority"}

    @property
    def key(self) -> tuple[str, str, Values]:
        """Each corpus has a feature table of its own, so that counts by its width alone."""
        table = Path(self._first.config.get(FEATURE_TABLE) or "").name
        return wording.features(self._first).replace(table, ""), self.method, self.settings

    def likeness(self, other: "System") -> float:
        return SequenceMatcher(None, self.features, other.features).ratio()

    @property
    def name(self) -> str:
        return ", ".join(run.name for run in self.runs.values())


@dataclass(frozen=True)
class Layout:
    comparison: Comparison

    @cached_property
    def corpora(self) -> list[str]:
        """The columns' names. Those that would be alike get their first run's."""
        firsts = [runs[0] for runs in self.comparison.corpora]
        names = [
            wording.corpus_name(run.results) + f" ({', '.join(run.targets)})" * bool(run.targets)
            for run in firsts
        ]
        uses = Counter(names)
        return [
            f"{n}, {run.name}" if uses[n] > 1 else n for n, run in zip(names, firsts, strict=True)
        ]

    @cached_property
    def systems(self) -> list[System]:
        rows: list[System] = []
        for column, runs in enumerate(self.comparison.corpora):
            for run in runs:
                new = System({column: run})
                free = [row for row in rows if column not in row.runs and row.key == new.key]
                if free:
                    max(free, key=new.likeness).runs[column] = run
                else:
                    rows.append(new)
        return [replace(row, apart=_apart(row, rows)) for row in rows]

    @cached_property
    def protocols(self) -> list[str]:
        """A sentence for each corpus; or for each run, where theirs differ."""
        found = []
        for name, runs in zip(self.corpora, self.comparison.corpora, strict=True):
            own = [
                f"{wording.corpus_size(r.results)}. {r.results.protocol.description}" for r in runs
            ]
            if len(set(own)) == 1:
                found.append(f"{name}: {own[0]}")
            else:
                found += [
                    f"{run.name} on {name}: {text}" for run, text in zip(runs, own, strict=True)
                ]
        return found

    def record(self, run: Run) -> Record:
        tested = zip(
            ("difference", "p", "p_holm"), self.comparison.tests.get(run, (None,) * 3), strict=True
        )
        return dict(run.results.of_primary) | dict(tested)

    @property
    def table(self) -> Table:
        corpora, several = self.comparison.corpora, len(self.corpora) > 1
        columns = [_FEATURES, _METHOD] if several else [_RUN, _FEATURES, _METHOD]
        records = [
            {"run": s.name, "features": s.features, "method": s.method} for s in self.systems
        ]
        for n, (name, runs) in enumerate(zip(self.corpora, corpora, strict=True)):
            headline, *others = figures_of(runs[0])
            own = with_interval(headline)
            if runs[-1] in self.comparison.tests:
                signed = "{:+z.1f}" if headline is UA else "{:+z.3f}"
                own += [Column("difference", "Change", signed.format), P]
            own += [] if several else others
            columns += [replace(c, key=f"{n} {c.key}", group=name * several) for c in own]
            for record, system in zip(records, self.systems, strict=True):
                figures = self.record(system.runs[n]) if n in system.runs else {}
                record |= {f"{n} {key}": value for key, value in figures.items()}
        return table_of("Runs compared", columns, records, *self._notes())

    @property
    def for_terminal(self) -> Table:
        """There, a wide table goes on below, beside its first column alone."""
        table = self.table
        return replace(table, notes=[*self.protocols, *table.notes], numbered=table.grouped)

    def _notes(self) -> Iterator[str]:
        corpora = self.comparison.corpora
        runs = [run for own in corpora for run in own]
        units = " or ".join(sorted({run.results.protocol.resampled for run in runs}))
        meanings = {
            UA: "UA: mean recall of the emotions (%).",
            CCC: "CCC: concordance correlation coefficient, averaged over the targets.",
        }
        used = dict.fromkeys(meanings[figures_of(run)[0]] for run in runs)
        yield f"{' '.join(used)} Intervals resample {units}."
        if self.comparison.tests:
            firsts = some_of((own[0].name for own in corpora if own[1:]), 20)
            yield (
                f"Change and p: against {firsts}, by a paired permutation test over {units}, "
                "Holm-corrected for the whole table."
            )
        elif len(runs) > len(corpora):
            yield "The runs are not paired, so differences may come from recordings or folds."
        if any(run.targets or run.results.config.get("corpus.consensus") == "soft" for run in runs):
            yield "On ratings and soft labels, the SVM takes a squared loss."
        yield from self.comparison.notes
        if len(corpora) > 1:
            yield f"Runs, row by row: {'; '.join(system.name for system in self.systems)}."
        warned: dict[str, list[str]] = {}
        for run in runs:
            for note in (note for note in run.results.protocol.notes if note.startswith(CONFOUND)):
                warned.setdefault(note, []).append(run.name)
        yield from (f"{', '.join(names)}: {note}" for note, names in warned.items())

    @property
    def long_table(self) -> Table:
        """A row for each run, with all its figures: for CSV."""
        records, figures = [], dict[Column, None]()
        for system in self.systems:
            for n, run in system.runs.items():
                first = self.comparison.corpora[n][0]
                figures |= dict.fromkeys(with_interval(*figures_of(run)))
                about = {
                    "run": run.name,
                    "features": wording.features(run.results),
                    "method": system.method,
                }
                about |= {"corpus": self.corpora[n], "protocol": run.results.protocol.description}
                against = first.name if run in self.comparison.tests else None
                records.append({**self.record(run), **about, "against": against})
        distinct = {column.key: column for column in figures}.values()
        last = (Column(key, key) for key in ("against", "difference", "p", "p_holm", "protocol"))
        columns = [_RUN, Column("corpus", "Corpus"), _FEATURES, _METHOD, *distinct, *last]
        return table_of("", columns, records)

    @property
    def texts(self) -> dict[str, str]:
        """The table, by format."""
        table, protocol = self.table, " ".join(self.protocols)
        return {
            "md": markdown(table, protocol),
            "csv": csv(self.long_table),
            "tex": latex(table, protocol),
        }


def figures_of(run: Run) -> tuple[Column, ...]:
    """The first is the headline."""
    return (UA, WA, F1) if isinstance(run.results, Results) else (CCC, R, RMSE)


def _apart(system: System, rows: Sequence[System]) -> str:
    own, name = system.settings, (system.features, system.method)
    namesakes = [row.settings for row in rows if (row.features, row.method) == name]
    keys = [key for key in own if any(other.get(key) != own[key] for other in namesakes)]
    return f" ({some_of((f'{key}={inline(own[key])}' for key in keys), 2)})" if keys else ""
