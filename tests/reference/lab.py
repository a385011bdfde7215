"""A study with generated images to run it on."""

import json
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from subprocess import CompletedProcess
from typing import Any

from support import consilium, write_class_folders

#: The tables that make a study quick, and its results equal to the bit.
SMALL = """
[split]
folds = 2
validation = 0.25

[run]
threads = 1
precision = "fp32"

[report]
resamples = 100
"""

NET_AND_KNN = """
[train]
size = [32, 32]
epochs = 2
batch = 5
weights = "none"
augment = { rotate = 10, hflip = true }

[member.net]
backbone = "resnet18"
freeze = "layer4"
head = { hidden = [8], dropout = 0.2 }
snapshots = 2

[member.knn]
kind = "knn"

[ensemble.mean]
members = ["net"]
method = "average"
"""


class Lab:
    def __init__(self, folder: Path, study: str, count: int = 12, size: tuple[int, int] = (64, 64)) -> None:
        """`count` images of `size` for each class."""
        self.folder = folder
        self.data = self.images = write_class_folders(folder / "images", count, size=size)
        self.study = folder / "study.toml"
        self.study.write_text(study)

    def ingest(self) -> Path:
        """Makes a store, which later runs read in place of the images."""
        self.data = self.folder / "store"
        consilium("ingest", self.images, "-o", self.data)
        return self.data

    def run(
        self,
        output: Path | str,
        *words: object,
        settings: Sequence[str] = (),
        data: Path | None = None,
        study: Path | None = None,
        status: int = 0,
        env: Mapping[str, str] | None = None,
    ) -> CompletedProcess[str]:
        """Runs the study without a report. A relative `output` lies in the lab's folder."""
        places = study or self.study, "--data", data or self.data, "-o", self.folder / output
        changes = [f"--set={setting}" for setting in settings]
        return consilium("run", *places, "--no-report", *words, *changes, status=status, env=env)


class FinishedLab(Lab):
    """NET_AND_KNN, a store, and one finished run that no test changes."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, SMALL + NET_AND_KNN, 14)
        self.store = self.ingest()
        self.first = folder / "first"
        self.printed = self.run(self.first, "-n", 1).stdout

    def copy(self, folder: Path) -> Path:
        return Path(shutil.copytree(self.first, folder / "run"))


def predictions(run: Path) -> bytes:
    return (run / "predictions.csv").read_bytes()


def manifest(run: Path) -> Any:
    return json.loads((run / "manifest.json").read_text())


def metrics(run: Path) -> Any:
    """By model."""
    return json.loads((run / "metrics.json").read_text())["models"]


def stamps(folder: Path) -> dict[Path, int]:
    """Tells whether any file was written."""
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}
