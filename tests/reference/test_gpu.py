"""Whole studies on a GPU, against the CPU and against each other."""

import signal

import numpy as np
import pytest
from jobs import STOPPED, Job, events
from lab import Lab
from PIL import Image
from served import numbers, predict
from support import PROGRAM, consilium, read_rows, write_class_folders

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


class GpuLab(Lab):
    def probabilities(self, name, *settings, device="cuda", workers=1, env=None):
        """Of the members."""
        words = "--threads", 2, "--device", device, "-n", workers
        self.log = self.run(name, *words, settings=settings, env=env).stderr
        rows = read_rows(self.folder / name / "predictions.csv")
        return numbers([row for row in rows if row["model"] != "final"])


@pytest.fixture
def lab(tmp_path):
    return GpuLab(tmp_path, STUDY, 15)


def test_a_study_matches_the_cpu_and_the_default_names_the_card(lab):
    on_gpu = lab.probabilities("gpu", "run.precision=fp32", device="auto")
    assert "Training on NVIDIA" in lab.log
    np.testing.assert_allclose(
        on_gpu, lab.probabilities("cpu", "run.precision=fp32", device="cpu"), atol=2e-3
    )


def test_sharing_the_card_and_graphs_change_no_prediction(lab):
    alone = lab.probabilities("alone", "run.members_per_gpu=1", "run.cuda_graphs=false")
    np.testing.assert_array_equal(lab.probabilities("together"), alone)


def test_two_nccl_ranks_match_one(lab):
    two = lab.probabilities("two", "run.precision=fp32", "train.replicas=2", workers=2)
    assert '"replicas": 2' in (lab.folder / "two" / "manifest.json").read_text()
    np.testing.assert_allclose(two, lab.probabilities("one", "run.precision=fp32"), atol=2e-3)


@pytest.mark.parametrize(("precision", "replicas"), [("fp32", 2), ("auto", 1)])
def test_a_stop_ends_in_order_and_the_resumed_run_equals_a_whole_one(lab, precision, replicas):
    settings = f"run.precision={precision}", f"train.replicas={replicas}", "member.head.skip=true"
    settings += "split.folds=1", "train.epochs=40"
    run = lab.folder / "stopped"
    words = lab.study, "--data", lab.data, "-o", run, "--no-report", "--threads", 2, "-n", replicas
    with Job(PROGRAM, "run", *words, *(f"--set={setting}" for setting in settings)) as job:
        job.until(lambda: events(run, "epoch"))
        job.process.send_signal(signal.SIGINT)
        assert "abort" not in job.finish(STOPPED).lower()
    assert list((run / "consilium-scratch" / "checkpoints").iterdir())
    resumed = lab.probabilities("stopped", *settings, workers=replicas)
    np.testing.assert_array_equal(resumed, lab.probabilities("whole", *settings, workers=replicas))


def test_a_gpu_that_was_allocated_and_cannot_be_used_is_never_a_cpu_run(lab):
    hidden = {"CUDA_VISIBLE_DEVICES": "", "SLURM_GPUS_ON_NODE": "1"}
    assert "a GPU that CUDA cannot use" in lab.run("run", "-n", 1, env=hidden, status=2).stderr


def memory_limit(size):
    import torch

    share = size / torch.cuda.get_device_properties(0).total_memory
    return {"PYTORCH_CUDA_ALLOC_CONF": f"per_process_memory_fraction:{share:.5f}"}


def test_a_fit_that_is_too_large_tries_without_a_graph_and_then_says_so(lab):
    settings = "member.head.skip=true", "split.folds=1", "train.size=1024", "train.batch=16"
    done = lab.run("run", settings=settings, env=memory_limit(700e6), status=1)
    assert [event["cuda_graphs"] for event in events(lab.folder / "run", "out_of_memory")] == [False]
    assert "does not fit in the GPU's memory" in done.stderr
    assert "frame #" not in done.stderr


@pytest.mark.parametrize(("workers", "sums"), [(1, "none are needed"), (2, "right over NCCL")])
def test_the_doctor_finds_driver_cards_and_nccl(tmp_path, workers, sums):
    words = "-o", tmp_path, "-n", workers, "--set", "train.weights=none", "--timeout", 200
    printed = consilium("doctor", *words, env={"NCCL_SOCKET_IFNAME": "ib0"}).stdout
    found = {line[9:18].strip(): line[18:] for line in printed.splitlines()}
    assert "for CUDA up to" in found["driver"]
    assert "NVIDIA" in found["cards"] and "NVIDIA" in found["device"]
    assert found["sums"].endswith(sums)


def test_running_out_of_memory_lowers_the_members_at_once(lab):
    tight = lab.probabilities("tight", env=memory_limit(900e6))
    assert events(lab.folder / "tight", "out_of_memory")
    np.testing.assert_array_equal(tight, lab.probabilities("roomy"))


def test_predict_evaluate_and_explain_match_the_cpu(lab, tmp_path):
    lab.probabilities("run", "run.precision=fp32")
    run, new = tmp_path / "run", write_class_folders(tmp_path / "new", 3, seed=1)

    def results(device):
        chosen = "--model", "whole", "--device", device
        out = tmp_path / device
        consilium("evaluate", run, "--data", new, "-o", out / "external", "--no-report", *chosen)
        consilium("explain", run, new, "-o", out / "heat", "--maps", "--class", "covid", *chosen)
        heat = [np.asarray(Image.open(file), float) / 255 for file in sorted(out.rglob("*.heat.png"))]
        assert len(heat) == 9
        evaluated = read_rows(out / "external" / "predictions.csv")
        return numbers(predict(run, new, *chosen)), numbers(evaluated), heat

    for actual, expected, tolerance in zip(results("cuda"), results("cpu"), (1e-4, 1e-4, 0.02), strict=True):
        np.testing.assert_allclose(actual, expected, atol=tolerance)
