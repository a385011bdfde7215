"""Exported networks through the commands."""

import shutil

import numpy as np
import onnxruntime
import pytest
import torch
from exported import coloured, save, unsettled
from exported_modules import Convolutional, Following, Transformer
from lab import SMALL, Lab, manifest, predictions
from PIL import Image
from safetensors.torch import load_file
from served import numbers, pixels, predict
from support import consilium, read_rows, write_class_folders
from torch import nn

STUDY = f"""
final = "all"
{SMALL}
[train]
epochs = 2
batch = 6
lr = 1e-2
weights = "none"

[member.frozen]
backbone = "nets/maps.pt2"
freeze = "backbone"

[member.partly]
backbone = "nets/tokens.pt2"
freeze = "blocks.0"

[member.whole]
backbone = "nets/maps.pt2"
mean = 0.5
deviation = 0.25

[member.fused]
backbone = ["nets/maps.pt2", "resnet18", "nets/tokens.pt2"]
freeze = "backbone"

[member.on_top]
from = "partly"
size = 16

[ensemble.all]
members = ["frozen", "partly", "whole", "fused", "on_top"]
method = "average"
"""


def export_both(folder, seed=0):
    folder.mkdir(exist_ok=True)
    torch.manual_seed(seed)
    modules = {"maps": unsettled(Convolutional()), "tokens": unsettled(Transformer())}
    for name, module in modules.items():
        save(module, folder / f"{name}.pt2", (1, 3, 16, 16))
    return modules


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Its files of networks have been moved away."""
    lab = Lab(tmp_path_factory.mktemp("exported"), STUDY)
    lab.ingest()
    lab.modules = export_both(lab.folder / "nets")
    lab.run("run", "-n", 1)
    (lab.folder / "nets").rename(lab.folder / "moved")
    lab.new = write_class_folders(lab.folder / "new", 2, size=(16, 16), seed=1)
    return lab


def single(trained, folder, member):
    consilium("export", trained.folder / "run", "-o", folder, "--model", member, "--fold", 0)
    (file,) = folder.rglob("*.safetensors")
    return load_file(file)


@pytest.mark.parametrize(
    ("member", "name", "still", "moved"),
    [
        ("frozen", "maps", ["stem.0.weight", "stem.1.running_mean", "gain"], []),
        (
            "partly",
            "tokens",
            ["token", "places", "blocks.0.ls2.gamma"],
            ["blocks.1.norm1.bias", "attention.in_proj_weight"],
        ),
        ("whole", "maps", [], ["stem.0.weight", "stem.1.running_mean", "gain", "twice.bias"]),
    ],
)
def test_pytorch_predicts_the_same_from_the_trained_weights(trained, tmp_path, member, name, still, moved):
    weights, first = single(trained, tmp_path / "bundle", member), trained.modules[name]
    before = first.state_dict() | dict(first.named_buffers())
    assert [key for key in still + moved if not torch.equal(weights[key], before[key].float())] == moved
    module = type(first)().eval()
    missing, _ = module.load_state_dict(weights, strict=False)
    assert all(key.endswith("num_batches_tracked") for key in missing)
    grey = torch.from_numpy(pixels(trained.new)).movedim(1, -1)
    result = module(
        (grey.movedim(-1, 1).expand(-1, 3, -1, -1) - 0.5) / 0.25 if member == "whole" else coloured(grey)
    )
    features = result.mean((2, 3)) if name == "maps" else result.mean(1)
    logits = nn.functional.linear(
        features, weights["head.classifier.weight"], weights["head.classifier.bias"]
    )
    np.testing.assert_allclose(
        numbers(predict(tmp_path / "bundle", trained.new)), logits.softmax(1).detach(), atol=1e-4
    )


def test_a_bundle_and_onnx_predict_as_the_run(trained, tmp_path):
    expected = numbers(predict(trained.folder / "run", trained.new))
    consilium("export", trained.folder / "run", "-o", tmp_path / "bundle", "--onnx")
    np.testing.assert_array_equal(numbers(predict(tmp_path / "bundle", trained.new)), expected)
    session = onnxruntime.InferenceSession(tmp_path / "bundle" / "model.onnx")
    np.testing.assert_allclose(session.run(None, {"image": pixels(trained.new)})[0], expected, atol=1e-4)


@pytest.mark.parametrize("member", ["whole", "partly", "fused"])
def test_explain_varies_along_both_sides(trained, tmp_path, member):
    consilium("explain", trained.folder / "run", trained.new, "-o", tmp_path, "--model", member, "--maps")
    heat = np.stack([np.asarray(Image.open(file), float) for file in tmp_path.rglob("*.heat.png")])
    assert min(np.ptp(heat, axis=1).max(), np.ptp(heat, axis=2).max()) > 50


def keys(run):
    return {fit["key"] for fit in manifest(run)["fits"]}


def test_a_fit_follows_the_content_of_the_file(trained, tmp_path):
    run = shutil.copytree(trained.folder / "run", tmp_path / "run")
    shutil.copytree(trained.folder / "moved", tmp_path / "others")
    (tmp_path / "others" / "maps.pt2").rename(tmp_path / "others" / "renamed.pt2")
    study = tmp_path / "study.toml"
    study.write_text(STUDY.replace("nets/", "others/").replace("maps.pt2", "renamed.pt2"))
    assert "trained already" in trained.run(run, "-n", 1, study=study).stderr
    again = shutil.copy(run / "study.toml", tmp_path / "again.toml")
    assert "trained already" in trained.run(run, "-n", 1, study=again).stderr

    save(unsettled(Convolutional()), tmp_path / "others" / "renamed.pt2", (1, 3, 16, 16))
    trained.run(run, "-n", 1, study=study)
    changed = {
        fit["member"] for fit in manifest(run)["fits"] if fit["key"] not in keys(trained.folder / "run")
    }
    assert changed == {"frozen", "whole", "fused"}
    assert predictions(run) != predictions(trained.folder / "run")


def lone(folder, backbone, settings=""):
    study = folder / "lone.toml"
    study.write_text(f'{SMALL}\n[member.net]\nbackbone = "{backbone}"\nepochs = 1\n{settings}')
    return study


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("size = 32", "exported for the size [16, 16] and cannot take [32, 32]"),
        ('weights = "none"', "holds its own weights"),
        ('freeze = "stem.7"', "stem.2"),
        ('freeze = "between.0"', "share 'twice.weight'"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(trained, tmp_path, settings, words):
    study = lone(tmp_path, trained.folder / "moved" / "maps.pt2", settings)
    assert words in trained.run(tmp_path / "run", study=study, status=2).stderr
    assert not (tmp_path / "run").exists()


def test_what_onnx_cannot_hold_is_refused_by_name(trained, tmp_path):
    save(Following(lambda x: x.cumprod(1)), tmp_path / "a.pt2", (1, 3, 16, 16))
    trained.run(tmp_path / "run", "-n", 1, study=lone(tmp_path, "a.pt2"))
    message = consilium("export", tmp_path / "run", "-o", tmp_path / "bundle", "--onnx", status=2).stderr
    assert "aten::cumprod" in message and "'net'" in message
    assert not (tmp_path / "bundle").exists()


class WithHead(nn.Module):
    """Its layers have the names of ours."""

    def __init__(self):
        super().__init__()
        self.first = nn.Linear(3 * 16 * 16, 6)
        self.head = nn.ModuleDict({"classifier": nn.Linear(6, 5)})

    def forward(self, x):
        return self.head["classifier"](self.first(x.flatten(1)))


@pytest.mark.bf16
def test_features_of_a_linear_layer_can_be_frozen(trained, tmp_path):
    save(WithHead(), tmp_path / "a.pt2", (1, 3, 16, 16))
    study, rows = lone(tmp_path, "a.pt2", 'freeze = "first"'), []
    for precision in "fp32", "bf16":
        trained.run(tmp_path / precision, "-n", 1, study=study, settings=[f"run.precision={precision}"])
        rows.append(numbers(read_rows(tmp_path / precision / "predictions.csv")))
    np.testing.assert_allclose(*rows, atol=0.02)
