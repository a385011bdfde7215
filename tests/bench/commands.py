"""Times every command on a small and a large input."""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

from measure import PROGRAM, Measured, print_table, processor, timed, write_images

#: Little training, so that the commands' own costs show.
STUDY = """
[train]
size = [96, 96]
epochs = 2
weights = "none"
freeze = "layer4.0"

[member.net]
backbone = "resnet18"
snapshots = 2
"""


def commands(folder: Path, count: int) -> Iterator[tuple[str, list[object]]]:
    """Each one may use what those before it made."""
    images, new = write_images(folder / "images", count), write_images(folder / "new", count, seed=1)
    store, run, study = folder / "store", folder / "run", folder / "study.toml"
    study.write_text(STUDY)
    training: list[object] = [study, "--data", store, "-o", run]
    yield "--help", ["--help"]
    yield "studies", ["studies"]
    yield "weights (none to fetch)", ["weights", study]
    yield "ingest", ["ingest", images, "-o", store]
    yield "audit", ["audit", store]
    yield "preview", ["preview", store, "-o", folder / "preview"]
    yield "run --dry-run", ["run", *training, "--dry-run"]
    yield "submit --dry-run", ["submit", *training, "--nodes", 1, "--gpus-per-node", 1, "--dry-run"]
    yield "run", ["run", *training]
    yield "run, when finished", ["run", *training]
    yield "status", ["status", run]
    yield "combine", ["combine", run, "-o", folder / "combined"]
    yield "predict", ["predict", run, new, "-o", folder / "new.csv"]
    yield "evaluate", ["evaluate", run, "--data", new, "-o", folder / "external"]
    yield (
        "explain (1 image in 30)",
        ["explain", run, *sorted(new.rglob("*.png"))[::30], "-o", folder / "heat"],
    )
    yield "export", ["export", run, "-o", folder / "bundle"]
    yield "export --onnx", ["export", run, "-o", folder / "bundle", "--onnx"]


def cell(run: Measured) -> str:
    return f"{run.seconds:.2f} s" + (f", {run.peak_mib:.0f} MiB" if run.seconds > 1 else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts", type=int, nargs="*", default=[60, 3000], help="images of 256 x 256 pixels")
    counts = parser.parse_args().counts
    rows: dict[str, list[str]] = {}
    with tempfile.TemporaryDirectory(prefix="consilium-bench-") as folder:
        for count in counts:
            for name, words in commands(Path(folder, str(count)), count):
                rows.setdefault(name, [name]).append(cell(timed(PROGRAM, *words)))
        demo = timed(PROGRAM, "demo", "-o", Path(folder, "demo"))
    print(f"{processor()}; the demo takes {cell(demo)}\n")
    print_table(["Command", *(f"{count} images" for count in counts)], list(rows.values()))


if __name__ == "__main__":
    main()
