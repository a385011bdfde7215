"""Runs the real programs on small generated inputs."""

import csv
import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("CONSILIUM_BIN", ROOT / "build" / "bin"))
PROGRAM = BIN / "consilium"
#: Real radiographs, for the tests marked real_data.
DATA = Path(os.environ.get("CONSILIUM_TEST_DATA") or ROOT / "no-test-data")
CLASSES = ("covid", "normal", "pneumonia")


def run(
    *command: object,
    status: int | None = 0,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    timeout: float = 900,
) -> subprocess.CompletedProcess[str]:
    """Runs a command with `env` added, and checks its exit status unless `status` is None."""
    words = [str(word) for word in command]
    done = subprocess.run(
        words, capture_output=True, text=True, env={**os.environ, **(env or {})}, cwd=cwd, timeout=timeout
    )
    assert status in (None, done.returncode), f"{words} gave {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


def consilium(
    *words: object,
    status: int | None = 0,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    timeout: float = 900,
) -> subprocess.CompletedProcess[str]:
    return run(PROGRAM, *words, status=status, env=env, cwd=cwd, timeout=timeout)


def picture(label: int, seed: int | Sequence[int], size: tuple[int, int] = (64, 64)) -> Image.Image:
    """A grey picture of (height, width) that resembles no other seed's. Its label places a bright patch."""
    random = np.random.default_rng(seed)
    height, width = size
    coarse = Image.fromarray(random.integers(20, 150, (9, 9), np.uint8))
    pixels = np.asarray(coarse.resize((width, height), Image.Resampling.BICUBIC), np.float64)
    y, x = np.mgrid[0:height, 0:width]
    distance = (y / height - (0.25 + 0.25 * (label % 3))) ** 2 + (x / width - 0.5) ** 2
    pixels += 90 * np.exp(-distance / (0.02 * (1 + label // 3))) + random.normal(0, 4, size)
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def write_class_folders(
    folder: Path,
    count: int = 12,
    classes: Sequence[str] = CLASSES,
    size: tuple[int, int] = (64, 64),
    seed: int = 0,
) -> Path:
    """Writes `count` pictures for each class, as <class>/<class>-<number>.png, and returns `folder`."""
    for label, name in enumerate(classes):
        (folder / name).mkdir(parents=True, exist_ok=True)
        for number in range(count):
            picture(label, (seed, label, number), size).save(folder / name / f"{name}-{number:03}.png")
    return folder


def zero_second_half(path: Path) -> None:
    """As a crash leaves a file whose last blocks never reached the disk."""
    content = path.read_bytes()
    path.write_bytes(content[: len(content) // 2].ljust(len(content), b"\0"))


def read_rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))
