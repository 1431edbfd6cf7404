"""Store what the installed release writes, for tests/released to open in every later one.

Run it once for each release, and never again: the files stand for those that users have kept.
It uses only the command line and the public API, on synthetic recordings that are stored with the
first release.
"""

import contextlib
import csv
import os
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from scripts.common import ser
from ser import __version__, load_model

RELEASED = Path(__file__).parents[2].resolve() / "tests" / "released"
PLACE = RELEASED / __version__

MODELS = {
    "default": ("default",),
    "fusion": ("fusion", "supervector.components=4"),
    "acoustic": ("acoustic",),
    "whisper": ("whisper-small", "features.encoder=openai/whisper-tiny", "features.layers=1,2"),
    "per-speaker": ("default", "training.per_speaker=true", "training.augment="),
    # The other shapes that a projection and a classifier can take.
    "pca-knn": ("default", "reduce.method=pca", "classifier.method=knn", "select.drop=350"),
    "lda-rbf": ("default", "reduce.method=lda", "classifier.method=svm-rbf", "select.drop=350"),
    "bayes": ("default", "reduce.method=none", "classifier.method=naive-bayes", "select.drop=350"),
}
RUN = ("select.drop=300", "evaluation.compare=lda", "evaluation.ablation=true")
RATED = ("corpus.target=arousal,valence", "select.drop=300", "evaluation.compare=")
SYNTHETIC_RATINGS = {"anger": (4.5, 2.0), "neutral": (3.0, 3.5), "sadness": (1.5, 1.5)}

# A batch knows a file by its size and time, and archives don't keep times exactly.
MODIFIED = 1_700_000_000


def options(settings: Sequence[str]) -> list[str]:
    return [word for setting in settings for word in ("--set", setting)]


def predictions(*words: object) -> str:
    return ser("predict", "new", "--whole", "--format", "csv", *words).output


def keep_model(name: str, file: str) -> None:
    shutil.copy(file, PLACE / f"{name}.ser")
    speakers = ("--speakers", "one") if name == "per-speaker" else ()
    (PLACE / f"{name}.csv").write_text(predictions("--model", file, *speakers))


def freeze_models() -> None:
    for name, (preset, *settings) in MODELS.items():
        ser("train", "recordings", "-c", preset, "-o", name, *options(settings))
        keep_model(name, f"{name}/model.ser")

    ser("train", "recordings", "--from", "general", "-o", "adapted")
    keep_model("adapted", "adapted/model.ser")

    calm = sorted(Path("recordings").glob("*/neutral/*"))
    restated = load_model("default/model.ser").with_baseline(calm).with_thresholds({"anger": 0.2})
    restated.save("restated.ser")
    keep_model("restated", "restated.ser")


def freeze_run() -> None:
    ser("train", "recordings", "-o", "run", *options(["select.drop=400"]))  # ends up in previous/
    ser("run", "-o", "run", *options([*RUN, "corpus.exclude=speaker0/anger/3"]))
    (PLACE / "run.csv").write_text(predictions("-o", "run", "--textgrid"))
    shutil.make_archive(str(PLACE / "run"), "zip", "run")


def freeze_ratings() -> None:
    with Path("ratings.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["file", "rater", "arousal", "valence"])
        for number, path in enumerate(sorted(Path("recordings").glob("*/*/*"))):
            arousal, valence = SYNTHETIC_RATINGS[path.parent.name]
            for rater in range(3):
                slip = ((number + rater * rater) % 3 - 1) / 2
                name = path.relative_to("recordings")
                table.writerow([name, f"rater{rater}", arousal + slip, valence - slip])
    ser("run", "recordings", "--labels", "ratings.csv", "-o", "rated", *options(RATED))
    keep_model("ratings", "rated/model.ser")
    shutil.copy("rated/evaluation/results.json", PLACE / "ratings-results.json")


def freeze_batches() -> None:
    """Each as a kill leaves it: four files done, and the fifth torn in the journal."""
    for path in Path("new").iterdir():
        os.utime(path, (MODIFIED, MODIFIED))
    batches = {
        "rows.csv": (),
        "rows.jsonl": ("--per-channel", "--summary", "--pause", "0.3", "--only", "anger,neutral"),
    }
    kept = PLACE / "batch"
    kept.mkdir()
    for name, more in batches.items():
        ser("predict", "new", "--model", "default/model.ser", "--output", name, *more)
        shutil.copy(name, kept / f"finished-{name}")
        header, *entries = Path(f".{name}.ser-journal").read_bytes().splitlines(keepends=True)
        (kept / f".{name}.ser-journal").write_bytes(
            b"".join([header, *entries[:4], entries[4][:40]])
        )
        rows = Path(name).read_bytes().splitlines(keepends=True)
        (kept / name).write_bytes(b"".join(rows[:4]))


def main() -> None:
    PLACE.mkdir()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        shutil.unpack_archive(RELEASED / "synthetic-audio.zip")
        freeze_models()
        freeze_run()
        freeze_ratings()
        freeze_batches()


if __name__ == "__main__":
    main()
