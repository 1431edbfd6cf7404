"""How results are shown. One class for labels and one for ratings own all that differs."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from ser.evaluation.results import AnyResults, RatingResults, Results
from ser.report import wording
from ser.report.headings import CCC, F1, RMSE, UA, WA, R
from ser.report.label_tables import label_tables
from ser.report.rating_tables import rating_tables
from ser.report.table import Column, Table
from ser.runtime.errors import counted

if TYPE_CHECKING:  # Matplotlib is slow to import, and the terminal does not need it
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Headline:
    """The rate that tests and comparisons go by, and how it is written."""

    column: Column
    meaning: str
    axis: str  # its label on a plot
    change_format: str  # for a difference in it


@dataclass(frozen=True)
class Presentation(ABC):
    HEADLINE: ClassVar[Headline]
    OTHER_RATES: ClassVar[tuple[Column, ...]]
    TEMPLATE: ClassVar[str]  # of the page
    STRONG_FEATURE: ClassVar[str]  # what a feature with a high Fisher score does

    results: AnyResults

    @property
    def corpus_size(self) -> str:
        """Such as `535 recordings of 7 emotions from 10 speakers`."""
        corpus = self.results.corpus
        speakers = counted(corpus.speakers, "speaker") if corpus.speakers else "unknown speakers"
        return f"{counted(corpus.recordings, 'recording')} {self._contents} from {speakers}"

    @property
    @abstractmethod
    def _contents(self) -> str:
        """What the recordings hold, as the middle of `corpus_size`."""

    @property
    @abstractmethod
    def closing_remarks(self) -> list[str]:
        """Paragraphs that follow the tables in the terminal."""

    @abstractmethod
    def tables(self, run: Path | None) -> Mapping[str, Table]:
        """The tables by name, in the order that they are shown. Some may have no rows."""

    @abstractmethod
    def figures(self) -> "Iterator[tuple[str, Figure | None]]":
        """Draw each figure in turn, with its name. It is None if there is nothing to show."""


@dataclass(frozen=True)
class LabelPresentation(Presentation):
    HEADLINE = Headline(
        UA, meaning="UA: mean recall of the emotions (%).", axis="UA (%)", change_format="{:+z.1f}"
    )
    OTHER_RATES = (WA, F1)
    TEMPLATE = "labels.html"
    STRONG_FEATURE = "varies much between emotions and little within them"

    results: Results

    @property
    def _contents(self) -> str:
        return f"of {counted(len(self.results.labels), 'emotion')}"

    @property
    def closing_remarks(self) -> list[str]:
        return [wording.calibration(self.results)]

    def tables(self, run: Path | None) -> Mapping[str, Table]:
        return label_tables(self.results, run)

    def figures(self) -> "Iterator[tuple[str, Figure | None]]":
        from ser.report.label_figures import label_figures

        return label_figures(self.results)


@dataclass(frozen=True)
class RatingPresentation(Presentation):
    HEADLINE = Headline(
        CCC,
        meaning="CCC: concordance correlation coefficient, averaged over the targets.",
        axis="CCC",
        change_format="{:+z.3f}",
    )
    OTHER_RATES = (R, RMSE)
    TEMPLATE = "ratings.html"
    STRONG_FEATURE = "rises or falls with the ratings"

    results: RatingResults

    @property
    def _contents(self) -> str:
        return f"rated for {', '.join(self.results.targets)},"

    @property
    def closing_remarks(self) -> list[str]:
        return []

    def tables(self, run: Path | None) -> Mapping[str, Table]:
        return rating_tables(self.results)

    def figures(self) -> "Iterator[tuple[str, Figure | None]]":
        from ser.report.rating_figures import ratings_figure

        yield "ratings", ratings_figure(self.results)


def presentation_of(results: AnyResults) -> Presentation:
    """The way to show these results. This is where labels and ratings part ways."""
    if isinstance(results, RatingResults):
        return RatingPresentation(results)
    return LabelPresentation(results)
