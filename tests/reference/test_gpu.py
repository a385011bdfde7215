"""Whole studies on a GPU, against the CPU and against each other."""

import json

import numpy as np
import pytest
from support import CLASSES, consilium, read_rows, write_class_folders

pytestmark = pytest.mark.gpu

STUDY = """
[split]
folds = 3
validation = 0.25

[train]
size = [64, 64]
epochs = 2
batch = 7
optimizer = "sgd"
lr = 1e-4
weights = "none"
augment = { rotate = 10, hflip = true }

[member.head]
backbone = "resnet18"
freeze = "layer3"
head = { hidden = [8], dropout = 0.2 }

[member.whole]
backbone = "resnet18"
"""


class Lab:
    def __init__(self, folder):
        self.folder = folder
        (folder / "study.toml").write_text(STUDY)
        write_class_folders(folder / "images", 15)

    def run(self, name, *settings, device="cuda", workers=1, env=None):
        """The members' probabilities."""
        words = ["--data", self.folder / "images", "-o", self.folder / name, "--no-report", "--threads", 2]
        words += [word for setting in settings for word in ("--set", setting)]
        study = self.folder / "study.toml"
        self.log = consilium(
            "run", study, *words, "--device", device, "-n", workers, env=env, timeout=200
        ).stderr
        rows = [row for row in read_rows(self.folder / name / "predictions.csv") if row["model"] != "final"]
        return np.array([[float(row[f"p_{name}"]) for name in CLASSES] for row in rows])

    def events(self, name):
        return [json.loads(line) for line in (self.folder / name / "events.jsonl").read_text().splitlines()]


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)


def test_a_study_matches_the_cpu_and_the_default_names_the_card(lab):
    on_gpu = lab.run("gpu", "run.precision=fp32", device="auto")
    assert "Training on NVIDIA" in lab.log
    np.testing.assert_allclose(on_gpu, lab.run("cpu", "run.precision=fp32", device="cpu"), atol=2e-3)


def test_sharing_the_card_and_graphs_change_no_prediction(lab):
    alone = lab.run("alone", "run.members_per_gpu=1", "run.cuda_graphs=false")
    np.testing.assert_array_equal(lab.run("together"), alone)


def test_two_nccl_ranks_match_one(lab):
    two = lab.run("two", "run.precision=fp32", "train.replicas=2", workers=2)
    assert '"replicas": 2' in (lab.folder / "two" / "manifest.json").read_text()
    np.testing.assert_allclose(two, lab.run("one", "run.precision=fp32"), atol=2e-3)


def test_running_out_of_memory_lowers_the_members_at_once(lab):
    import torch

    share = 900e6 / torch.cuda.get_device_properties(0).total_memory
    tight = lab.run("tight", env={"PYTORCH_CUDA_ALLOC_CONF": f"per_process_memory_fraction:{share:.5f}"})
    assert "out_of_memory" in [event["event"] for event in lab.events("tight")]
    np.testing.assert_array_equal(tight, lab.run("roomy"))
