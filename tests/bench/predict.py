"""Times `consilium predict` beside a PyTorch script with a DataLoader, on the same weights and images.

Both are timed from start to exit. The script's seconds without its imports stand in brackets.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from baseline import ALLOCATOR
from measure import PROGRAM, print_table, processor, timed, write_images

HERE = Path(__file__).resolve().parent
#: ResNet-18 at 224 x 224: the words for `run`, and for `export`.
CASES = {
    "one network": ([], ["--fold", "0"]),
    "five folds, all layers trained": ([], []),
    "five folds, last block trained": (["--set", 'train.freeze="layer4.0"'], []),
}


def make_bundle(case: str, folder: Path, device: str) -> Path:
    training, exporting = CASES[case]
    run = folder / ("frozen" if training else "trained")
    words = ["--data", folder / "training", "-o", run, "--no-report", "--device", device, *training]
    timed(PROGRAM, "run", HERE / "studies" / "finetune.toml", *words, "--set", "train.epochs=1")
    timed(PROGRAM, "export", run, "-o", folder / "bundle", *exporting)
    return folder / "bundle"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=1002)
    parser.add_argument("--data", type=Path, help="a folder of PNG files, in place of generated images")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--cases", type=int, nargs="+", default=range(len(CASES)), help="by number, from 0")
    options = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory(prefix="consilium-bench-") as name:
        folder, device = Path(name), ["--device", options.device]
        write_images(folder / "training", 45, seed=1)
        images = options.data or write_images(folder / "new", options.images)
        for case in (list(CASES)[number] for number in options.cases):
            bundle = make_bundle(case, folder, options.device)
            ours = timed(PROGRAM, "predict", bundle, images, "-o", folder / "ours.csv", *device).seconds
            rows.append([case, f"{ours:.1f}"])
            script = [
                sys.executable,
                HERE / "predict_baseline.py",
                bundle,
                images,
                folder / "theirs.csv",
                *device,
            ]
            allocator = [f"{name}={value}" for name, value in ALLOCATOR.items()]
            for theirs in timed(*script), timed("env", *allocator, *script, "--tuned"):
                rows[-1] += [
                    f"{theirs.seconds:.1f} ({float(theirs.output):.1f})",
                    f"{theirs.seconds / ours:.2f}x",
                ]
        print(f"{processor()}; {sum(1 for _ in images.rglob('*.png'))} images; seconds\n")
    print_table(["Model", "consilium", "Plain script", "Ratio", "Tuned script", "Ratio"], rows)


if __name__ == "__main__":
    main()
