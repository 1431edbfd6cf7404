"""Small results whose every figure can be worked out by hand."""

import pytest

from ser.evaluation.results import Results

HOSTILE = [
    *("=1+1", "<b>", "a_b&c", "[red]", "$x^$", "_x", "\x1b[31m", "愤怒", "a|b*c*", "Ärger ą ß"),
    *('\\end{x}%#~"', "</td><script>x=1</script>", "long " * 20 + "end", "w" * 90, "\U00013000"),
]


def method(labels, speakers, ua, **more):
    """Each emotion has 3 recordings right and 1 taken for the next."""
    n = len(labels)
    rates = {"wa": ua + 1, "ua": ua, "f1": ua - 1}
    return {
        **rates,
        **{f"{name}_interval": [rate - 5, rate + 4] for name, rate in rates.items()},
        "per_label": {
            label: {"recordings": 4, "recall": 75.0, "precision": 70.0, "f1": 72.4}
            for label in labels
        },
        "confusion": [[3 * (j == i) + (j == (i + 1) % n) for j in range(n)] for i in range(n)],
        "per_speaker": {
            speaker: {"recordings": 1000 + i, "wa": 50.0, "ua": 40.0}
            for i, speaker in enumerate(speakers)
        },
        "dimension": 2,
        "chosen": [],
        "calibration_error": 0.0567,
        "description": "a method",
    } | more


def build(labels=("anger", "fear"), speakers=("03", "08"), folder="wavs", dimensions=4):
    sweep = [{"dimension": d, "wa": 70.0 + 4 * d, "ua": 60.0, "f1": 60.0} for d in (1, 2)]
    side = {
        "points": [[(i * d * 7) % 11 for d in range(1, dimensions + 1)] for i in range(40)],
        "labels": [i % len(labels) for i in range(40)],
    }
    results = {
        "format": 1,
        "audio_embedded": False,
        "primary": "klddp",
        "labels": list(labels),
        "chance": 100 / len(labels),
        "corpus": {
            "path": str(folder),
            "known_as": None,
            "recordings": 4 * len(labels),
            "speakers": len(speakers),
            "left_out": {"silent": 2},
        },
        "protocol": {
            "name": "stratified",
            "kind": "Speaker-dependent",
            "folds": 2,
            "description": "Speaker-dependent: 2 folds; per-speaker normalisation.",
            "speakers_held_out": False,
            "per_speaker": True,
            "repeats": 1,
            "notes": [f"A note on {labels[1]}."],
            "resampled": "speakers",
        },
        "methods": {
            "klddp": method(labels, speakers, 75.0, sweep=sweep),
            "pca": method(
                labels, speakers, 60.0, p_holm=0.0004, sweep=sweep, contribution=[70, 100]
            ),
            "klddp-t0": method(
                labels,
                speakers,
                72.5,
                p_holm=0.5,
                p_holm_from_full=0.25,
                ua_difference_from_full=-2.5,
                ablation={"of": "klddp", "setting": "t"},
            ),
            "klddp-tau0": method(
                labels,
                speakers,
                76.0,
                p_holm=1.0,
                p_holm_from_full=1.0,
                ua_difference_from_full=1.0,
                ablation={"of": "klddp", "setting": "tau"},
            ),
        },
        "paper": {
            "name": "lddp",
            "source": "Xu et al. (2016), Table 2",
            "rows": [
                {"method": "klddp", "published_rate": 76.59, "published_dimension": 8}
                | {"best_rate": 78.0, "best_dimension": 2}
                | {"nested_rate": 76.0, "nested_dimension": 1}
            ],
        },
        "mistakes": [
            {"file": "a #1 愤.wav", "start": start, "end": end, "speaker": speakers[0]}
            | {"label": labels[0], "predicted": labels[1], "confidence": 0.9}
            for start, end in ((None, None), (0.25, 0.75))
        ],
        "strongest": [{"name": "pitch_mean", "family": "pitch", "score": 1.5}],
        "space": {"training": side, "held_out": side},
        "classifier": "linear SVM",
        "config": {"corpus.path": str(folder), "corpus.keep": list(labels), "select.drop": 7},
        "seed": 3,
        "versions": {"ser": "0.1.0"},
    }
    return Results.model_validate(results)


@pytest.fixture(scope="session")
def make_results():
    return build


@pytest.fixture
def results():
    return build()


@pytest.fixture(scope="session")
def hostile():
    """20 classes and 91 speakers, under the worst names."""
    labels = [*HOSTILE, *(f"class{i}" for i in range(20 - len(HOSTILE)))]
    return build(labels, [*HOSTILE, *(f"s{i}" for i in range(91 - len(HOSTILE)))], "<i>$_^$")
