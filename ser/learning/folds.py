"""Stratified folds that keep groups of recordings, such as speakers, whole."""

import numpy as np

from ser.runtime.arrays import Array


def group_folds(groups: Array, y: Array, folds: int, random: np.random.Generator) -> Array:
    """A fold number for each row. Groups stay whole, and each class is spread evenly.

    Groups come in random order, and each goes to the fold that has least of its classes so far.
    A row whose class is negative has no say in that, and changes no other row's fold.
    """
    _, group = np.unique(groups, return_inverse=True)
    shares = np.zeros((group.max() + 1, max(y.max(), 0) + 1))  # of each class, that each group has
    np.add.at(shares, (group[y >= 0], y[y >= 0]), 1)
    shares /= np.maximum(shares.sum(axis=0), 1)

    fold_of = np.arange(len(shares)) % folds  # which stands for groups with no class
    held = np.zeros((folds, shares.shape[1]))
    for number in random.permutation(np.flatnonzero(shares.any(axis=1))):
        # The small constant prefers the emptier fold, so that none is left without a group.
        fold_of[number] = np.argmin(held @ (shares[number] + 1e-9))
        held[fold_of[number]] += shares[number]
    return fold_of[group]


def numbered_as_met(groups: Array) -> Array:
    """The groups as 0, 1, 2... in the order of their first rows, whatever they are called."""
    _, first_rows, group = np.unique(groups, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first_rows))[group]
