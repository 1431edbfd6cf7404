"""A table of features may hold the answer, under a name that no list of headers would know."""

from collections.abc import Sequence

import numpy as np

from ser.config.schema import Config
from ser.corpora import Utterance
from ser.evaluation.confounds import CONFOUND
from ser.learning.fisher import fisher_scores
from ser.runtime.arrays import Array
from ser.runtime.errors import SerError, some_of

# Fisher scores, or explained over residual variances. Ratings are often rounded.
_SAME_AS_LABELS, _SAME_AS_RATINGS, _SUSPECT = 1e9, 1e4, 20


def giveaways(config: Config, utterances: Sequence[Utterance], y: Array) -> list[str]:
    """Refuse a column that is the answer, unless it was asked for by name. Warn of a near one."""
    names = [name for one in config.extractors if not one.from_audio for name in one.names]
    if not names:
        return []
    X = np.array([np.frombuffer(one.imported or b"", np.float32) for one in utterances])
    scores = dict(zip(names, fisher_scores(np.nan_to_num(X, copy=False), y), strict=True))
    same = _SAME_AS_RATINGS if y.ndim > 1 else _SAME_AS_LABELS
    asked = config.values["features.columns"]
    if leaks := [name for name in names if scores[name] > same and name not in asked]:
        raise SerError(
            f"The feature table gives the answer away in {some_of(leaks)}. Remove such columns, "
            f"or leave them out with --set 'features.columns=!{',!'.join(leaks[:20])}'."
        )
    suspects = [name for name in names if scores[name] > _SUSPECT]
    warning = f"{CONFOUND} {some_of(suspects)} nearly gives the answer away. Check how it was made."
    return [warning] * bool(suspects)
