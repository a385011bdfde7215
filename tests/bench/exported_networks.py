"""Times a training step and a frozen pass of networks from .pt2 files, in images a second, beside eager
PyTorch on the modules that they were exported from.

PyTorch is tuned as in baseline.py: bf16 where the hardware has it, channels-last, fused Adam, and an
allocator that keeps freed memory. Its frozen pass has bf16 weights. Both sides get one thread, and no int8.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import torch
from baseline import ALLOCATOR, has_bf16
from measure import PROGRAM, print_table, processor, timed

# isort: split
from exported import FAMILIES, Family

BATCH = 16


def rate(work: Callable[[], object], seconds: float) -> float:
    work()
    work()
    start, rounds = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < seconds:
        work()
        rounds += 1
    return rounds * BATCH / elapsed


def eager(family: Family, seconds: float) -> dict[str, float]:
    half = has_bf16("cpu")
    backbone = family.module().eval()
    images = torch.randn(BATCH, 3, family.side, family.side).to(memory_format=torch.channels_last)
    net = torch.nn.Sequential(backbone, torch.nn.Linear(backbone(images[:1]).shape[1], 3)).train()
    net.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    labels, adam = torch.randint(3, (BATCH,)), torch.optim.Adam(net.parameters(), lr=1e-4, fused=True)

    def step() -> None:
        adam.zero_grad()
        with torch.autocast("cpu", torch.bfloat16, enabled=half):
            loss = torch.nn.functional.cross_entropy(net(images), labels)
        loss.backward()  # type: ignore[no-untyped-call]
        adam.step()

    train = rate(step, seconds)
    number = torch.bfloat16 if half else torch.float32
    backbone, images = backbone.eval().to(number), images.to(number)
    with torch.no_grad():
        return {"train": train, "frozen": rate(lambda: backbone(images), seconds)}


def product(family: Family, folder: Path, seconds: float) -> dict[str, float]:
    settings = {"do": "time", "backbone": str(family.file(folder)), "size": [family.side] * 2, "batch": BATCH}
    settings |= {"precision": "bf16" if has_bf16("cpu") else "fp32", "seconds": seconds}
    rates: dict[str, float] = json.loads(
        timed(PROGRAM.with_name("engine_probe"), json.dumps(settings)).output
    )
    return rates


def main() -> None:
    if not ALLOCATOR.items() <= os.environ.items():
        os.execve(sys.executable, [sys.executable, *sys.argv], {**os.environ, **ALLOCATOR})
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[family.name for family in FAMILIES])
    parser.add_argument("--exports", type=Path, help="a folder that keeps the .pt2 files")
    parser.add_argument("--seconds", type=float, default=1.0, help="the least for each timing")
    options = parser.parse_args()
    torch.set_num_threads(1)
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for family in (family for family in FAMILIES if family.name in options.names):
            ours = product(family, options.exports or Path(folder), options.seconds)
            theirs = eager(family, options.seconds)
            cells = [f"{ours[kind]:.0f} ({ours[kind] / theirs[kind]:.2f}×)" for kind in ("train", "frozen")]
            rows.append([family.name, f"{family.side}²", *cells])
            print("  ".join(rows[-1]), file=sys.stderr, flush=True)
    print(processor(), end="\n\n")
    print_table(["Network", "Size", "Training", "Frozen"], rows)


if __name__ == "__main__":
    main()
