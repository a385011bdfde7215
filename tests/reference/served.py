"""A run with every kind of model, for the tests of the commands that use one."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from lab import SMALL, Lab
from PIL import Image
from support import CLASSES, consilium, read_rows, write_class_folders

SIDE = 64
STUDY = f"""
final = "networks"
{SMALL}
[train]
size = [{SIDE}, {SIDE}]
epochs = 2
batch = 8
lr = 1e-4
weights = "none"
backbone = "resnet18"
freeze = "layer4.0"
augment = {{ rotate = 10, hflip = true }}

[member.plain]

[member.flat]
standardise = true
freeze = "backbone"
head = {{ pool = "flatten", batch_norm = true, hidden = [16], dropout = 0.2 }}
snapshots = 2

[member.views]
size = [40, 48]
freeze = "backbone"
test_augment = 2

[member.covid]
freeze = "backbone"
positive = "covid"

[member.knn]
kind = "knn"
size = [16, 16]

[member.forest]
kind = "forest"
size = [16, 16]
trees = 5

[ensemble.mean]
members = ["plain", "flat@1"]
method = "average"

[ensemble.vote]
members = ["plain", "flat@1", "flat@2"]
method = "vote"

[ensemble.stack]
members = ["plain", "flat@2"]
method = "stack"

[ensemble.networks]
members = ["mean", "vote", "stack"]
method = "average"

[ensemble.everything]
members = ["networks", "views", "knn", "forest"]
method = "average"
"""
COLUMNS = [f"p_{name}" for name in CLASSES]


def train(folder: Path, study: str, *settings: str) -> tuple[Path, Path]:
    """A run that was moved and has lost its store, and the images that it learnt from."""
    lab = Lab(folder, study, size=(90, 70))
    store = lab.ingest()
    lab.run("first", "-n", 1, settings=settings)
    shutil.rmtree(store)
    return (folder / "first").rename(folder / "run"), lab.images


class Served:
    def __init__(self, folder: Path) -> None:
        self.run, self.images = train(folder, STUDY, "report.positive=covid", "report.specificity=0.7")
        #: At the networks' size, so that the references need no resizing.
        self.new = write_class_folders(folder / "new", 3, size=(SIDE, SIDE), seed=1)
        self.predicted = predict(self.run, self.new)


def predict(run: Path, *words: object) -> list[dict[str, str]]:
    consilium("predict", run, *words, "-o", run.parent / "out.csv")
    return read_rows(run.parent / "out.csv")


def numbers(rows: list[dict[str, str]]) -> np.ndarray:
    return np.array([[float(row[column]) for column in COLUMNS] for row in rows])


def pixels(folder: Path) -> np.ndarray:
    return np.stack(
        [np.asarray(Image.open(file), np.float32)[None] / 255 for file in sorted(folder.rglob("*.png"))]
    )


def timm_network(run: Path, folder: Path) -> tuple[Any, Callable[[np.ndarray], Any]]:
    """The member `plain` in fold 0, from a bundle, and a function from grey images to its input."""
    import timm
    import torch

    consilium("export", run, "-o", folder, "--model", "plain", "--fold", 0)
    (part,) = json.loads((folder / "bundle.json").read_text())["parts"]
    network = timm.create_model("resnet18", num_classes=3, checkpoint_path=folder / part["file"]).eval()
    mean, deviation = (
        torch.tensor(part["normalisation"][0][key]).view(3, 1, 1) for key in ("mean", "deviation")
    )
    return network, lambda grey: (torch.from_numpy(grey) - mean) / deviation
