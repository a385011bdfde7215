"""Makes stores with the real program and reads them with h5py, as docs/data.md describes."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from support import consilium


@dataclass
class Store:
    folder: Path
    output: str  #: What ingest printed.
    digest: str
    classes: list[str]
    samples: dict[str, dict[str, Any]]  #: By id.

    def field(self, name: str) -> dict[str, Any]:
        return {key: sample[name] for key, sample in self.samples.items()}

    def pixels(self, key: str) -> np.ndarray:
        sample = self.samples[key]
        start, shape = sample["offset"], (sample["height"], sample["width"])
        with h5py.File(self.folder / f"shard-{sample['shard']:05}.h5") as shard:
            return shard["pixels"][start : start + shape[0] * shape[1]].reshape(shape).astype(int)

    def groups(self) -> list[set[str]]:
        """Those of several images."""
        members: dict[str, set[str]] = {}
        for key, group in self.field("group").items():
            members.setdefault(group, set()).add(key)
        return [group for group in members.values() if len(group) > 1]

    def audit(self) -> dict[str, Any]:
        consilium("audit", self.folder)
        return json.loads((self.folder / "audit.json").read_text())

    def left_out(self) -> dict[str, list[str]]:
        reasons: dict[str, list[str]] = {}
        for entry in self.audit()["left_out"]:
            reasons.setdefault(entry["reason"], []).append(entry["item"])
        return reasons


def ingest(folder: Path, *words: object) -> Store:
    output = consilium("ingest", *words, "-o", folder).stdout
    with h5py.File(folder / "index.h5") as index:
        classes = list(index["classes"].asstr()[:])
        table = {
            name: (column.asstr() if column.dtype == object else column)[:].tolist()
            for name, column in index["samples"].items()
        }
        digest = index.attrs["digest"]
    if "findings" in table:
        table["label"] = [
            "|".join(name for name, value in zip(classes, row, strict=True) if value == 1)
            for row in table["findings"]
        ]
    else:
        table["label"] = [classes[label] for label in table["label"]]
    rows = [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
    return Store(folder, output, digest, classes, {row["id"]: row for row in rows})


def refusal(folder: Path, *words: object) -> str:
    """The message of an ingest that must exit with 2 and leave no store."""
    message = consilium("ingest", *words, "-o", folder, status=2).stderr
    assert not folder.exists()
    return message
