"""Times a training step and a frozen pass of every backbone, beside tuned PyTorch, in images a second.

PyTorch is tuned as in baseline.py: bf16 where the hardware has it, channels-last, fused Adam, and an
allocator that keeps freed memory. On a CPU both sides get one thread, as one worker of several does.
"""

import argparse
import json
import os
import sys
import time
from collections.abc import Callable

import timm
import torch
from baseline import ALLOCATOR, has_bf16
from measure import PROGRAM, print_table, processor, timed

NAMES = [
    "resnet18",
    "resnet34",
    "resnet50",
    "resnet101",
    "vgg16",
    "vgg19",
    "densenet121",
    "densenet169",
    "densenet201",
    "legacy_xception",
    "inception_resnet_v2",
    "nasnetalarge",
]
#: Height, width and batch.
SHAPES = {"cpu": [(112, 144, 12), (192, 192, 6)], "cuda": [(112, 144, 48), (256, 256, 24)]}


def images_per_second(work: Callable[[], object], images: int, options: argparse.Namespace) -> float:
    def finish() -> None:
        if options.device == "cuda":
            torch.cuda.synchronize()

    for _ in range(2):
        work()
    finish()
    start, rounds = time.perf_counter(), 0
    while time.perf_counter() - start < options.seconds:
        work()
        rounds += 1
    finish()
    return rounds * images / (time.perf_counter() - start)


def pytorch(name: str, shape: tuple[int, int, int], options: argparse.Namespace) -> dict[str, float]:
    height, width, batch = shape
    net = timm.create_model(name, num_classes=0)
    if hasattr(net, "pre_logits"):  # VGG's dense layers are no part of the backbone.
        net.pre_logits = torch.nn.Identity()
    net = torch.nn.Sequential(net, torch.nn.Linear(net.num_features, 3))
    net.to(options.device, memory_format=torch.channels_last)
    images = torch.randn(batch, 3, height, width).to(options.device, memory_format=torch.channels_last)
    labels = torch.randint(3, (batch,), device=options.device)
    adam = torch.optim.Adam(net.parameters(), lr=1e-4, fused=True)
    precision = torch.autocast(options.device, torch.bfloat16, enabled=has_bf16(options.device))

    def step() -> None:
        adam.zero_grad()
        with precision:
            loss = torch.nn.functional.cross_entropy(net(images), labels)
        loss.backward()
        adam.step()

    train = images_per_second(step, batch, options)
    torch._inductor.config.freezing = True
    frozen = torch.compile(net.eval()) if options.compile else net.eval()
    with torch.no_grad(), precision:
        return {"train": train, "frozen": images_per_second(lambda: frozen(images), batch, options)}


def product(name: str, shape: tuple[int, int, int], options: argparse.Namespace) -> dict[str, float]:
    settings = {"do": "time", "backbone": name, "size": shape[:2], "batch": shape[2], "precision": "auto"}
    settings |= {"device": options.device, "seconds": options.seconds}
    rates: dict[str, float] = json.loads(
        timed(PROGRAM.with_name("engine_probe"), json.dumps(settings)).output
    )
    return rates


def main() -> None:
    if not ALLOCATOR.items() <= os.environ.items():
        os.execve(sys.executable, [sys.executable, *sys.argv], {**os.environ, **ALLOCATOR})
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backbones", nargs="*", default=NAMES)
    parser.add_argument("--device", choices=SHAPES, default="cpu")
    parser.add_argument("--seconds", type=float, default=1.0, help="the least for each timing")
    parser.add_argument("--compile", action="store_true", help="compile PyTorch's frozen pass")
    options = parser.parse_args()
    torch.set_num_threads(1)
    torch.backends.cudnn.benchmark = True
    rows = []
    for name in options.backbones:
        for shape in SHAPES[options.device]:
            ours, theirs = product(name, shape, options), pytorch(name, shape, options)
            cells = [name, "{}×{}, {}".format(*shape)]
            for kind in ("train", "frozen"):
                cells += [f"{ours[kind]:.1f}", f"{theirs[kind]:.1f}", f"{ours[kind] / theirs[kind]:.2f}x"]
            rows.append(cells)
            print("  ".join(cells), file=sys.stderr, flush=True)
    print(processor(), end="\n\n")
    print_table(
        ["Backbone", "Size, batch", "Training", "PyTorch", "Ratio", "Frozen", "PyTorch", "Ratio"], rows
    )


if __name__ == "__main__":
    main()
