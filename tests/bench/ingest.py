"""Times `consilium ingest` beside a Pillow process pool, or with --scale on more and more images.

The pool decodes, shrinks, hashes and writes HDF5. Unlike ingest, it does not look for altered copies.
"""

import argparse
import hashlib
import multiprocessing
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

import h5py
import measure
import numpy as np
from PIL import Image

MAX_SIDE = 512
#: Name, count, side, Pillow's mode, extension.
SETS = (
    ("256 px RGB PNG", 3000, 256, "RGB", "png"),
    ("1024 px grey PNG", 600, 1024, "L", "png"),
    ("2048 px JPEG", 300, 2048, "RGB", "jpg"),
)


def load(path: Path) -> tuple[np.ndarray, bytes]:
    with Image.open(path) as file:
        file.draft("L", (MAX_SIDE, MAX_SIDE))
        image = file.convert("L")
    image.thumbnail((MAX_SIDE, MAX_SIDE), Image.Resampling.BOX)
    pixels = np.asarray(image)
    return pixels.ravel(), hashlib.sha1(pixels.data).digest()


def pillow_ingest(folder: Path, output: Path) -> None:
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    with multiprocessing.Pool(len(os.sched_getaffinity(0))) as pool, h5py.File(output, "w") as file:
        shard: dict[bytes, np.ndarray] = {}
        for number, (pixels, digest) in enumerate(pool.imap(load, paths, chunksize=16), 1):
            shard[digest] = pixels
            if number % 256 == 0 or number == len(paths):
                file[str(number)] = np.concatenate(list(shard.values()))
                shard.clear()
    with output.open("rb") as written:
        os.fsync(written.fileno())


def draw(task: tuple[Path, int, int, str]) -> None:
    """Smooth shapes at three scales and a little grain, which compress about as radiographs do."""
    path, seed, side, mode = task
    random = np.random.default_rng(seed)
    pixels = 128 + 1.5 * random.standard_normal((side, side), np.float32)
    for cells, strength in ((6, 35), (24, 8), (80, 2)):
        coarse = Image.fromarray(strength * random.standard_normal((cells, cells), np.float32))
        pixels += np.asarray(coarse.resize((side, side), Image.Resampling.BICUBIC))
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).convert(mode).save(path, quality=90)


def generate(folder: Path, numbers: Iterable[int], side: int, mode: str, extension: str) -> Path:
    for label in "abc":
        (folder / label).mkdir(parents=True, exist_ok=True)
    with multiprocessing.Pool() as pool:
        pool.map(draw, [(folder / "abc"[n % 3] / f"{n}.{extension}", n, side, mode) for n in numbers])
    return folder


def compare(scratch: Path, folders: list[Path], repeats: int) -> None:
    named = [(folder.name, folder) for folder in folders] or [
        (name, generate(scratch / name, range(count), side, mode, extension))
        for name, count, side, mode, extension in SETS
    ]
    rows = []
    for name, folder in named:
        pool, ours = [], []
        for _ in range(repeats):
            shutil.rmtree(scratch / "out", ignore_errors=True)
            (scratch / "out").mkdir()
            pool.append(measure.timed(sys.executable, __file__, "--pillow", scratch / "out/pool.h5", folder))
            ours.append(measure.timed(measure.PROGRAM, "ingest", folder, "-o", scratch / "out/store"))
        slow, fast = (min(run.seconds for run in runs) for runs in (pool, ours))
        rows.append([name, ours[0].output.split()[0], f"{slow:.2f}", f"{fast:.2f}", f"{slow / fast:.2f}"])
    print(f"{measure.processor()}; the best of {repeats}")
    measure.print_table(["Set", "Images", "Pillow pool (s)", "Consilium (s)", "Ratio"], rows)


#: Its features outgrow the cache at every size, so they stream.
SCALE_STUDY = """
split = { folds = 2 }
run = { cache_gb = 0.02 }

[member.net]
backbone = "resnet18"
weights = "none"
size = [32, 32]
epochs = 1
batch = 64
freeze = "backbone"
augment = { rotate = 10 }
"""


def scale(scratch: Path, most: int) -> None:
    """Every hundredth image also gets a cropped JPEG copy, which ingest should tie to it."""
    rows, made = [], 0
    folder = scratch / "images"
    for count in (most // 8, most // 4, most // 2, most):
        generate(folder, range(made, count), 128, "L", "png")
        made = count
        copied = range(0, count, 100)
        for number in copied:
            path = folder / "abc"[number % 3] / f"{number}.png"
            Image.open(path).crop((14, 6, 122, 118)).save(path.with_suffix(".jpg"), quality=85)
        shutil.rmtree(scratch / "store", ignore_errors=True)
        run = measure.timed(measure.PROGRAM, "ingest", folder, "-o", scratch / "store")
        images, groups = int(run.output.split()[0]), int(run.output.split()[3])
        each = f"{1000 * run.seconds / images:.2f}"
        found = f"{images - groups} of {len(copied)}"
        rows.append([str(images), f"{run.seconds:.1f}", each, f"{run.peak_mib:.0f}", found])
        (scratch / "study.toml").write_text(SCALE_STUDY)
        words = ["--data", scratch / "store", "-o", scratch / f"run-{count}", "--no-report", "-n", 2]
        run = measure.timed(measure.PROGRAM, "run", scratch / "study.toml", *words)
        rows[-1] += [f"{run.seconds:.1f}", f"{1000 * run.seconds / images:.2f}", f"{run.peak_mib:.0f}"]
    print(measure.processor())
    costs = ["ms an image", "Peak MiB"]
    measure.print_table(["Images", "ingest, s", *costs, "Copies tied", "run, s", *costs], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folders", nargs="*", type=Path, help="class folders to use in place of generated ones"
    )
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--scale", type=int, metavar="IMAGES", help="such as 100000")
    parser.add_argument("--pillow", type=Path, metavar="OUTPUT", help="only run the pool, on one folder")
    options = parser.parse_args()
    if options.pillow:
        pillow_ingest(options.folders[0], options.pillow)
        return
    with tempfile.TemporaryDirectory() as scratch:
        if options.scale:
            scale(Path(scratch), options.scale)
        else:
            compare(Path(scratch), options.folders, options.repeats)


if __name__ == "__main__":
    main()
