"""Finished runs side by side: which are about the same corpus, and how their results differ."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ser.evaluation.describing import scoring_for
from ser.evaluation.finished_run import Run
from ser.evaluation.outcomes import Predictions
from ser.evaluation.pairing import why_unpaired
from ser.evaluation.scorecard import PairedTest, Scorecard, Truth, paired_tests
from ser.evaluation.significance import holm, least_p
from ser.runtime.errors import SerError

_MIN_SHARED_FILES = 0.9  # of the smaller run's, where only names tell that two corpora are one


@dataclass(frozen=True)
class Comparison:
    corpora: list[list[Run]]  # each corpus's runs
    tests: Mapping[Run, PairedTest]  # against the first run of its corpus
    notes: list[str]


def compare(runs: Sequence[Run], *, paired: bool) -> Comparison:
    """Group the runs by corpus and, if `paired`, test each against the first of its corpus.

    Holm's correction is over all the tests, in every corpus.
    """
    corpora = _by_corpus(runs)
    if not paired:
        return Comparison(corpora, tests={}, notes=[])
    cards: dict[Run, Scorecard] = {}
    against: dict[Run, Run] = {}
    for corpus_runs in corpora:
        first, *others = corpus_runs
        by_digest = all(run.sources for run in corpus_runs)
        for run in others:
            if reason := why_unpaired(first, run, by_digest=by_digest):
                raise SerError(
                    f"{first.name} and {run.name} cannot be paired: {reason} Evaluate them alike, "
                    "or add --unpaired to show them without a test."
                )
            against[run] = first
        cards |= {run: _card(run, by_digest=by_digest) for run in corpus_runs}

    notes = []
    min_p = max(holm([least_p(cards[run].units, 1) for run in against]), default=0)
    if min_p >= 0.05:
        notes.append(f"With so few speakers, some p cannot fall below {min_p:.3f}.")
    return Comparison(corpora, paired_tests(cards, against, np.random.default_rng(0)), notes)


def _by_corpus(runs: Sequence[Run]) -> list[list[Run]]:
    corpora: list[list[Run]] = []
    for run in runs:
        for corpus_runs in corpora:
            if any(_same_corpus(run, other) for other in corpus_runs):
                corpus_runs.append(run)
                break
        else:
            corpora.append([run])
    return corpora


def _same_corpus(first: Run, second: Run) -> bool:
    """Whether two runs are about one corpus. A run of several is not about any one of them."""
    ours, theirs = first.results.corpus, second.results.corpus
    if first.targets != second.targets or len(ours.names) != len(theirs.names):
        return False
    if ours.path == theirs.path and ours.names == theirs.names:
        return True
    if first.sources and second.sources:
        return not first.sources.isdisjoint(second.sources)
    if ours.known_as or theirs.known_as:
        return ours.known_as == theirs.known_as
    our_files = {(first.loose_names[entry.file], entry.true) for entry in first.entries}
    their_files = {(second.loose_names[entry.file], entry.true) for entry in second.entries}
    return len(our_files & their_files) > _MIN_SHARED_FILES * min(len(our_files), len(their_files))


def _card(run: Run, *, by_digest: bool) -> Scorecard:
    """A run's scorecard, whose units are in the same order as in any run that it pairs with."""
    entries = run.canonical(by_digest=by_digest)
    predicted = np.array([entry.predicted for entry in entries])
    table = Predictions(
        utterance=np.arange(len(entries)),
        repeat=np.array([entry.repeat for entry in entries]),
        fold=np.array([entry.fold for entry in entries]),
        predicted=predicted,
        confidence=np.zeros(len(entries)),
        limited=np.zeros(len(entries), bool),
        among_all=predicted,
    )
    groups = {
        "speaker": np.array([entry.speaker for entry in entries]),
        "source": np.unique([entry.source for entry in entries], return_inverse=True)[1],
    }
    truth = Truth(np.array([entry.true for entry in entries]), groups)
    return scoring_for(run.targets).CARD(table, truth)
