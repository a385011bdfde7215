"""What a careful PyTorch user would write for the studies in studies/, one (member, fold) after another.

Pixels are decoded once and stay on the device, where whole batches are augmented. Networks are
channels-last, run in bf16 where the hardware has it, and train with fused Adam. Frozen layers keep no
gradients. The printed seconds leave out imports, decoding, warm-up and compilation. Weights are random.

With --keep it is what an expert would write: each frozen backbone sees each image once an epoch, and all
folds and members train on those features.
"""

import argparse
import itertools
import json
import math
import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from PIL import Image
from sklearn.model_selection import StratifiedKFold, train_test_split
from torch import Tensor, nn
from torch._inductor import config as inductor
from torch.nn import functional

CLASSES = 3
MAX_TURN = math.radians(15)
MAX_SHIFT = 0.1
#: Keeps freed tensors in the process, which makes glibc's allocator much faster for training.
ALLOCATOR = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": "8000000000", "MALLOC_TOP_PAD_": "268435456"}

Fold = tuple[np.ndarray, ...]  # Training, validation and test rows.


@dataclass(frozen=True)
class Study:
    size: tuple[int, int]
    batch: int
    members: Sequence[str]  # timm's names, joined by "+".

    @property
    def scoring_batch(self) -> int:
        return max(self.batch, 32)


STUDIES = {
    "snapshot": Study((75, 100), 10, ["resnet50"]),
    "fusion": Study(
        (224, 224),
        64,
        ["legacy_xception", "vgg16", "vgg19", "legacy_xception+vgg16", "legacy_xception+vgg16+vgg19"],
    ),
    "finetune": Study((224, 224), 32, ["resnet18"]),
}


class JoinedMaps(nn.Module):
    def __init__(self, member: str) -> None:
        super().__init__()
        self.backbones = nn.ModuleList(timm.create_model(name, num_classes=0) for name in member.split("+"))
        self.values = 7 * 7 * sum(backbone.num_features for backbone in self.backbones)

    def forward(self, images: Tensor) -> Tensor:
        return torch.cat([backbone.forward_features(images) for backbone in self.backbones], dim=1)


def frozen_and_trained(study: str, member: str) -> tuple[nn.Module | None, nn.Module]:
    if study == "fusion":
        maps = JoinedMaps(member)
        dense = nn.Linear(maps.values, 128), nn.ReLU(), nn.Linear(128, 64), nn.ReLU(), nn.Linear(64, CLASSES)
        return maps, nn.Sequential(nn.Flatten(), *dense)
    net = timm.create_model(member, num_classes=CLASSES)
    if study == "finetune":
        return None, net
    stem = net.conv1, net.bn1, net.act1, net.maxpool
    head = nn.Dropout(0.5), nn.Linear(2048, 128), nn.ReLU(), nn.Dropout(0.5), nn.Linear(128, CLASSES)
    return (
        nn.Sequential(*stem, net.layer1, net.layer2, net.layer3, net.layer4[0]),
        nn.Sequential(*net.layer4[1:], net.global_pool, *head),
    )


def augmented(images: Tensor) -> Tensor:
    count, _, height, width = images.shape
    turn, across, down, side = torch.empty(4, count, device=images.device).uniform_(-1, 1)
    turn, side = turn * MAX_TURN, side.sign()
    cos, sin = turn.cos(), turn.sin()
    first = cos * side, sin * (-height / width), across * (2 * MAX_SHIFT)
    second = sin * side * (width / height), cos, down * (2 * MAX_SHIFT)
    matrices = torch.stack(first + second, dim=1).view(count, 2, 3)
    grid = functional.affine_grid(matrices, images.shape, align_corners=False)
    return functional.grid_sample(images, grid, align_corners=False)


class Images:
    def __init__(self, folder: Path, size: tuple[int, int], device: str) -> None:
        files = sorted(folder.glob("*/*.png"))
        grey = [Image.open(file).convert("L").resize(size[::-1], Image.Resampling.BILINEAR) for file in files]
        self.classes = np.unique([file.parent.name for file in files], return_inverse=True)[1]
        self.pixels = torch.from_numpy(np.array(grey)).unsqueeze(1).to(device)
        self.labels = torch.from_numpy(self.classes).to(device)

    def folds(self) -> Iterator[Fold]:
        for rest, test in StratifiedKFold(5, shuffle=True, random_state=0).split(self.classes, self.classes):
            yield *train_test_split(rest, test_size=0.1, stratify=self.classes[rest], random_state=0), test

    def batches(self, rows: np.ndarray, batch: int, augment: bool) -> Iterator[tuple[Tensor, Tensor]]:
        for chosen in torch.as_tensor(rows, device=self.pixels.device).split(batch):
            grey = self.pixels[chosen] / 255
            grey = (augmented(grey) if augment else grey).sub_(0.45).div_(0.225)
            yield (
                grey.expand(-1, 3, -1, -1).contiguous(memory_format=torch.channels_last),
                self.labels[chosen],
            )


def autocast(options: argparse.Namespace) -> torch.autocast:
    return torch.autocast(options.device, torch.bfloat16, enabled=options.bf16)


class Frozen:
    def __init__(self, options: argparse.Namespace, layers: nn.Module) -> None:
        self.layers: Any = layers.to(options.device, memory_format=torch.channels_last).eval()
        self.layers.requires_grad_(False)
        if options.compile:
            self.layers = torch.compile(layers, mode="reduce-overhead" if options.device == "cuda" else None)

    def __call__(self, batch: Tensor) -> Tensor:
        """Freezing turns weights into constants, so a trained part would score with those of its warm-up."""
        inductor.freezing = True
        with torch.no_grad():
            features = self.layers(batch)
        inductor.freezing = False
        return features


def room_for_features(options: argparse.Namespace) -> dict[str, Tensor]:
    """For each backbone: the plain images, then each epoch's draws, channels last. Processes share them."""
    study, count = STUDIES[options.study], len(list(options.images.glob("*/*.png")))
    room = {}
    for name in {name for member in study.members for name in member.split("+")}:
        with torch.device("meta"):
            layers: Any = frozen_and_trained(options.study, name)[0]
            shape = layers.eval()(torch.empty(1, 3, *study.size)).permute(0, 2, 3, 1).shape[1:]
        kind = torch.bfloat16 if options.bf16 else torch.float32
        room[name] = torch.zeros(options.epochs + 1, count, *shape, dtype=kind, device=options.device)
    return {name: values.share_memory_() for name, values in sorted(room.items())}


class Extractor:
    """Fills one process's share of a backbone's kept features."""

    def __init__(
        self, options: argparse.Namespace, name: str, images: Images, kept: Tensor, rank: int
    ) -> None:
        self.options, self.images, self.kept = options, images, kept
        torch.manual_seed(0)
        layers: Any = frozen_and_trained(options.study, name)[0]
        torch.manual_seed(rank)
        self.frozen = Frozen(options, layers)
        rows = np.array_split(np.arange(kept.shape[1]), options.procs)[rank]
        # Batches that fill a GPU or stay in a CPU's cache, all of one size.
        most = 256 if options.device == "cuda" else 15 if images.pixels.shape[2] > 128 else 32
        self.batch = math.ceil(len(rows) / math.ceil(len(rows) / most))
        self.rows = np.resize(rows, math.ceil(len(rows) / self.batch) * self.batch)
        for _ in range(3):
            self.fill(1, self.rows[: self.batch])

    def fill(self, draw: int, rows: np.ndarray) -> None:
        batches = self.images.batches(rows, self.batch, augment=draw > 0)
        for chosen, (batch, _) in zip(torch.as_tensor(rows).split(self.batch), batches, strict=True):
            with autocast(self.options):
                self.kept[draw, chosen] = self.frozen(batch).permute(0, 2, 3, 1).to(self.kept.dtype)

    def run(self) -> None:
        for draw in range(len(self.kept)):
            self.fill(draw, self.rows)


class KeptFeatures:
    """Stands in for the images of one member."""

    def __init__(self, options: argparse.Namespace, kept: Sequence[Tensor], labels: Tensor) -> None:
        self.kept, self.labels, self.is_flattened = kept, labels, options.study == "fusion"
        self.epochs = itertools.cycle(range(1, options.epochs + 1))

    def batches(self, rows: np.ndarray, batch: int, augment: bool) -> Iterator[tuple[Tensor, Tensor]]:
        draw = next(self.epochs) if augment else 0
        for chosen in torch.as_tensor(rows, device=self.labels.device).split(batch):
            parts = [values[draw].index_select(0, chosen) for values in self.kept]
            features = torch.cat(parts, dim=3) if len(parts) > 1 else parts[0]
            yield features if self.is_flattened else features.permute(0, 3, 1, 2), self.labels[chosen]


class Learner:
    """One member's network, which every fold trains afresh."""

    def __init__(self, options: argparse.Namespace, member: str, images: Images | KeptFeatures) -> None:
        self.options, self.study, self.images = options, STUDIES[options.study], images
        frozen, trained = frozen_and_trained(options.study, member)
        self.trained = trained.to(options.device, memory_format=torch.channels_last)
        self.first_state = {name: value.clone() for name, value in trained.state_dict().items()}
        self.front = nn.Identity() if frozen is None or options.keep else Frozen(options, frozen)
        # Compiled training is no faster on a CPU.
        compiles = options.compile and options.device == "cuda"
        self.back: Any = torch.compile(self.trained, mode="reduce-overhead") if compiles else self.trained

    def logits(self, batch: Tensor) -> Tensor:
        if self.options.compile and self.options.device == "cuda":
            # Otherwise the trained part's CUDA graph counts as a new step, and overwrites the features.
            torch.compiler.cudagraph_mark_step_begin()
        with autocast(self.options):
            return self.back(self.front(batch))

    def score(self, rows: np.ndarray) -> float:
        self.trained.eval()
        with torch.no_grad():
            batches = self.images.batches(rows, self.study.scoring_batch, augment=False)
            right = sum((self.logits(batch).argmax(1) == labels).sum() for batch, labels in batches)
        return float(right) / len(rows)

    def fit(self, fold: Fold, epochs: int, deadline: float = math.inf) -> float:
        """The test accuracy, or NaN if the deadline passes first."""
        training, validation, test = fold
        self.trained.load_state_dict(self.first_state)
        adam = torch.optim.Adam(self.trained.parameters(), lr=1e-3, fused=True)
        for _ in range(epochs):
            if time.perf_counter() > deadline:
                return math.nan
            self.trained.train()
            order = np.random.permutation(training)
            for batch, labels in self.images.batches(order, self.study.batch, augment=True):
                adam.zero_grad()
                functional.cross_entropy(self.logits(batch), labels).backward()
                adam.step()
            self.score(validation)
        return self.score(test)

    def warm_up(self, folds: Sequence[Fold]) -> None:
        """Meets every batch size of these folds: a whole batch and the remainder."""
        sizes = self.study.batch, self.study.scoring_batch, self.study.scoring_batch
        for fold in {tuple(map(len, fold)): fold for fold in folds}.values():
            short = tuple(rows[: size + len(rows) % size] for rows, size in zip(fold, sizes, strict=True))
            for _ in range(3 if self.options.device == "cuda" else 1):
                self.fit(short, epochs=1)


def process(
    rank: int, options: argparse.Namespace, kept: dict[str, Tensor], ready: Any, results: Any
) -> None:
    torch.set_num_threads(max(1, len(os.sched_getaffinity(0)) // options.procs))
    torch.backends.cudnn.benchmark = True
    torch._dynamo.config.recompile_limit = 64
    study = STUDIES[options.study]
    images = Images(options.images, study.size, options.device)
    fits = [(member, fold) for member in study.members for fold in images.folds()][rank :: options.procs]
    extractors = [Extractor(options, name, images, values, rank) for name, values in kept.items()]
    learners = {}
    for member in dict(fits):
        own = [kept[name] for name in member.split("+") if name in kept]
        learners[member] = Learner(
            options, member, KeptFeatures(options, own, images.labels) if own else images
        )
        learners[member].warm_up([fold for name, fold in fits if name == member])
    ready.wait()
    start = time.perf_counter()
    for extractor in extractors:
        extractor.run()
    if options.device == "cuda":
        torch.cuda.synchronize()
    ready.wait()
    accuracies = [learners[member].fit(fold, options.epochs, start + options.limit) for member, fold in fits]
    results.put((time.perf_counter() - start, accuracies))


def has_bf16(device: str) -> bool:
    flags = Path("/proc/cpuinfo").read_text()
    return device == "cuda" or "avx512_bf16" in flags or "amx_bf16" in flags


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=STUDIES)
    parser.add_argument("images", type=Path, help="three class folders of PNG files")
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--procs", type=int, default=1, help="processes that share the device")
    parser.add_argument("--limit", type=float, default=math.inf, help="give up after so many timed seconds")
    parser.add_argument("--compile", action="store_true")
    parser.add_argument("--keep", action="store_true", help="compute frozen features once for all fits")
    parser.add_argument("--device", choices=["cpu", "cuda"])
    options = parser.parse_args()
    options.device = options.device or ("cuda" if torch.cuda.is_available() else "cpu")
    options.bf16 = has_bf16(options.device)

    os.environ.update(ALLOCATOR)
    spawn = torch.multiprocessing.get_context("spawn")
    results = spawn.SimpleQueue()
    kept = room_for_features(options) if options.keep else {}
    torch.multiprocessing.spawn(
        process, (options, kept, spawn.Barrier(options.procs), results), options.procs
    )
    parts = [results.get() for _ in range(options.procs)]
    accuracy = float(np.mean([value for _, values in parts for value in values]))
    seconds = max(seconds for seconds, _ in parts)
    print(json.dumps({"seconds": seconds, "accuracy": accuracy, "finished": not math.isnan(accuracy)}))


if __name__ == "__main__":
    main()
