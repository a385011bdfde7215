"""Sharing frozen work, and the other things that the plan may do, change no result."""

import numpy as np
import pytest
import timm
import torch
from jobs import events
from lab import SMALL, Lab
from safetensors.torch import load_file, save_file
from support import CLASSES, read_rows

STUDY = """
[train]
backbone = "resnet18"
size = [40, 48]
epochs = 2
batch = 5
weights = "start.safetensors"
oversample = true
augment = { rotate = 10, hflip = true }

[member.middle]
freeze = "layer4.0.conv1"
freeze_batch_norm = true

[member.fresh]
freeze = "backbone"
head = { hidden = [8], dropout = 0.2 }

[member.copies]
freeze = "backbone"
augment = { shift = 0.1, copies = 2 }

[member.plain]
freeze = "backbone"
augment = { rotate = 0, hflip = false }
lr = 0.02
epochs = 12
patience = 2
"""


class SharingLab(Lab):
    def __init__(self, folder):
        super().__init__(folder, SMALL + STUDY)
        torch.manual_seed(0)
        self.start = timm.create_model("resnet18", zero_init_last=False).state_dict()
        save_file(self.start, folder / "start.safetensors")
        for extra in sorted((self.images / CLASSES[0]).iterdir())[:4]:
            extra.unlink()
        self.shared = self.rows("shared")

    def rows(self, name, *settings, workers=1):
        self.run(name, "-n", workers, settings=settings)
        return read_rows(self.folder / name / "predictions.csv")


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    return SharingLab(tmp_path_factory.mktemp("sharing"))


def test_sharing_switched_off_gives_the_same_predictions(lab):
    assert lab.rows("unshared", "run.share=false") == lab.shared


@pytest.mark.parametrize("workers", [1, 2])
def test_a_cache_far_smaller_than_the_features_gives_the_same_predictions(lab, workers):
    assert lab.rows(f"small-{workers}", "run.cache_gb=0.00005", workers=workers) == lab.shared


def test_frozen_layers_and_frozen_batch_norms_keep_the_files_values(lab):
    (path,) = (lab.folder / "shared" / "models" / "middle").glob("fold0-*")
    trained = load_file(path)
    for name, values in trained.items():
        if not name.startswith("fc."):
            is_convolution = values.dim() == 4
            assert values.equal(lab.start[name]) != is_convolution, name
    assert "layer4.1.bn2.running_var" in trained
    assert "layer4.0.conv1.weight" not in trained
    for path in (lab.folder / "shared" / "models" / "frozen").iterdir():
        assert all(values.equal(lab.start[name]) for name, values in load_file(path).items())


def test_early_stopping_restores_the_best_epoch(lab):
    epochs = events(lab.folder / "shared", "epoch")
    stopped_early = 0
    for fold in range(2):
        own = [e for e in epochs if (e["member"], e["fold"]) == ("plain", fold)]
        losses = [event["validation_loss"] for event in own]
        assert len(losses) == min(12, np.argmin(losses) + 3)
        stopped_early += len(losses) < 12
        rows = [
            r for r in lab.shared if (r["model"], r["fold"], r["split"]) == ("plain", str(fold), "validation")
        ]
        loss = -np.mean([np.log(float(row["p_" + row["label"]])) for row in rows])
        assert loss == pytest.approx(min(losses), rel=1e-4)
    assert stopped_early
