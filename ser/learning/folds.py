"""Stratified folds that keep groups of recordings, such as speakers, whole."""

import numpy as np

from ser.runtime.arrays import Array


def group_folds(groups: Array, y: Array, folds: int, random: np.random.Generator) -> Array:
    """A fold number for each row. Groups stay whole, and each class is spread evenly.

    Groups come in random order, and each goes to the fold that has least of its classes so far.
    A row whose class is negative has no say in that, and changes no other row's fold.
    """
    _, group = np.unique(groups, return_inverse=True)
    members = np.zeros((group.max() + 1, max(y.max(), 0) + 1))
    np.add.at(members, (group[y >= 0], y[y >= 0]), 1)
    members /= np.maximum(members.sum(axis=0), 1)
    held = np.zeros((folds, members.shape[1]))
    fold_of = np.empty(len(members), int)
    counts = members.sum(axis=1) > 0
    for one in (*random.permutation(np.flatnonzero(counts)), *np.flatnonzero(~counts)):
        # The small constant prefers the emptier fold, so that none is left without a group.
        fold_of[one] = np.argmin(held @ (members[one] + 1e-9)) if counts[one] else one % folds
        held[fold_of[one]] += members[one]
    return fold_of[group]
