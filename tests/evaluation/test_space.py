import numpy as np
from scipy.stats import ortho_group
from support import results_in

from ser.evaluation.space import FoldSpace, Scatter, embedding


def test_folds_that_differ_only_in_their_axes_are_brought_together(random):
    landmarks, points = random.normal(size=(2, 30, 5))

    def fold(turn, shift):
        among = (
            Scatter((X @ turn + shift).tolist(), ["a"] * 30) for X in (landmarks, points, points)
        )
        return FoldSpace(*among)

    found = embedding([fold(np.eye(5), 0), fold(3 * ortho_group.rvs(5, random_state=0), 7)], ["a"])
    np.testing.assert_allclose(found.held_out.points, np.tile(points[:, :4], (2, 1)), atol=1e-4)


def test_every_recording_is_drawn_and_binned_once(finished_run):
    results = results_in(finished_run)
    assert np.bincount(results["space"]["held_out"]["labels"]).tolist() == [16, 16, 16]
    method = results["methods"]["klddp"]
    gaps = [b["predictions"] * abs(b["confidence"] - b["right"]) for b in method["reliability"]]
    assert sum(b["predictions"] for b in method["reliability"]) == 48
    np.testing.assert_allclose(sum(gaps) / 4_800, method["calibration_error"])
