"""Compares ensemble methods on simulated splits; `search` was chosen by this table.

Each line is a mean over many validation sets: the points of test accuracy that a method loses to the
line's best. The program's methods run through `consilium combine`. Those in brackets were candidates for
`search`, and exist only here.
"""

import argparse
import json
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import measure  # Puts tests/reference on the path.
import numpy as np
import pandas as pd
import simulate
import support
from scipy.optimize import nnls
from simulate import Array, Labels, Member

METHODS = ("search", "average", "vote", "best", "random-search", "greedy", "stack")
SIZES = (30, 100, 300, 1000)
SCENARIOS = {
    "1 good, 39 noise": [Member(2.2)] + [Member(0)] * 39,
    "1 timid, 39 bold noise": [Member(1.2, 0.4)] + [Member(0, 3)] * 39,
    "5 equal, independent": [Member(1.5)] * 5,
    "20 equal": [Member(1.5, 2, 0.3)] * 20,
    "3 snapshots": [Member(2.6, 1.5, 0.85)] * 3,
    "8 graded": [Member(signal, 1.5, 0.4) for signal in np.linspace(1.4, 2.8, 8)],
    "1 strong, 9 fair": [Member(3, 1.5, 0.5)] + [Member(1.8, 1.5, 0.5)] * 9,
    "10 alike, 2 apart": [Member(2.2, 1.5, 0.3, 0, 0.65)] * 10 + [Member(2.2, 1.5, 0.3)] * 2,
    "5 unequally confident": [Member(2, confidence, 0.4) for confidence in (0.3, 0.5, 1, 2, 4)],
    "8 families of 5": [
        Member(1.6 + 0.15 * family + 0.05 * m, (0.5, 1, 2, 3)[family % 4], 0.45, family, 0.35)
        for family in range(8)
        for m in range(5)
    ],
}


def least_brier(scores: Array, labels: Labels, penalty: float) -> Array:
    """Weights that add up to 1, with a fixed ridge penalty."""
    errors = (scores - np.eye(3)[labels]).reshape(len(scores), -1)
    lower = np.linalg.cholesky(errors @ errors.T + penalty * np.eye(len(scores)))
    return nnls(lower.T, np.linalg.solve(lower, np.ones(len(scores))), maxiter=5000)[0]


def likeliest(scores: Array, labels: Labels, prior: float) -> Array:
    """Mixture weights by expectation-maximisation, with a Dirichlet prior."""
    of_truth, weights = scores[:, np.arange(len(labels)), labels], np.ones(len(scores))
    for _ in range(100):
        weights = weights * (of_truth @ (1 / (weights @ of_truth))) + prior
    return weights


def with_shortlist(weigh: Callable[[Array, Labels], Array], scores: Array, labels: Labels) -> dict[str, Any]:
    """Gives a candidate the same first step as `search`."""
    right = scores.argmax(2) == labels
    skill = np.mean([right[:, labels == k].mean(1) for k in np.unique(labels)], 0) - 1 / 3
    kept, weights = (skill >= skill.max() / 2) | (skill.max() <= 0), np.zeros(len(scores))
    kept |= right.mean(1) >= right.mean(1)[skill.argmax()]
    weights[kept] = weigh(scores[kept], labels)
    return {"rule": "weighted", "weights": weights}


CANDIDATES = {
    "[Brier]": partial(least_brier, penalty=1e-6),
    "[Brier, ridge]": partial(least_brier, penalty=8),
    "[likelihood]": partial(likeliest, prior=1),
}


def accuracy(combiner: dict[str, Any], scores: Array, labels: Labels) -> float:
    if combiner["rule"] == "vote":
        combined = np.eye(3)[scores.argmax(2)].sum(0) + scores.mean(0)
    elif combiner["rule"] == "stack":
        combined = np.hstack(list(scores)) @ np.reshape(combiner["weights"], (3, -1)).T + combiner["bias"]
    else:
        combined = np.tensordot(combiner["weights"], scores, 1)
    return 100 * float((combined.argmax(1) == labels).mean())


def fitted_by_program(splits: list[tuple[Array, Labels]], folder: Path) -> dict[str, list[dict[str, Any]]]:
    """Each split is a fold. Its test row is only there because a fold must have one."""
    parts = []
    for fold, (scores, labels) in enumerate(splits):
        ids = [f"{fold}/{image}" for image in range(len(labels))]
        models = {f"m{m}": p.round(8) for m, p in enumerate(scores)}
        parts.append(simulate.rows(models, labels, fold, "validation", ids))
        parts.append(
            simulate.rows({m: p[:1] for m, p in models.items()}, labels[:1], fold, "test", [f"{fold}"])
        )
    table, combiners = simulate.save(pd.concat(parts), folder / "table.csv"), {}
    for method in METHODS:
        support.consilium("combine", table, "-o", folder, "--method", method, "--resamples", 0, "--no-report")
        combiners[method] = json.loads((folder / "fitted.json").read_text())["models"][-1]["combiners"]
    return combiners


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=15)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    random = np.random.default_rng(arguments.seed)

    def draw(members: list[Member], count: int) -> tuple[Array, Labels]:
        labels = random.integers(3, size=count)
        return simulate.scores(members, labels, random), labels

    lines, losses = [], []
    for name, members in SCENARIOS.items():
        test = draw(members, 10000)
        for size in SIZES:
            splits = [draw(members, size) for _ in range(arguments.splits)]
            with tempfile.TemporaryDirectory() as folder:
                combiners = fitted_by_program(splits, Path(folder))
            for candidate, weigh in CANDIDATES.items():
                combiners[candidate] = [with_shortlist(weigh, *split) for split in splits]
            means = np.mean([[accuracy(one, *test) for one in fits] for fits in combiners.values()], axis=1)
            losses.append(means.max() - means)
            lines.append([name, str(size), f"{means.max():.1f}", *(f"{loss:.2f}" for loss in losses[-1])])
    for name, row in (
        ("mean", np.mean(losses, 0)),
        ("median", np.median(losses, 0)),
        ("worst", np.max(losses, 0)),
    ):
        lines.append([name, "", "", *(f"{loss:.2f}" for loss in row)])
    measure.print_table(["Members", "Validation", "Best", *METHODS, *CANDIDATES], lines)


if __name__ == "__main__":
    main()
