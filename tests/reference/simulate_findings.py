"""Simulated models of several findings, as tables of predictions for `consilium combine`."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit, logit

PREVALENCES = {"Effusion": 0.3, "Edema": 0.12, "Lung Opacity": 0.5, "Nodule": 0.05}


def joined(names: Sequence[str], flags: NDArray[np.bool_]) -> list[str]:
    return ["|".join(name for name, flag in zip(names, row, strict=True) if flag) for row in flags]


def findings_study(
    signals: Mapping[str, float | Sequence[float]],
    prevalences: Mapping[str, float] = PREVALENCES,
    images: int = 1500,
    folds: int = 3,
    unknown: float = 0.1,
    seed: int = 0,
) -> pd.DataFrame:
    """Each model sees a finding raised by its signal, in unit noise, and is calibrated.

    A patient has two studies of two images. A fold tests its own patients and validates on the next fold's.
    """
    random = np.random.default_rng(seed)
    names, shares = list(prevalences), np.array(list(prevalences.values()))
    number = np.arange(images)
    shape = (images, len(names))
    truth = random.random(shape)[np.where(random.random(images) < 0.8, number // 4 * 4, number)] < shares
    hidden = random.random(shape) < unknown
    facts = pd.DataFrame(
        {
            "id": [f"{image:06}.png" for image in number],
            "label": joined(names, truth & ~hidden),
            "patient": number // 4,
            "study": [f"study{image // 2 % 2}" for image in number],
            "sex": random.choice(["F", "M"], images)[number // 4],
            "age": random.integers(20, 90, images)[number // 4] + number // 2 % 2,
        }
    )
    if unknown:
        facts["unknown_findings"] = joined(names, hidden)
    parts, count = [], max(folds, 2)
    for model, given in signals.items():
        signal = np.asarray(given, float)
        for fold in range(folds):
            for split, part in (("validation", (fold + 1) % count), ("test", fold)):
                rows = number // 4 % count == part
                seen = signal * truth[rows] + random.normal(size=truth[rows].shape)
                p = expit(logit(shares) + signal * (seen - signal / 2) + 1e-3 * seen)
                scores = pd.DataFrame(p, facts.index[rows], [f"p_{name}" for name in names])
                parts.append(facts[rows].join(scores).assign(model=model, fold=fold, split=split))
    return pd.concat(parts, ignore_index=True)


def known(rows: pd.DataFrame, finding: str) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
    """The labels and probabilities of the rows of which a finding is known."""

    def lists(column: str) -> NDArray[np.bool_]:
        cells = rows[column].fillna("") if column in rows else [""] * len(rows)
        return np.array([finding in cell.split("|") for cell in cells])

    keep = ~lists("unknown_findings")
    return lists("label")[keep], rows[f"p_{finding}"].to_numpy()[keep]
