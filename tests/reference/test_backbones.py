"""Every backbone of the table against timm, on generated weights."""

import json

import pytest
import support
import timm
import torch
import zoo
from safetensors.torch import load_file, save_file

TABLE = zoo.ask("table")


def features_of(model, grey):
    """Both are [images, height, width, channels]."""
    mean, deviation = (torch.tensor(model.pretrained_cfg[key]) for key in ("mean", "std"))
    return model.forward_features(((grey - mean) / deviation).permute(0, 3, 1, 2)).permute(0, 2, 3, 1)


@torch.no_grad()
def generated(name, size):
    """timm's model, with every parameter drawn and with the statistics that random images give it."""
    torch.manual_seed(0)
    with torch.device("meta"):
        model = timm.create_model(TABLE[name]["timm_name"], num_classes=0)
    model.pre_logits = None  # VGG's dense layers are most of its size, and no part of its features.
    model.to_empty(device="cpu").requires_grad_(False)
    norms = [module for module in model.modules() if isinstance(module, torch.nn.BatchNorm2d)]
    for module in model.modules():
        if isinstance(module, torch.nn.Conv2d):
            torch.nn.init.kaiming_uniform_(module.weight)
        if getattr(module, "bias", None) is not None:
            module.bias.uniform_(-0.1, 0.4)
    for norm in norms:
        norm.reset_running_stats()
        norm.weight.uniform_(0.2, 1)
        norm.momentum = 1.0
    features_of(model.train(), torch.rand(12, *size, 1))
    for norm in norms:
        norm.running_var.mul_(torch.empty_like(norm.weight).uniform_(1, 1.5))
    return model.eval()


def error(ours, theirs):
    """The largest difference, relative to the largest value."""
    assert ours.shape == theirs.shape
    return float((ours - theirs).abs().max() / theirs.abs().max())


@pytest.mark.parametrize("name", TABLE)
def test_the_row_is_timms(name):
    row = TABLE[name]
    published = timm.get_pretrained_cfg(row["repository"].removeprefix("timm/") or row["timm_name"])
    assert row["repository"] == published.hf_hub_id or row["url"] == published.url
    assert row["mean"] == pytest.approx(published.mean)
    assert row["deviation"] == pytest.approx(published.std)
    assert row["classifier"] in (published.classifier, "")
    assert f"| `{name}`" in (support.ROOT / "docs" / "backbones.md").read_text()


@pytest.mark.parametrize("name", TABLE)
def test_features_and_input_gradients(tmp_path, name):
    # Padding differs between odd and even sides, and these give both on the way down.
    size = (75, 108) if name == "inception_resnet_v2" else (43, 68)
    model = generated(name, size)
    grey = torch.rand(16, *size, 1, requires_grad=True)
    features = features_of(model, grey)
    gradient = torch.randn(features.shape)
    features.backward(gradient)

    files = {key: str(tmp_path / key) for key in ("weights", "in", "out")}
    save_file(model.state_dict(), files["weights"])
    save_file({"grey": grey.detach(), "gradient": gradient}, files["in"])
    support.run(support.BIN / "engine_probe", json.dumps({"do": "features", "backbone": name, **files}))
    (tmp_path / "weights").unlink()
    ours = load_file(files["out"])
    assert error(ours["inference"], features.detach()) < 1e-4
    assert error(ours["features"], features.detach()) < 1e-4
    # Where rounding tips one ReLU or maximum the other way, that image's gradient jumps. A fault is in all.
    errors = [error(*pair) for pair in zip(ours["input_gradient"], grey.grad, strict=True)]
    assert sum(value < 1e-4 for value in errors) >= 4 and max(errors) < 0.25
