"""Label Studio's exports: the regions in a cell, and the tasks of its full JSON."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ser.corpora.tables.headers import best_for
from ser.runtime.errors import SerError

Record = dict[str, Any]

_CLASSES = ("labels", "choices", "taxonomy")  # the kinds of result that name classes
_REGIONS = re.compile(r"\[\s*\{")


def regions_in(where: str, cell: str) -> list[dict[str, str]] | None:
    """The start, end and label of each region. None if the cell holds no regions."""
    if not _REGIONS.match(cell):
        return None
    try:
        return [
            {
                "start": str(region["start"]),
                "end": str(region["end"]),
                "label": json.dumps(region["labels"]),
            }
            for region in json.loads(cell)
        ]
    except (ValueError, LookupError, TypeError, RecursionError):
        raise SerError(
            f"{where}: the label {cell[:40]} is a list or JSON. Give one label, or regions that "
            "each have a start, an end and labels."
        ) from None


def is_task(record: Record) -> bool:
    """Whether it is a task of Label Studio's full JSON."""
    return isinstance(record.get("data"), dict) and isinstance(record.get("annotations"), list)


def task_rows(
    path: Path, tasks: Sequence[tuple[int, Record]]
) -> tuple[list[tuple[int, Record]], dict[str, str]]:
    """A row for each annotator's region or whole recording; and the label's column, or "" for none.

    Each control is a column. A model's predictions and skipped tasks are no answers.
    """
    rows: list[tuple[int, Record]] = []
    kinds: dict[str, str] = {}
    for number, task in tasks:
        try:
            done = [answer for answer in task["annotations"] if not answer.get("was_cancelled")]
            answers = [row for annotation in done for row in _answers(annotation, kinds)]
        except (LookupError, TypeError, AttributeError):
            raise SerError(
                f"{path}: entry {number} is not a task as Label Studio exports it."
            ) from None
        # A label that came with the task is not what the annotators said.
        data = {
            f"data.{key}" if best_for("label", [key]) else key: value
            for key, value in task["data"].items()
        }
        rows += [(number, data | answer) for answer in answers or [{}]]
    if not kinds:
        raise SerError(f"{path} has Label Studio's tasks, but none of them is annotated.")
    controls = [name for name, kind in kinds.items() if kind in _CLASSES]
    label = controls[0] if len(controls) == 1 else best_for("label", controls)
    return rows, {"label": label or ""}


def _answers(annotation: Record, kinds: dict[str, str]) -> Iterator[Record]:
    """Yield a row for each region, or one for the whole. `kinds` gets each control's type."""
    rater = annotation.get("completed_by")
    whole: Record = {"annotator": rater.get("id") if isinstance(rater, dict) else rater}
    regions: dict[tuple[str, str], Record] = {}
    for result in annotation["result"]:
        if "value" not in result:  # a relation between regions
            continue
        value = result["value"]
        control = str(result["from_name"])
        kind = result["type"]
        kinds[control] = kind
        answer = value.get("text" if kind == "textarea" else kind)
        if kind == "taxonomy":
            answer = [branch[-1] for branch in answer]
        if "start" in value:
            times = {"start": value["start"], "end": value["end"]}
            regions.setdefault((value["start"], value["end"]), times)[control] = answer
        else:
            whole[control] = answer
    if not regions:
        yield whole
    for region in regions.values():
        yield whole | region
