"""Times a frozen pass and a training step of backbones beside their peers, in images a second.

The peers are eager PyTorch, compiled PyTorch and, for the frozen pass on a CPU, OpenVINO
(`pip install openvino`). Each has bf16 where the hardware does, and its warm-up and compilation are not
timed. PyTorch is tuned as in baseline.py: channels-last, fused Adam, and an allocator that keeps freed
memory. On a CPU all get one thread, as one worker of several does.
"""

import argparse
import importlib
import importlib.util
import json
import os
import sys
import time
from collections.abc import Callable

import timm
import torch
from baseline import ALLOCATOR, has_bf16
from measure import PROGRAM, print_table, processor, timed

NAMES = ["vit_small_patch14_dinov2", "convnext_tiny", "efficientnet_b0", "resnet50"]
PEERS = ["eager", "compiled", "openvino"]

Work = Callable[[], object]


def images_per_second(work: Work, options: argparse.Namespace) -> float:
    def finish() -> None:
        if options.device == "cuda":
            torch.cuda.synchronize()

    work()
    finish()
    start, rounds = time.perf_counter(), 0
    while time.perf_counter() - start < options.seconds:
        work()
        rounds += 1
    finish()
    return float(rounds * options.batch / (time.perf_counter() - start))


def timms(name: str, options: argparse.Namespace) -> tuple[torch.nn.Module, torch.Tensor]:
    """A backbone with a classifier, and a batch for it."""
    size = {"img_size": options.size} if name.startswith("vit") else {}
    net = timm.create_model(name, num_classes=0, **size)
    if hasattr(net, "pre_logits"):  # VGG's dense layers are no part of the backbone.
        net.pre_logits = torch.nn.Identity()
    whole = torch.nn.Sequential(net, torch.nn.Linear(net.num_features, 3))
    whole.to(options.device, memory_format=torch.channels_last)
    images = torch.randn(options.batch, 3, *options.size)
    return whole, images.to(options.device, memory_format=torch.channels_last)


def openvino_pass(net: torch.nn.Module, images: torch.Tensor) -> Work:
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # So that it reports to nobody.
    openvino = importlib.import_module("openvino")
    images = images.contiguous()
    model = openvino.convert_model(net, example_input=images[:1], input=list(images.shape))
    settings = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "bf16" if has_bf16("cpu") else "f32"}
    request = openvino.compile_model(model, "CPU", settings).create_infer_request()
    return lambda: request.infer([images.numpy()], share_inputs=True)


def frozen_pass(name: str, peer: str, options: argparse.Namespace) -> Work:
    net, images = timms(name, options)
    if peer == "openvino":
        return openvino_pass(net.eval(), images)
    if has_bf16(options.device):
        net, images = net.bfloat16(), images.bfloat16()
    forward = torch.no_grad()(torch.compile(net.eval()) if peer == "compiled" else net.eval())
    return lambda: forward(images)


def training_step(name: str, peer: str, options: argparse.Namespace) -> Work:
    net, images = timms(name, options)
    forward = torch.compile(net) if peer == "compiled" else net
    labels = torch.randint(3, (options.batch,), device=options.device)
    adam = torch.optim.Adam(net.parameters(), lr=1e-4, fused=True)

    def step() -> None:
        adam.zero_grad()
        with torch.autocast(options.device, torch.bfloat16, enabled=has_bf16(options.device)):
            loss = torch.nn.functional.cross_entropy(forward(images), labels)
        loss.backward()
        adam.step()

    return step


def product(name: str, kind: str, precision: str, options: argparse.Namespace) -> float:
    settings = {"do": "time", "backbone": name, "size": options.size, "batch": options.batch}
    settings |= {"precision": precision, "device": options.device, "seconds": options.seconds}
    settings |= {other: other == kind for other in ("frozen", "train")}
    return float(json.loads(timed(PROGRAM.with_name("engine_probe"), json.dumps(settings)).output)[kind])


def compare(name: str, kind: str, peers: list[str], options: argparse.Namespace) -> dict[str, float]:
    """Each side's best rate over rounds in which they take turns."""
    torch._dynamo.reset()
    torch._inductor.config.freezing = kind == "frozen"
    works = {
        peer: (frozen_pass if kind == "frozen" else training_step)(name, peer, options) for peer in peers
    }
    for work in works.values():
        work()
    precisions = {"ours": "auto"}
    if kind == "frozen" and options.device == "cpu" and has_bf16("cpu"):
        precisions["ours in bf16"] = "bf16"
    rounds = [
        {side: product(name, kind, precision, options) for side, precision in precisions.items()}
        | {peer: images_per_second(work, options) for peer, work in works.items()}
        for _ in range(options.rounds)
    ]
    return {side: max(rates[side] for rates in rounds) for side in rounds[0]}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backbones", nargs="*", default=NAMES)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--size", type=int, nargs=2, default=[224, 224], metavar=("HEIGHT", "WIDTH"))
    parser.add_argument("--batch", type=int, default=8, help="our frozen pass chooses its own")
    parser.add_argument("--seconds", type=float, default=2.0, help="the least for each timing")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--frozen", nargs="*", choices=PEERS, help="its peers (default: all); none skips it")
    parser.add_argument("--train", nargs="*", choices=PEERS[:2], default=PEERS[:2], help="likewise")
    options = parser.parse_args()
    if options.frozen is None:
        options.frozen = PEERS if options.device == "cpu" else PEERS[:2]
    if "openvino" in options.frozen and importlib.util.find_spec("openvino") is None:
        parser.error(
            "OpenVINO is missing: pip install openvino, or leave it out with --frozen eager compiled"
        )
    return options


def main() -> None:
    if not ALLOCATOR.items() <= os.environ.items():
        os.execve(sys.executable, [sys.executable, *sys.argv], {**os.environ, **ALLOCATOR})
    options = parse_options()
    torch.set_num_threads(1)
    torch.backends.cudnn.benchmark = True
    print(processor())
    for kind, peers in (("frozen", options.frozen), ("train", options.train)):
        if not peers:
            continue
        rows = []
        for name in options.backbones:
            rates = compare(name, kind, peers, options)
            ratio = rates["ours"] / max(rates[peer] for peer in peers)
            rows.append([name, *(f"{rate:.1f}" for rate in rates.values()), f"{ratio:.2f}x"])
            print(kind, *rows[-1], file=sys.stderr, flush=True)
        print()
        print_table([kind, *rates, "over the fastest peer"], rows)


if __name__ == "__main__":
    main()
