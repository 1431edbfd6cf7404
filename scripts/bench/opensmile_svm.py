"""The peer of `ser run`: openSMILE's IS09 features, and scikit-learn's grid-searched RBF SVM.

It prints its UA on the folds of one of ser's evaluations, and fits a model on everything, as
`ser run` does. It uses nothing of ser's but that table of files, labels, speakers and folds.
"""

import argparse
from pathlib import Path

import numpy as np
import opensmile
import pandas
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

COSTS = (1, 10, 100)
WIDTHS = (0.5, 2, 8)  # of the kernel, in total variances of the features
INNER_FOLDS = 3


def fit(X: np.ndarray, labels: np.ndarray, speakers: np.ndarray) -> GridSearchCV:
    """Choose the SVM's settings on held-out speakers, and fit it on all the rows."""
    search = GridSearchCV(
        make_pipeline(StandardScaler(), SVC(class_weight="balanced")),
        {"svc__C": COSTS, "svc__gamma": [1 / (width * X.shape[1]) for width in WIDTHS]},
        scoring="balanced_accuracy",
        cv=GroupKFold(min(INNER_FOLDS, len(set(speakers)))),
    )
    return search.fit(X, labels, groups=speakers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder of recordings")
    parser.add_argument("predictions", type=Path, help="ser's evaluation/predictions.csv")
    given = parser.parse_args()
    table = pandas.read_csv(given.predictions, dtype=str).drop_duplicates("file")
    labels, speakers, folds = (table[name].to_numpy(str) for name in ("label", "speaker", "fold"))

    smile = opensmile.Smile(opensmile.FeatureSet.IS09, opensmile.FeatureLevel.Functionals)
    X = smile.process_files([str(given.corpus / file) for file in table["file"]]).to_numpy()
    predicted = np.empty_like(labels)
    for fold in np.unique(folds):
        test = folds == fold
        predicted[test] = fit(X[~test], labels[~test], speakers[~test]).predict(X[test])
    fit(X, labels, speakers)
    print(100 * balanced_accuracy_score(labels, predicted))


if __name__ == "__main__":
    main()
