"""Generated images with a table of clinical columns, and PyTorch's features of them."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import timm
import torch
from lab import SMALL
from PIL import Image
from safetensors.torch import save_file
from support import CLASSES, consilium, picture

SIDE = 32


def write_set(folder: Path, count: int, seed: int) -> pd.DataFrame:
    """Writes images/ and table.csv. Pictures, age and sex each tell something of the labels."""
    random = np.random.default_rng(seed)
    labels = np.arange(count) % 3
    age = (50 + 8 * labels + random.normal(0, 9, count)).round(1)
    table = pd.DataFrame(
        {
            "file": [f"film-{chr(97 + seed)}{number}.png" for number in range(count)],
            "label": np.array(CLASSES)[labels],
            "age": np.where(np.arange(count) % 11 == 5, np.nan, age),
            "sex": np.where(random.random(count) < 0.3 + 0.2 * labels, "F", "M"),
            "early": np.where(np.arange(count) % 7 == 3, -1, labels == 0),
            "late": (age > 60).astype(int),
            "rare": (np.arange(count) % 10 == 0).astype(int),
        }
    )
    (folder / "images").mkdir(parents=True)
    for number, name in enumerate(table.file):
        shown = labels[number] if number % 4 else random.integers(3)
        picture(int(shown), (seed, number), (SIDE, SIDE)).save(folder / "images" / name)
    table.to_csv(folder / "table.csv", index=False)
    return table.set_index("file")


class Clinic:
    def __init__(self, folder: Path) -> None:
        self.folder, self.store = folder, folder / "store"
        self.table = write_set(folder, 150, 0)
        self.ingest(self.store, "--label-column", "label")
        torch.manual_seed(0)
        self.network = timm.create_model("resnet18", num_classes=0, zero_init_last=False).eval()
        save_file(self.network.state_dict(), folder / "resnet18.safetensors")

    def ingest(self, store: Path, *words: object, table: Path | None = None) -> Path:
        labels = "--labels", table or self.folder / "table.csv", "--keep", "age,sex"
        consilium("ingest", self.folder / "images", *labels, *words, "-o", store)
        return store

    def run(
        self, output: Path, members: str, *words: object, store: Path | None = None, **options: Any
    ) -> Any:
        study = output.with_suffix(".toml")
        train = f'[train]\nsize = {SIDE}\nweights = "{self.folder}/resnet18.safetensors"\n'
        study.write_text(SMALL + train + members)
        return consilium("run", study, "--data", store or self.store, "-o", output, *words, **options)

    def features(self) -> pd.DataFrame:
        grey = np.stack([np.asarray(Image.open(self.folder / "images" / name)) for name in self.table.index])
        config: Any = self.network.pretrained_cfg
        mean, deviation = (torch.tensor(config[key]).view(3, 1, 1) for key in ("mean", "std"))
        with torch.no_grad():
            values = self.network((torch.from_numpy(grey)[:, None] / 255 - mean) / deviation)
        return pd.DataFrame(values.double().numpy(), self.table.index)

    def inputs(self) -> pd.DataFrame:
        return pd.concat([self.table.age, pd.get_dummies(self.table.sex, dtype=float)], axis=1)


def parts(run: Path, fold: int) -> dict[str, list[str]]:
    """The ids of a fold's train, validation and test rows."""
    splits = pd.read_csv(run / "splits.csv").query(f"fold == {fold}")
    return {str(name): list(rows.id) for name, rows in splits.groupby("split")}


def saved(run: Path, model: str, fold: int, ids: list[str]) -> np.ndarray:
    rows = pd.read_csv(run / "predictions.csv").query(f"model == '{model}' and fold == {fold}")
    return rows.set_index("id").loc[ids].filter(regex="^p_").to_numpy()
