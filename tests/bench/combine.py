"""Times `consilium combine`, intervals and report included, beside pandas and scikit-learn.

The baseline reads the table, and bootstraps only four metrics of each model. It runs a few resamples, and
its time for 1,000 is extrapolated from those.
"""

import tempfile
import time
from pathlib import Path

import measure  # Puts tests/reference on the path.
import numpy as np
import pandas as pd
import simulate
from sklearn import metrics

FOLDS = 5


def baseline_seconds(path: Path, resamples: int = 2) -> float:
    start = time.perf_counter()
    table = pd.read_csv(path)
    parts = [
        (rows.label.map(simulate.CLASSES.index).to_numpy(), rows.filter(like="p_").to_numpy())
        for _, rows in table[table.split == "test"].groupby(["model", "fold"])
    ]
    read = time.perf_counter()
    random = np.random.default_rng(0)
    for labels, scores in parts * resamples:
        drawn = random.integers(len(labels), size=len(labels))
        y, p = labels[drawn], scores[drawn]
        metrics.accuracy_score(y, p.argmax(1))
        metrics.f1_score(y, p.argmax(1), average="macro")
        metrics.matthews_corrcoef(y, p.argmax(1))
        metrics.roc_auc_score(y, p, multi_class="ovr")
    return read - start + (time.perf_counter() - read) * 1000 / resamples


def main() -> None:
    lines = []
    for models, images in ((6, 3000), (100, 20000)):
        members = [simulate.Member(1.5 + m / models, 1.5, 0.5) for m in range(models)]
        table = simulate.study(members, FOLDS, validation=images * 2 // 25, test=images // FOLDS)
        with tempfile.TemporaryDirectory() as name:
            path = simulate.save(table, Path(name) / "table.csv")
            ours = measure.timed(measure.PROGRAM, "combine", path, "-o", Path(name) / "out")
            times = [f"{ours.seconds:.2f}", f"{ours.peak_mib:.0f}", f"{baseline_seconds(path):.0f}"]
        lines.append([f"{models} by {images}", str(len(table)), *times])
    print(measure.processor())
    measure.print_table(
        ["Models by images", "Rows", "combine (s)", "Peak MiB", "Baseline, extrapolated (s)"], lines
    )


if __name__ == "__main__":
    main()
