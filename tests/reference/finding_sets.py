"""Generated images with findings, and a table with a column for each."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image
from sets import csv_text

#: The first three show as a bar each. Noise shows as nothing, Rare is in one image, Vague is never known.
FINDINGS = ("Edema", "Effusion", "Mass", "Noise", "Rare", "Vague")


def draw(seed: Sequence[int], present: Sequence[bool], side: int = 32) -> Image.Image:
    """Only the first bar reaches the border, where the shortcut control looks."""
    random = np.random.default_rng(seed)
    coarse = Image.fromarray(random.integers(20, 110, (9, 9), np.uint8))
    pixels = np.asarray(coarse.resize((side, side), Image.Resampling.BICUBIC)) + random.normal(
        0, 4, (side, side)
    )
    for bar, shown in enumerate(present[:3]):
        top, edge = side * (1 + bar) // 4 - side // 16, 0 if bar == 0 else side // 4
        pixels[top : top + side // 8, edge : side - edge] += 110 * shown
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def write_set(
    folder: Path, present: np.ndarray, cells: np.ndarray, names: Sequence[str], seed: int = 0
) -> list[object]:
    """Two images a patient. Returns the words that name the images and the table to `ingest`."""
    (folder / "images").mkdir(parents=True)
    for row, shown in enumerate(present):
        draw((seed, row), shown).save(folder / "images" / f"{row:04}.png")
    rows = [(f"{row:04}.png", f"p{row // 2}", *values) for row, values in enumerate(cells)]
    (folder / "labels.csv").write_text(csv_text(",".join(["image", "patient", *names]), rows))
    return [folder / "images", "--labels", folder / "labels.csv"]


def readings(count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """What the images show of FINDINGS, and what the table says: a tenth of it is uncertain."""
    random = np.random.default_rng(seed)
    present = random.random((count, len(FINDINGS))) < [0.3, 0.4, 0.2, 0.3, 0, 0]
    cells = np.where(random.random(present.shape) < 0.1, -1, present.astype(int))
    cells[0, 4], cells[:, 5] = 1, -1
    return present, cells
