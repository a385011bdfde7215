"""Simulated classifiers, and tables of their predictions for `consilium combine`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import softmax

CLASSES = ("covid", "normal", "pneumonia")
Array = NDArray[np.float64]
Labels = NDArray[np.int64]


@dataclass(frozen=True)
class Member:
    """A classifier that sees the true class's logit raised by `signal`, in unit noise."""

    signal: float
    confidence: float = 1  #: 1 is calibrated; more is overconfident.
    common: float = 0  #: The share of its noise that all members have.
    family: int = 0
    kinship: float = 0  #: The share that its family has.


def scores(members: Sequence[Member], labels: Labels, random: np.random.Generator, classes: int = 3) -> Array:
    """Probabilities by member, image and class."""
    shape = (len(labels), classes)
    common, *families = random.normal(size=(2 + max(member.family for member in members), *shape))
    rows = []
    for member in members:
        noise = np.sqrt(1 - member.common - member.kinship) * random.normal(size=shape)
        noise += np.sqrt(member.common) * common + np.sqrt(member.kinship) * families[member.family]
        seen = member.signal * np.eye(classes)[labels] + noise
        rows.append(softmax(seen * max(member.signal, 1) * member.confidence, axis=1))
    return np.stack(rows)


def rows(
    models: Mapping[str, Array],
    labels: Labels,
    fold: int,
    split: str,
    ids: Sequence[object],
    classes: Sequence[str] = CLASSES,
    **columns: object,
) -> pd.DataFrame:
    """One fold's and split's part of a predictions.csv."""
    shared = {"fold": fold, "split": split, "id": ids, "label": np.array(classes)[labels], **columns}
    return pd.concat(
        pd.DataFrame({"model": name, **shared, **{f"p_{c}": p[:, k] for k, c in enumerate(classes)}})
        for name, p in models.items()
    )


def study(
    members: Sequence[Member],
    folds: int = 3,
    validation: int = 60,
    test: int = 120,
    seed: int = 0,
    classes: Sequence[str] = CLASSES,
) -> pd.DataFrame:
    """Predictions of the models m0, m1... in folds that share no image."""
    random = np.random.default_rng(seed)
    parts = []
    for fold in range(folds):
        for split, count in (("validation", validation), ("test", test)):
            labels = random.integers(len(classes), size=count)
            models = {f"m{m}": p for m, p in enumerate(scores(members, labels, random, len(classes)))}
            ids = [f"{fold}/{split}/{image:05}.png" for image in range(count)]
            parts.append(rows(models, labels, fold, split, ids, classes))
    return pd.concat(parts, ignore_index=True)


def save(table: pd.DataFrame, path: Path) -> Path:
    table.to_csv(path, index=False)
    return path
