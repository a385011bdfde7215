"""Times `consilium run knn-forest-2021` beside scikit-learn on the same features and folds.

usage: classical.py CLASS_FOLDERS

The product's clock covers the whole run on a ready store. scikit-learn's covers fitting and predicting the
test rows alone, on all cores, with the features already in memory.
"""

import json
import sys
import tempfile
import time
import tomllib
from pathlib import Path
from typing import Any

import numpy as np
from measure import PROGRAM, print_table, processor, support, timed
from PIL import Image
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier


def features_of(path: Path, size: list[int]) -> np.ndarray:
    """Pixels and their histogram, as docs/classical.md defines them."""
    pixels = np.asarray(Image.open(path).convert("L").resize((size[1], size[0]), Image.Resampling.BILINEAR))
    counts = np.bincount(pixels.ravel(), minlength=256)
    histogram = np.round(255 * np.log1p(counts) / np.log1p(pixels.size))
    return np.concatenate([pixels.ravel(), histogram]).astype(np.float32) / 255


def baseline(data: Path, run: Path) -> tuple[float, dict[str, float]]:
    """Seconds, and each model's mean accuracy over the run's folds."""
    study = tomllib.loads((run / "study.toml").read_text())
    knn, forest = (study["train"] | study["member"][name] for name in ("knn", "forest"))
    models: dict[str, Any] = {
        "knn": KNeighborsClassifier(knn["neighbours"], n_jobs=-1),
        "forest": RandomForestClassifier(
            forest["trees"],
            min_samples_leaf=forest["min_leaf"],
            min_samples_split=forest["min_split"],
            random_state=3,
            n_jobs=-1,
        ),
    }
    rows = support.read_rows(run / "splits.csv")
    features = {name: features_of(data / name, forest["size"]) for name in {row["id"] for row in rows}}

    def part(fold: str, split: str) -> tuple[np.ndarray, np.ndarray]:
        chosen = [row for row in rows if (row["fold"], row["split"]) == (fold, split)]
        return np.stack([features[row["id"]] for row in chosen]), np.array([row["label"] for row in chosen])

    seconds = 0.0
    accuracies: dict[str, list[float]] = {}
    for fold in sorted({row["fold"] for row in rows}):
        train, (test, truth) = part(fold, "train"), part(fold, "test")
        start = time.perf_counter()
        scores = {name: model.fit(*train).predict_proba(test) for name, model in models.items()}
        seconds += time.perf_counter() - start
        for name, score in {**scores, "vote": scores["knn"] + scores["forest"]}.items():
            accuracies.setdefault(name, []).append(np.mean(models["knn"].classes_[score.argmax(1)] == truth))
    return seconds, {name: float(np.mean(values)) for name, values in accuracies.items()}


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    data = Path(sys.argv[1])
    with tempfile.TemporaryDirectory() as folder:
        store, run = Path(folder) / "store", Path(folder) / "run"
        timed(PROGRAM, "ingest", data, "-o", store)
        ours = timed(PROGRAM, "run", "knn-forest-2021", "--data", store, "-o", run, "--no-report")
        metrics = json.loads((run / "metrics.json").read_text())["models"]
        seconds, theirs = baseline(data, run)
    rows = [
        [f"{name}, accuracy", f"{100 * metrics[name]['accuracy']:.1f}", f"{100 * accuracy:.1f}"]
        for name, accuracy in theirs.items()
    ]
    rows.append(["seconds", f"{ours.seconds:.1f}", f"{seconds:.1f}"])
    print_table(["", "Consilium", "scikit-learn"], rows)
    print(f"\n{seconds / ours.seconds:.1f} times as fast on {processor()}")


if __name__ == "__main__":
    main()
