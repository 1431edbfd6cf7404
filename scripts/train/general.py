"""Train the built-in model, and write ser/pipeline/general.ser. The model card lists the data."""

import argparse
import shutil
from collections.abc import Iterable
from pathlib import Path

import ser
from ser.audio.degrade.recorded import MAX_FILES
from ser.corpora import find_audio
from ser.pipeline.file import BUILT_IN
from ser.runtime.cores import usable_cores

JAVANESE_EMOTIONS = ("neutral", "sadness", "happiness", "surprise", "fear", "anger")
LEARNERS_STEP = 4  # so that speechocean762 has about as much speech as the LibriSpeech sample


def copy_into(folder: Path, files: Iterable[Path]) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    for file in files:
        shutil.copy2(file, folder)
    return folder


def by_speaker_and_emotion(javanese: Path, folder: Path) -> Path:
    """Its files are named actor-sentence-emotion_take."""
    for file in find_audio(javanese):
        actor, _, emotion = file.stem.partition("_")[0].split("-")
        copy_into(folder / f"actor{actor}" / JAVANESE_EMOTIONS[int(emotion) - 1], [file])
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("crema-d", "banglaser", "emodb", "javanese", "librispeech", "speechocean"):
        parser.add_argument(f"--{name}", type=Path, required=True, help="its folder")
    parser.add_argument("--work", type=Path, default=Path("ser-run/general"))
    parser.add_argument("--out", type=Path, default=BUILT_IN)
    given = parser.parse_args()

    javanese = by_speaker_and_emotion(given.javanese, given.work / "javanese")
    readers, learners = find_audio(given.librispeech), find_audio(given.speechocean)
    ordinary = copy_into(given.work / "ordinary", readers + learners[::LEARNERS_STEP])
    backgrounds = copy_into(given.work / "backgrounds", readers[:MAX_FILES])
    ser.train(
        [given.crema_d, given.banglaser, given.emodb, javanese],
        config="general",
        settings={
            "corpus.drop": "boredom",
            "training.ordinary": str(ordinary),
            "training.backgrounds": str(backgrounds),
        },
        out=given.work / "run",
        jobs=usable_cores(),
    )
    shutil.copyfile(given.work / "run" / "model.ser", given.out)


if __name__ == "__main__":
    main()
