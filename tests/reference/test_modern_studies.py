"""EfficientNet, ConvNeXt and transformers, and other people's weights, through the commands."""

import json

import numpy as np
import onnxruntime
import pytest
import timm
import torch
import zoo
from lab import SMALL, Lab, stamps
from PIL import Image
from safetensors.torch import load_file, save_file
from served import numbers, pixels, predict
from support import consilium, write_class_folders
from test_predict import saved_and_predicted

VIT = "vit_small_patch14_dinov2"
SIZE = 42, 70
ONE_FOLD = SMALL.replace("folds = 2", "folds = 1")
STUDY = f"""
final = "all"
{ONE_FOLD}
[train]
size = {list(SIZE)}
epochs = 1
batch = 8
weights = "none"
freeze = "backbone"

[member.vit]
backbone = "{VIT}"
freeze = "blocks.10"
epochs = 2
snapshots = 2
drop_path = 0.2

[member.efficient]
backbone = "efficientnet_b0"
freeze = "none"

[member.next]
backbone = "convnext_tiny"
head = {{ batch_norm = true }}

[member.joined]
backbone = ["{VIT}", "convnext_tiny"]

[member.summed]
backbone = ["{VIT}", "efficientnet_b0"]
fusion = "sum"

[ensemble.all]
method = "average"
"""


@pytest.fixture(scope="module")
def modern(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("modern"), STUDY, count=8, size=SIZE)
    lab.run("run", "-n", 1)
    lab.new = write_class_folders(lab.folder / "new", 1, size=SIZE, seed=1)
    return lab


def test_predict_reproduces_the_runs_rows(modern):
    np.testing.assert_allclose(
        *saved_and_predicted(modern.folder / "run", modern.images, "final", 0), atol=1e-5
    )


def test_onnx_runtime_matches_predict(modern, tmp_path):
    consilium("export", modern.folder / "run", "-o", tmp_path, "--onnx")
    (ours,) = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, {"image": pixels(modern.new)})
    np.testing.assert_allclose(ours, numbers(predict(tmp_path, modern.new)), atol=1e-4)


def test_timm_loads_a_transformer(modern, tmp_path):
    consilium("export", modern.folder / "run", "-o", tmp_path, "--model", "vit@2")
    (part,) = json.loads((tmp_path / "bundle.json").read_text())["parts"]
    model = timm.create_model(
        VIT, img_size=SIZE, num_classes=3, checkpoint_path=tmp_path / part["file"]
    ).eval()
    mean, deviation = (
        torch.tensor(part["normalisation"][0][key]).view(3, 1, 1) for key in ("mean", "deviation")
    )
    expected = model((torch.from_numpy(pixels(modern.new)) - mean) / deviation).softmax(1).detach()
    np.testing.assert_allclose(numbers(predict(tmp_path, modern.new)), expected, atol=1e-4)


@pytest.mark.parametrize("words", [[], ["--model", "vit@2", "--layer", "blocks.5"]], ids=["all", "layer"])
def test_explain_gives_heat_that_varies(modern, tmp_path, words):
    consilium("explain", modern.folder / "run", modern.new, "-o", tmp_path, "--maps", *words)
    maps = [np.asarray(Image.open(path)) for path in tmp_path.rglob("*.heat.png")]
    assert [(heat.shape, heat.std() > 10) for heat in maps] == [(SIZE, True)] * 3


def test_the_saved_study_is_the_same_study(modern):
    run = modern.folder / "run"
    before = stamps(run / "models")
    modern.run(run, "-n", 1, study=run / "study.toml")
    assert stamps(run / "models") == before


def test_a_models_grid_of_patches_is_resized_for_another_member(modern, tmp_path):
    (file,) = (modern.folder / "run" / "models" / "vit@2").iterdir()
    own, turned = (
        load_file(zoo.ask("load", VIT, file, tmp_path / str(size), *size)) for size in (SIZE, SIZE[::-1])
    )
    expected = timm.layers.resample_abs_pos_embed(own["pos_embed"], [5, 3], [3, 5])
    torch.testing.assert_close(turned["pos_embed"], expected)


def test_one_channel_weights_need_their_scaling_and_then_give_their_features(tmp_path):
    torch.manual_seed(0)
    model = timm.create_model("densenet121", in_chans=1, num_classes=18).eval()
    model.features.norm0.running_var.fill_(1e5)
    save_file(model.state_dict(), tmp_path / "xrv.safetensors")
    member = '[member.x]\nbackbone = "densenet121"\nsize = 32\nepochs = 1\nfreeze = "backbone"\n'
    lab = Lab(tmp_path, ONE_FOLD + member + 'weights = "xrv.safetensors"\n', count=8, size=(32, 32))
    assert "deviation = 0.00048828125" in lab.run("run", status=2).stderr
    lab.run("run", "-n", 1, settings=["train.mean=0.5", "train.deviation=0.00048828125"])
    (file,) = (tmp_path / "run" / "models" / "x").iterdir()
    model.reset_classifier(3)
    model.load_state_dict(load_file(file), strict=False)
    expected = model(torch.from_numpy(pixels(lab.images)) * 2048 - 1024).softmax(1).detach()
    np.testing.assert_allclose(numbers(predict(tmp_path / "run", lab.images)), expected, atol=1e-4)
