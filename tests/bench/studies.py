"""Times whole studies: the product, then the PyTorch baseline in each of its settings.

The ratio is the fastest baseline's own seconds over the wall time of `consilium run` on a ready store,
start-up and checkpoints included.
"""

import argparse
import json
import os
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import PROGRAM, Measured, print_table, processor, timed, write_images

HERE = Path(__file__).resolve().parent
#: Images and epochs.
SIZES = {
    "cpu": {"snapshot": (1500, 4), "fusion": (150, 3), "finetune": (600, 3)},
    "cuda": {"snapshot": (3000, 10), "fusion": (3000, 10), "finetune": (3000, 20)},
}


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("studies", nargs="*", metavar="STUDY", help="snapshot, fusion or finetune; default: all")
    add("--device", choices=SIZES, default="cpu")
    add("--images", type=int, help="how many to generate; default: by study and device")
    add("--epochs", type=int, help="default: by study and device")
    add("--data", type=Path, help="three class folders of PNG files, in place of generated images")
    add("--baseline", metavar="LIST", help="settings to try, such as 1,2,2c: processes, and c to compile")
    add("--only", choices=["product", "baseline"])
    add("--unshared", action="store_true", help="also run the product without sharing, to split the ratio")
    add("--run-args", default="", metavar="WORDS", help="more words for `consilium run`: --run-args='-n 2'")
    options = parser.parse_args()
    if unknown := set(options.studies) - set(SIZES["cpu"]):
        parser.error(f"unknown study {unknown.pop()}")
    return options


def baseline_settings(options: argparse.Namespace, study: str) -> list[str]:
    if options.baseline:
        return options.baseline.split(",")
    many = 5 if options.device == "cuda" else min(5, len(os.sched_getaffinity(0)))
    compiles = options.device == "cuda" or study != "finetune"
    return [f"{count}{suffix}" for count in sorted({1, many}) for suffix in (["", "c"] if compiles else [""])]


class Bench:
    """Runs one study in several ways, and keeps a row for each."""

    def __init__(self, options: argparse.Namespace, study: str, folder: Path) -> None:
        self.options, self.study, self.folder = options, study, folder
        count, epochs = SIZES[options.device][study]
        self.epochs = options.epochs or epochs
        self.images = options.data or folder / f"images-{options.images or count}"
        if not self.images.exists():
            write_images(self.images, options.images or count)
        self.title = f"{study} ({len(list(self.images.glob('*/*.png')))} images, {self.epochs} epochs)"
        self.rows: list[list[str]] = []

    def note(self, setting: str, seconds: float, run: Measured, accuracy: float) -> float:
        self.rows.append([self.title, setting, f"{seconds:.1f}", f"{run.peak_mib:.0f}", f"{accuracy:.3f}"])
        print("  ".join(self.rows[-1]), file=sys.stderr, flush=True)
        return seconds

    def product(self, share: bool) -> float:
        store, run = self.folder / f"store-{self.images.name}", self.folder / "run"
        if not store.exists():
            timed(PROGRAM, "ingest", self.images, "-o", store)
        words = ["--data", store, "-o", run, "--no-report", "--device", self.options.device]
        words += ["--set", f"train.epochs={self.epochs}", "--set", f"run.share={str(share).lower()}"]
        study = HERE / "studies" / f"{self.study}.toml"
        measured = timed(PROGRAM, "run", study, *words, *shlex.split(self.options.run_args))
        models = json.loads((run / "metrics.json").read_text())["models"]
        members = [line[8:-1] for line in study.read_text().splitlines() if line.startswith("[member.")]
        accuracy = float(np.mean([models[member]["accuracy"] for member in members]))
        shutil.rmtree(run)
        return self.note(
            "consilium" if share else "consilium, no sharing", measured.seconds, measured, accuracy
        )

    def baseline(self, setting: str) -> float:
        flags = ["--procs", setting.removesuffix("c"), *(["--compile"] if setting.endswith("c") else [])]
        words = [self.study, self.images, "--epochs", self.epochs, "--device", self.options.device]
        measured = timed(sys.executable, HERE / "baseline.py", *words, *flags)
        result = json.loads(measured.output.splitlines()[-1])
        return self.note("PyTorch " + " ".join(flags), result["seconds"], measured, result["accuracy"])

    def ratios(self) -> list[str]:
        """The whole ratio, then the parts that sharing and the step give."""
        ours = unshared = theirs = None
        if self.options.only != "baseline":
            ours = self.product(share=True)
            unshared = self.product(share=False) if self.options.unshared else None
        if self.options.only != "product":
            theirs = min(self.baseline(setting) for setting in baseline_settings(self.options, self.study))
        pairs = (theirs, ours), (unshared, ours), (theirs, unshared)
        return [self.title, *(f"{slow / fast:.2f}x" if slow and fast else "" for slow, fast in pairs)]


def main() -> None:
    options = parse()
    runs, ratios = [], []
    with tempfile.TemporaryDirectory(prefix="consilium-bench-") as folder:
        for study in options.studies or SIZES["cpu"]:
            bench = Bench(options, study, Path(folder))
            ratios.append(bench.ratios())
            runs += bench.rows
    print(processor())
    if options.device == "cuda":
        print(timed("nvidia-smi", "--query-gpu=name", "--format=csv,noheader").output.strip())
    print()
    print_table(["Study", "Program", "Seconds", "Peak MiB", "Accuracy"], runs)
    print()
    print_table(["Study", "Ratio", "From sharing", "From the step"], ratios)


if __name__ == "__main__":
    main()
