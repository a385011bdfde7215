"""Scores linear probes on frozen features in int8 beside the same in bf16, with published weights.

A data set is a folder of class folders, scored by accuracy or, with two classes, AU-ROC. Or it has NIH's
labels.csv and images/, and is scored by mean AU-ROC over the findings with 30 cases, in folds by patient.
Some held-out images also go through timm in fp32, as they would through an export.
"""

import argparse
import json
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import timm
import torch
from measure import PROGRAM, print_table, timed
from PIL import Image
from safetensors.torch import load_file, save_file
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

WEIGHTS = ["vit_small_patch14_dinov2.lvd142m", "convnext_tiny.fb_in22k_ft_in1k", "resnet50.a1_in1k"]

Array = np.ndarray[Any, Any]


@dataclass
class Data:
    grey: torch.Tensor  #: [images, height, width, 1]
    truth: Array  #: A class, or a column for each finding.
    groups: Array


def read(folder: Path, count: int, side: int) -> Data:
    if (folder / "labels.csv").exists():
        table = pd.read_csv(folder / "labels.csv").sample(frac=1, random_state=0)[:count]
        files = [folder / "images" / name for name in table["Image Index"]]
        findings = table["Finding Labels"].str.get_dummies().drop(columns="No Finding")
        truth, groups = findings.loc[:, findings.sum() >= 30].to_numpy(), table["Patient ID"].to_numpy()
    else:
        every = sorted(path for path in folder.glob("*/**/*.*") if path.parent.name != "masks")
        files = [every[i] for i in np.random.default_rng(0).permutation(len(every))[:count]]
        truth = np.unique([path.relative_to(folder).parts[0] for path in files], return_inverse=True)[1]
        groups = np.arange(len(files))
    pixels = [Image.open(path).convert("L").resize((side, side), Image.Resampling.BILINEAR) for path in files]
    return Data(torch.from_numpy(np.array(pixels)).unsqueeze(3) / 255, truth, groups)


def ours(name: str, net: torch.nn.Module, grey: torch.Tensor, precision: str) -> Array:
    with tempfile.TemporaryDirectory() as folder:
        files = {key: f"{folder}/{key}.safetensors" for key in ("weights", "in", "out")}
        save_file(net.state_dict(), files["weights"])
        save_file({"grey": grey}, files["in"])
        settings = {"do": "frozen", "backbone": name.partition(".")[0], "precision": precision}
        timed(PROGRAM.with_name("engine_probe"), json.dumps(settings | files))
        return np.asarray(load_file(files["out"])["features"].flatten(1))


def exact(net: Any, grey: torch.Tensor) -> Array:
    mean, deviation = (torch.tensor(net.pretrained_cfg[key]).view(3, 1, 1) for key in ("mean", "std"))
    with torch.no_grad():
        parts = [net((part.permute(0, 3, 1, 2) - mean) / deviation) for part in grey.split(8)]
    return np.asarray(torch.cat(parts))


def held_out(data: Data, features: Array, others: Array) -> tuple[Array, Array]:
    """Cross-validated probabilities from `features`, and those that the same probes give for `others`,
    which stand for the first images."""
    probe: Any = LogisticRegression(C=0.1 if data.truth.ndim == 1 else 0.003, max_iter=1000)
    probe = make_pipeline(StandardScaler(), probe if data.truth.ndim == 1 else OneVsRestClassifier(probe))
    width = data.truth.max() + 1 if data.truth.ndim == 1 else data.truth.shape[1]
    own, theirs = np.zeros((len(features), width)), np.zeros((len(others), width))
    for train, test in GroupKFold(5).split(features, groups=data.groups):
        own[test] = probe.fit(features[train], data.truth[train]).predict_proba(features[test])
        theirs[test[test < len(others)]] = probe.predict_proba(others[test[test < len(others)]])
    return own, theirs


def score(truth: Array, probabilities: Array) -> float:
    if truth.ndim == 1 and probabilities.shape[1] > 2:
        return float(np.mean(probabilities.argmax(1) == truth))
    return float(roc_auc_score(truth, probabilities[:, 1] if truth.ndim == 1 else probabilities))


def compare(name: str, data: Data, exported: int) -> list[str]:
    size = {"img_size": data.grey.shape[1]} if "vit" in name else {}
    net = timm.create_model(name, pretrained=True, num_classes=0, **size).eval()
    reference = exact(net, data.grey[:exported])
    results, errors, moves = [], [], []
    for precision in ("bf16", "auto"):
        features = ours(name, net, data.grey, precision)
        own, theirs = held_out(data, features, reference)
        results.append(own)
        errors.append(f"{np.linalg.norm(features[:exported] - reference) / np.linalg.norm(reference):.1%}")
        moved = np.abs(own[:exported] - theirs).max(1)
        moves.append(f"{moved.mean():.4f} ({moved.max():.3f})")
    groups = [np.flatnonzero(data.groups == group) for group in np.unique(data.groups)]
    random, gains = np.random.default_rng(0), []
    for _ in range(200):
        rows = np.concatenate([groups[i] for i in random.integers(len(groups), size=len(groups))])
        gains.append(score(data.truth[rows], results[1][rows]) - score(data.truth[rows], results[0][rows]))
    interval = "{:+.4f} to {:+.4f}".format(*np.quantile(gains, [0.025, 0.975]))
    return [*(f"{score(data.truth, result):.4f}" for result in results), interval, *errors, *moves]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("weights", nargs="*", default=WEIGHTS)
    parser.add_argument("--images", type=int, default=3000)
    parser.add_argument("--exported", type=int, default=100, help="how many also go through fp32")
    parser.add_argument("--side", type=int, default=224)
    options = parser.parse_args()
    data = read(options.data, options.images, options.side)
    print(f"{options.data.name}: {len(data.grey)} images\n")
    header = ["Weights", "Score, bf16", "int8", "Gain, 95%", "Features' error, bf16", "int8"]
    header += ["fp32 moves a probability by: mean (most), bf16", "int8"]
    print_table(header, [[name, *compare(name, data, options.exported)] for name in options.weights])


if __name__ == "__main__":
    main()
