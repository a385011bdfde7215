"""Classifies a folder of images with a bundle's ResNet-18s, as a PyTorch script with a DataLoader would."""

import argparse
import csv
import json
import os
import time
from pathlib import Path

import timm
import torch
from baseline import has_bf16
from PIL import Image
from safetensors.torch import load_file
from torchvision import transforms


class Files(torch.utils.data.Dataset):
    def __init__(self, files: list[Path], part: dict) -> None:
        self.files = files
        self.resize = transforms.Resize((part["height"], part["width"]))
        scale = part["normalisation"][0]
        self.normalise = transforms.Normalize(scale["mean"], scale["deviation"])

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: int) -> torch.Tensor:
        grey = transforms.functional.to_tensor(self.resize(Image.open(self.files[index]).convert("L")))
        return self.normalise(grey.expand(3, -1, -1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle", type=Path)
    parser.add_argument("images", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--device", default="cpu")
    parser.add_argument(
        "--tuned", action="store_true", help="channels-last, and bf16 where the hardware has it"
    )
    options = parser.parse_args()

    start = time.perf_counter()
    bundle = json.loads((options.bundle / "bundle.json").read_text())
    layout = torch.channels_last if options.tuned else torch.contiguous_format
    networks = []
    for part in bundle["parts"]:
        network = timm.create_model("resnet18", num_classes=len(bundle["classes"]))
        network.load_state_dict(load_file(options.bundle / part["file"]))
        networks.append(network.to(options.device, memory_format=layout).eval())

    files = sorted(options.images.rglob("*.png"))
    workers = min(8, len(os.sched_getaffinity(0)))
    rows = []
    bf16 = options.tuned and has_bf16(options.device)
    with torch.no_grad(), torch.autocast(options.device, torch.bfloat16, enabled=bf16):
        for batch in torch.utils.data.DataLoader(Files(files, bundle["parts"][0]), 32, num_workers=workers):
            batch = batch.to(options.device, memory_format=layout)
            rows += torch.stack([network(batch).float().softmax(1) for network in networks]).mean(0).tolist()

    with options.output.open("w", newline="") as output:
        table = csv.writer(output)
        table.writerow(["id", *(f"p_{name}" for name in bundle["classes"])])
        table.writerows(
            [file.relative_to(options.images), *row] for file, row in zip(files, rows, strict=True)
        )
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main()
