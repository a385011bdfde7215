"""Makes the archive of a release's files that test_released.py opens.

Run it once, with that release's programs, and name the archive by their version or their commit:

    CONSILIUM_BIN=THEIR_FOLDER python tests/reference/release.py NAME

A backbone has tens of megabytes, so its weights here repeat a few numbers and compress to almost nothing.
"""

import shutil
import signal
import sys
import tarfile
import tempfile
from pathlib import Path

import jobs
import numpy as np
from lab import SMALL
from PIL import Image
from safetensors.numpy import save_file
from support import PROGRAM, consilium, picture, write_class_folders

ARCHIVES = Path(__file__).resolve().parent / "releases"
SIZE = 32, 32
TRAIN = """
[train]
size = 32
epochs = 2
batch = 6
lr = 0.01
weights = "start.safetensors"
freeze = "backbone"
augment = { rotate = 10, hflip = true }
"""
#: Gives every kind of model file, and of link between fits.
STUDY = """
[member.net]
backbone = "resnet18"
phases = [{ epochs = 1 }, { epochs = 2, loss = "focal" }]
snapshots = 2
test_augment = 1

[member.covid]
backbone = "resnet18"
positive = "covid"

[member.top]
from = "covid"

[member.knn]
kind = "knn"
size = 8

[member.forest]
kind = "forest"
size = 8
features = ["pixels", "histogram"]
trees = 5

[ensemble.stack]
members = ["net@2", "forest"]
method = "stack"

[ensemble.vote]
members = ["net", "top", "knn", "stack"]
method = "vote"
"""
#: Long enough to be stopped halfway.
LONG_STUDY = """
[member.net]
backbone = "resnet18"
epochs = 40
lr = 0.001
"""
#: Runs on the folder of images, and so has a store of its own.
FOLDER_STUDY = """
[member.net]
backbone = "resnet18"
class_weights = true

[member.knn]
kind = "knn"
size = 8
"""
FOLDER_RUN = "run", "folder.toml", "--data", "images", "-o", "folder-run", "-n", 1, "--no-report"
REPORT = "--set", "report.positive=covid", "--set", "report.grad_cam=2"


def write_weights(path: Path) -> None:
    import timm

    cycle = np.random.default_rng(0).normal(size=251)
    network = timm.create_model("resnet18", num_classes=0, zero_init_last=False)
    tensors = {}
    for name, values in network.state_dict().items():
        array = values.numpy()
        if array.ndim == 4:
            array = np.resize(cycle, array.shape) / np.sqrt(array[0].size)
        tensors[name] = array.astype(np.float16)
    save_file(tensors, path)


def write_inputs(folder: Path) -> None:
    """Two images for each patient, a kept column, and one copy."""
    images = write_class_folders(folder / "images", 8, size=SIZE)
    Image.open(images / "covid" / "covid-000.png").save(images / "covid" / "same.bmp")
    rows = [
        f"{path.relative_to(images)},{path.parent.name},{number // 2},{'FM'[number // 2 % 2]}\n"
        for number, path in enumerate(sorted(images.glob("*/*")))
    ]
    (folder / "labels.csv").write_text("image,label,patient,sex\n" + "".join(rows))
    new = write_class_folders(folder / "new", 2, size=SIZE, seed=1)
    picture(0, (0, 0, 1), SIZE).save(new / "covid" / "seen.png")
    picture(0, (0, 0, 2), SIZE).resize((48, 48)).save(new / "covid" / "resized.png")
    write_weights(folder / "start.safetensors")
    (folder / "study.toml").write_text(SMALL + TRAIN + STUDY)
    (folder / "long.toml").write_text(SMALL + TRAIN + LONG_STUDY)
    (folder / "folder.toml").write_text(SMALL + TRAIN + FOLDER_STUDY)


def long_run(folder: Path, output: str) -> list[object]:
    places = folder / "long.toml", "--data", folder / "store", "-o", folder / output
    return ["run", *places, "-n", 1, "--no-report"]


def write_stopped_run(folder: Path) -> None:
    consilium(*long_run(folder, "whole"))
    shutil.copy(folder / "whole" / "predictions.csv", folder / "recorded" / "long.csv")
    shutil.rmtree(folder / "whole")
    with jobs.Job(PROGRAM, *long_run(folder, "stopped")) as job:
        job.until(lambda: jobs.events(folder / "stopped", "epoch"))
        job.process.send_signal(signal.SIGINT)
        job.finish(jobs.STOPPED)
    scratch = folder / "stopped" / "consilium-scratch"
    assert list((scratch / "checkpoints").iterdir())
    shutil.rmtree(scratch / "features")  # Large, and every start computes them anew.


def write_outputs(folder: Path) -> None:
    for words in (
        ("ingest", "images", "-o", "store", "--labels", "labels.csv", "--keep", "sex"),
        ("audit", "store"),
        ("run", "study.toml", "--data", "store", "-o", "run", "-n", 1, *REPORT),
        FOLDER_RUN,
        ("export", "run", "-o", "bundle", "--model", "stack", "--fold", 1),
        ("predict", "run", "new", "-o", "recorded/run.csv", "--model", "vote", "--calibrated"),
        ("predict", "bundle", "new", "-o", "recorded/bundle.csv", "--calibrated"),
    ):
        consilium(*words, cwd=folder)


def main() -> None:
    archive = ARCHIVES / f"{sys.argv[1]}.tar.xz"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_inputs(folder)
        write_outputs(folder)
        write_stopped_run(folder)
        ARCHIVES.mkdir(exist_ok=True)
        with tarfile.open(archive, "x:xz") as packed:
            packed.add(folder, ".")


if __name__ == "__main__":
    main()
