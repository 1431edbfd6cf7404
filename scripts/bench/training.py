"""Time default training, search and calibration included, on synthetic rows of 408 features.

Each recording has the default's two degraded copies, so three times as many rows are fitted. The
peer is scikit-learn's Nystrom kernel and linear SVM, fitted once on the same rows with no search.
Both start from arrays in memory, and use one thread.
"""

import json
import sys
import time

import numpy as np

from scripts.common import table_head, table_row, timed

SIZES = (1_000, 10_000, 100_000)
CLASSES, COLUMNS, HELD_OUT = 7, 408, 2_000


def synthetic(count: int) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
    """Three views, labels and speakers. Emotion and speaker move 40 hidden factors."""
    random = np.random.default_rng(0)
    means, mixing = random.normal(0, 0.45, (CLASSES, 40)), random.normal(0, 0.2, (40, COLUMNS))
    y, speakers = np.arange(count) % CLASSES, np.arange(count) // 100
    hidden = (
        means[y] + random.normal(0, 0.5, (count, 40))[speakers] + random.normal(size=(count, 40))
    )
    clean = np.tanh(hidden.astype("f") @ mixing.astype("f"))
    return [clean + 0.4 * random.standard_normal(clean.shape, "f") for _ in range(3)], y, speakers


def fit_and_test(who: str, count: int) -> None:
    views, y, speakers = synthetic(HELD_OUT + count)
    start = time.perf_counter()
    if who == "ser":
        from ser.config.load import validate
        from ser.pipeline.dataset import Dataset
        from ser.pipeline.task import Classification
        from ser.pipeline.training import Trainer

        config, rows, task = validate({}), np.arange(len(y)), Classification(tuple("abcdefg"))
        named = tuple({"prosodic": X} for X in views)
        data = Dataset(config.extractors, named, task, y, {"speaker": speakers}, rows)
        trainer = Trainer(data, rows[HELD_OUT:], config.recipe)
        model = trainer.fit()
        trainer.fit_novelty()
        X = trainer.frontend({"prosodic": views[0][:HELD_OUT]})
        predicted = model.outputs(X).argmax(axis=1)
    else:
        from sklearn.kernel_approximation import Nystroem
        from sklearn.linear_model import SGDClassifier
        from sklearn.pipeline import make_pipeline

        kernel = Nystroem(gamma=1 / COLUMNS, n_components=1_200, random_state=0)
        peer = make_pipeline(kernel, SGDClassifier(random_state=0))
        peer.fit(np.vstack([X[HELD_OUT:] for X in views]), np.tile(y[HELD_OUT:], len(views)))
        predicted = peer.predict(views[0][:HELD_OUT])
    print(json.dumps([time.perf_counter() - start, 100 * np.mean(predicted == y[:HELD_OUT])]))


def main() -> None:
    table_head(
        "Recordings", "Seconds", "Peak MB", "Held-out WA", "Peer: seconds", "MB", "WA", "Time ratio"
    )
    for count in SIZES:
        cells, times = [], []
        for who in ("ser", "peer"):
            done = timed(sys.executable, "-m", __spec__.name, who, count, cores=2)
            seconds, accuracy = json.loads(done.output)
            cells += [f"{seconds:.1f}", f"{done.megabytes:,.0f}", f"{accuracy:.1f}"]
            times.append(seconds)
        table_row(f"{count:,}", *cells, f"{times[0] / times[1]:.1f}")


if __name__ == "__main__":
    if sys.argv[1:]:
        fit_and_test(sys.argv[1], int(sys.argv[2]))
    else:
        main()
