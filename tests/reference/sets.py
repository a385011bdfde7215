"""Writes small sets of images, DICOM files and tables."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset
from stores import ingest
from support import picture

SIZE = 32, 32


def write(folder: Path, *names: str) -> Path:
    """A different picture under each name."""
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        picture(0, list(os.fsencode(f"{folder.name}/{name}")), SIZE).save(folder / name, "PNG")
    return folder


def write_dicom(path: Path, kind: str = uid.ComputedRadiographyImageStorage, **tags: Any) -> None:
    """With a picture of its own, unless `Rows` is None."""
    data = Dataset()
    data.file_meta = FileMetaDataset()
    data.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian
    data.SOPClassUID, data.SOPInstanceUID = kind, uid.generate_uid()
    if tags.pop("Rows", True):
        data.set_pixel_data(np.asarray(picture(0, list(os.fsencode(path)), SIZE)), "MONOCHROME2", 8)
    data.update(tags)
    path.parent.mkdir(parents=True, exist_ok=True)
    data.save_as(path, enforce_file_format=True)


def csv_text(header: str, rows: Iterable[Iterable[object]]) -> str:
    lines = [",".join(f'"{cell}"' if "," in str(cell) else str(cell) for cell in row) for row in rows]
    return "\n".join([header, *lines]) + "\n"


def labelled(
    tmp_path: Path,
    names: Iterable[str],
    tables: str | bytes | dict[str, str | bytes],
    *options: object,
    reader: Callable[..., Any] = ingest,
) -> Any:
    """Ingests pictures of these names with one table, or with several by their names."""
    words: list[object] = []
    for name, table in (tables if isinstance(tables, dict) else {"labels.csv": tables}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(table if isinstance(table, bytes) else table.encode())
        words += ["--labels", tmp_path / name]
    return reader(tmp_path / "store", write(tmp_path / "set", *names), *words, *options)
