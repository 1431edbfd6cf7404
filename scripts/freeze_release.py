"""Store what the installed release writes, for tests/released to open in every later one.

Run it once for each release, and never again: the files stand for those that users have kept.
It uses only the command line, on synthetic recordings that are stored with the first release.
"""

import shutil
import tempfile
from pathlib import Path

from common import ser

RELEASED = Path(__file__).parents[1] / "tests" / "released"
MODELS = {
    "default": ("default",),
    "fusion": ("fusion", "supervector.components=4"),
    "whisper": ("whisper-small", "features.encoder=openai/whisper-tiny", "features.layers=1,2"),
    "per-speaker": ("default", "training.per_speaker=true", "training.augment="),
    # The other shapes that a projection and a classifier can take.
    "pca-knn": ("default", "reduce.method=pca", "classifier.method=knn", "select.drop=350"),
    "lda-rbf": ("default", "reduce.method=lda", "classifier.method=svm-rbf", "select.drop=350"),
    "bayes": ("default", "reduce.method=none", "classifier.method=naive-bayes", "select.drop=350"),
}
RUN = ("select.drop=300", "evaluation.compare=lda", "evaluation.ablation=true")


def options(settings: tuple[str, ...] | list[str]) -> list[str]:
    return [word for setting in settings for word in ("--set", setting)]


def main() -> None:
    place = RELEASED / ser("--version").output.split()[-1]
    place.mkdir()
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        shutil.unpack_archive(RELEASED / "synthetic-audio.zip", work)
        corpus, new = work / "recordings", work / "new"

        def predictions(run: Path, *more: str) -> str:
            rows = ser("predict", new, "-o", run, "--whole", "--format", "csv", *more).output
            return rows.replace(f"{work}/", "")

        for name, (preset, *settings) in MODELS.items():
            ser("train", corpus, "-c", preset, "-o", work / name, *options(settings))
            shutil.copy(work / name / "model.ser", place / f"{name}.ser")
            speakers = ("--speakers", "one") * (name == "per-speaker")
            (place / f"{name}.csv").write_text(predictions(work / name, *speakers))

        run = work / "run"
        ser("train", corpus, "-o", run, *options(["select.drop=400"]))  # ends up in previous/
        ser("run", "-o", run, *options([*RUN, "corpus.exclude=speaker0/anger/3"]))
        (place / "run.csv").write_text(predictions(run, "--textgrid"))
        shutil.make_archive(str(place / "run"), "zip", run)


if __name__ == "__main__":
    main()
