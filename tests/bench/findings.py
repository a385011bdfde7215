"""Times a study of CheXpert's size and a tenth of it, or with --step an epoch on classes and on findings."""

import argparse
import json
import multiprocessing
import resource
import shutil
import tempfile
from pathlib import Path

import measure
import numpy as np
from PIL import Image

SIDE = 48
#: From two images in five to one in a hundred, as in CheXpert.
PREVALENCES = np.geomspace(0.4, 0.01, 14)
SCALE_STUDY = """
[member.net]
backbone = "resnet18"
weights = "none"
size = 32
epochs = 1
batch = 64
freeze = "backbone"
class_weights = true
augment = { rotate = 10 }
"""
STEP_STUDY = """
split = { folds = 1 }
run = { threads = 1 }

[member.net]
backbone = "resnet18"
weights = "none"
size = 64
epochs = 1
"""


def path_of(number: int) -> str:
    return f"patient{number // 3:05}/view{number % 3}.bmp"


def draw(task: tuple[Path, int, np.ndarray]) -> None:
    """Each of the first 14 findings brightens a square of its own."""
    folder, number, present = task
    random = np.random.default_rng(number)
    coarse = random.integers(20, 150, (12, 12), np.uint8)
    for finding in np.flatnonzero(present[:14]):
        coarse[2 + 2 * (finding // 4), 2 + 2 * (finding % 4)] += 100
    (folder / path_of(number)).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(coarse).resize((SIDE, SIDE), Image.Resampling.BICUBIC).save(folder / path_of(number))


def generate(folder: Path, present: np.ndarray, numbers: range) -> None:
    with multiprocessing.Pool() as pool:
        pool.map(draw, [(folder, number, present[number]) for number in numbers], chunksize=600)


def write_table(path: Path, present: np.ndarray) -> Path:
    """As CheXpert's: most absent findings are blank, and one label in twenty is uncertain."""
    chance = np.random.default_rng(1).random(present.shape)
    cells = np.where(chance < 0.05, "-1.0", np.where(present, "1.0", np.where(chance < 0.2, "0.0", "")))
    header = ["Path", *(f"Finding {number}" for number in range(present.shape[1]))]
    rows = ([path_of(number), *row] for number, row in enumerate(cells.tolist()))
    path.write_text("".join(",".join(row) + "\n" for row in (header, *rows)))
    return path


def costs(images: int, *words: object) -> list[str]:
    def processor_seconds() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = processor_seconds()
    run = measure.timed(measure.PROGRAM, *words)
    used = processor_seconds() - before
    return [f"{run.seconds:.1f}", f"{used:.1f}", f"{1000 * used / images:.2f}", f"{run.peak_mib:.0f}"]


def scale(scratch: Path, most: int) -> None:
    present = np.random.default_rng(0).random((most, 14)) < PREVALENCES
    (scratch / "study.toml").write_text(SCALE_STUDY)
    rows, made = [], 0
    for count in most // 10, most:
        generate(scratch / "images", present, range(made, count))
        made = count
        labels = "--labels", write_table(scratch / "labels.csv", present[:count]), "--findings", "all"
        store, output = scratch / "store", scratch / f"run-{count}"
        run = "run", scratch / "study.toml", "--data", store, "-o", output
        for name, words in {
            "ingest": ("ingest", scratch / "images", *labels, "-o", store),
            "run": run,
            "run again, which only reports": run,
        }.items():
            rows.append([str(count), name, *costs(count, *words)])
        scores = json.loads((output / "metrics.json").read_text())["models"]
        print(count, "images:", {name: round(model["macro_auroc"], 3) for name, model in scores.items()})
    print(measure.processor())
    measure.print_table(
        ["Images", "Command", "Seconds", "Core-seconds", "Core-ms an image", "Peak MiB"], rows
    )


def step(scratch: Path, repeats: int) -> None:
    count = 1500
    present = np.random.default_rng(0).random((count, 200)) < 0.2
    generate(scratch / "images", present, range(count))
    (scratch / "study.toml").write_text(STEP_STUDY)
    kinds = {"3 classes": ["--label-pattern", r"view(\d)"]}
    for width in 14, 200:
        table = write_table(scratch / f"{width}.csv", present[:, :width])
        kinds[f"{width} findings"] = ["--labels", str(table), "--findings", "all"]
    best = dict.fromkeys(kinds, float("inf"))
    for _ in range(repeats):
        for name, labels in kinds.items():
            shutil.rmtree(scratch / "run", ignore_errors=True)
            words = "--data", scratch / "images", *labels, "-o", scratch / "run", "--no-report", "-n", 1
            measure.timed(measure.PROGRAM, "run", scratch / "study.toml", *words)
            events = map(json.loads, (scratch / "run" / "events.jsonl").read_text().splitlines())
            seconds = sum(event["seconds"] for event in events if event["event"] == "task_end")
            best[name] = min(best[name], seconds)
    print(f"{measure.processor()}; the best of {repeats}")
    measure.print_table(["Labels", "Seconds of the fit"], [[name, f"{best[name]:.2f}"] for name in best])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=220_000)
    parser.add_argument("--step", action="store_true")
    parser.add_argument("--repeats", type=int, default=3, help="of --step")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.step:
            step(Path(scratch), options.repeats)
        else:
            scale(Path(scratch), options.images)


if __name__ == "__main__":
    main()
