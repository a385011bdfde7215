"""Times `consilium combine` on generated predictions of several findings, at each size that is given.

python tests/bench/findings_report.py FOLDER 22000 220000
"""

import argparse
import os
import subprocess
import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

SIGNALS = {"a": 1.2, "b": 1.1, "c": 1.0, "shortcut-control": 0.3, "clinical-baseline": 0.4}
FOLDS = 5


def cells(probabilities: NDArray[np.float64]) -> list[bytes]:
    """Each row with seven decimals. Formatting them one by one would take longer than what is timed."""
    scaled = (probabilities * 9_999_999).astype(np.int32)
    text = np.empty((*scaled.shape, 10), np.uint8)
    text[..., :3] = np.frombuffer(b",0.", np.uint8)
    for place in range(7):
        text[..., 9 - place] = scaled // 10**place % 10 + ord("0")
    return [row.tobytes() for row in text]


def write_table(path: Path, images: int, findings: int) -> None:
    """A patient has three images, a tenth of the labels are unknown, and a fold validates on a tenth."""
    random = np.random.default_rng(0)
    names = np.array([f"f{k}" for k in range(findings)])
    shares = np.geomspace(0.4, 0.01, findings)
    hidden = random.random((images, findings)) < 0.1
    truth = random.random((images, findings)) < shares
    facts = [
        f"{i}.png,{'|'.join(names[truth[i] & ~hidden[i]])},{'|'.join(names[hidden[i]])},"
        f"{i // 3},{'FM'[i // 3 % 7 % 2]},{20 + i // 3 % 71}".encode()
        for i in range(images)
    ]
    tenth = np.arange(images) // 3 % (2 * FOLDS)
    with path.open("wb") as file:
        header = "model,fold,split,id,label,unknown_findings,patient,sex,age," + ",".join("p_" + names)
        file.write(header.encode() + b"\n")
        for model, signal in SIGNALS.items():
            for fold in range(FOLDS):
                parts = {"validation": tenth == (2 * fold + 2) % (2 * FOLDS), "test": tenth // 2 == fold}
                for split, rows in parts.items():
                    seen = signal * (truth[rows] - 0.5) + random.normal(size=(rows.sum(), findings))
                    scores = cells(1 / (1 + np.exp(-signal * seen) * (1 - shares) / shares))
                    lead = f"{model},{fold},{split},".encode()
                    file.writelines(
                        lead + facts[i] + p + b"\n" for i, p in zip(rows.nonzero()[0], scores, strict=True)
                    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="keeps the tables for the next time")
    parser.add_argument("images", type=int, nargs="+")
    parser.add_argument("--findings", type=int, default=14)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    for images in options.images:
        table = options.folder / f"{images}x{options.findings}.csv"
        if not table.exists():
            write_table(table, images, options.findings)
        start = time.monotonic()
        command = ["consilium", "combine", str(table), "-o", str(table.with_suffix(""))]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        print(
            f"{images} images, {table.stat().st_size / 1e6:.0f} MB: {time.monotonic() - start:.1f} s, "
            f"{usage.ru_utime + usage.ru_stime:.1f} core-seconds, {usage.ru_maxrss / 1e3:.0f} MB of memory"
        )


if __name__ == "__main__":
    main()
