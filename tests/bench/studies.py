"""Times whole studies: the product, then the PyTorch baseline in each of its settings.

The ratio is the fastest baseline's own seconds over the wall time of `consilium run` on a ready store,
start-up and checkpoints included. A second ratio is to the baseline that keeps its frozen features.
"""

import argparse
import json
import math
import os
import shlex
import shutil
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from measure import PROGRAM, print_table, processor, timed, write_images

HERE = Path(__file__).resolve().parent
FAILED = "failed"
#: Images and epochs.
SIZES = {
    "cpu": {"snapshot": (1500, 4), "fusion": (150, 3), "finetune": (600, 3)},
    "cuda": {"snapshot": (3000, 10), "fusion": (3000, 10), "finetune": (3000, 20)},
}


class Time(NamedTuple):
    seconds: float
    finished: bool = True  #: If not, the work would have taken longer.

    def text(self, form: str, unit: float = 1) -> str:
        return ("" if self.finished else "over ") + form.format(self.seconds / unit)


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("studies", nargs="*", metavar="STUDY", help="snapshot, fusion or finetune; default: all")
    add("--device", choices=SIZES, default="cpu")
    add("--images", type=int, help="how many to generate; default: by study and device")
    add("--epochs", type=int, help="default: by study and device")
    add("--data", type=Path, help="three class folders of PNG files, in place of generated images")
    add(
        "--baseline",
        metavar="LIST",
        help="settings to try, such as 1,2c,2ck: processes, c to compile, k to keep features",
    )
    add(
        "--cutoff",
        type=float,
        metavar="RATIO",
        help="give a setting up once it has taken this many times our time",
    )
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
    suffixes = (
        ["", "c", "k", "ck"] if study != "finetune" else ["", "c"] if options.device == "cuda" else [""]
    )
    return [f"{count}{suffix}" for count in sorted({1, many}, reverse=True) for suffix in suffixes]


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

    def note(self, setting: str, *cells: str) -> None:
        self.rows.append([self.title, setting, *cells])
        print("  ".join(self.rows[-1]), file=sys.stderr, flush=True)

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
        setting = "consilium" if share else "consilium, no sharing"
        self.note(setting, f"{measured.seconds:.1f}", f"{measured.peak_mib:.0f}", f"{accuracy:.3f}")
        return measured.seconds

    def baseline(self, setting: str, limit: float) -> Time | None:
        """None if it fails, so that one setting's crash does not cost the others' figures."""
        flags = ["--procs", setting.rstrip("ck")]
        flags += [flag for flag in ("--compile", "--keep") if flag[2] in setting]
        words = [self.study, self.images, "--epochs", self.epochs, "--device", self.options.device]
        name = "PyTorch " + " ".join(flags)
        try:
            measured = timed(sys.executable, HERE / "baseline.py", *words, *flags, "--limit", limit)
        except RuntimeError as error:
            print(error, file=sys.stderr)
            self.note(name, FAILED, "", "")
            return None
        result = json.loads(measured.output.splitlines()[-1])
        time = Time(result["seconds"], result["finished"])
        self.note(name, time.text("{:.1f}"), f"{measured.peak_mib:.0f}", f"{result['accuracy']:.3f}")
        return time

    def fastest_baseline(self, limit: float, keeps: bool) -> Time | None:
        """A setting is given up once it is slower than one that has finished."""
        times = []
        for setting in baseline_settings(self.options, self.study):
            if keeps != ("k" in setting) or (keeps and self.study == "finetune"):
                continue
            if time := self.baseline(setting, limit):
                times.append(time)
                limit = min(limit, time.seconds) if time.finished else limit
        return min(times, default=None)

    def ratios(self) -> list[str]:
        """The whole ratio, the parts that sharing and the step give, and the ratio to kept features."""
        options = self.options
        ours = self.product(share=True) if options.only != "baseline" else None
        unshared = self.product(share=False) if ours and options.unshared else None
        limit = ours * options.cutoff if ours and options.cutoff else math.inf
        theirs, kept = (
            self.fastest_baseline(limit, keeps) if options.only != "product" else None
            for keeps in (False, True)
        )
        pairs = (theirs, ours), (unshared and Time(unshared), ours), (theirs, unshared), (kept, ours)
        return [self.title, *(slow.text("{:.2f}x", fast) if slow and fast else "" for slow, fast in pairs)]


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
    print_table(["Study", "Ratio", "From sharing", "From the step", "To kept features"], ratios)
    if any(FAILED in row for row in runs):
        sys.exit("a setting of the baseline failed, so the fastest one may be missing")


if __name__ == "__main__":
    main()
