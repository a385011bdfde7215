"""`consilium explain`, against Grad-CAM in PyTorch."""

import numpy as np
import pytest
from lab import stamps
from PIL import Image
from served import pixels, timm_network
from support import consilium, picture


@pytest.mark.parametrize(("layer", "words"), [("layer4", []), ("layer2", ["--layer", "layer2"])])
def test_explain_matches_grad_cam_in_pytorch(served, tmp_path, layer, words):
    import torch
    from torch.nn.functional import avg_pool2d, interpolate

    network, normalised = timm_network(served.run, tmp_path / "bundle")
    maps = []
    network.get_submodule(layer).register_forward_hook(lambda _module, _inputs, output: maps.append(output))
    logits = network(normalised(pixels(served.new)))
    (gradient,) = torch.autograd.grad(logits.max(1).values.sum(), maps)
    heat = (gradient.mean((2, 3), keepdim=True) * maps[0]).sum(1, keepdim=True).relu().detach()
    heat = avg_pool2d(interpolate(heat, 128, mode="bilinear"), 2)[:, 0]
    assert heat.max() > 0

    consilium("explain", tmp_path / "bundle", served.new, "-o", tmp_path / "out", "--maps", *words)
    for file, expected in zip(sorted(served.new.rglob("*.png")), heat.numpy(), strict=True):
        stem = tmp_path / "out" / file.relative_to(served.new)
        got = np.asarray(Image.open(f"{stem}.heat.png"), np.float32)
        np.testing.assert_allclose(got, expected * got.max() / max(expected.max(), 1e-20), atol=2)
        assert (got.max() > 200) == (expected.max() > 0)
        overlay = np.asarray(Image.open(f"{stem}.png"))
        np.testing.assert_array_equal(overlay[got == 0, 0], np.asarray(Image.open(file))[got == 0])


def test_explain_takes_ensembles_and_names_what_it_cannot_do(served, tmp_path):
    words = ["explain", served.run, served.images / "covid" / "covid-000.png", "-o", tmp_path]
    assert ",normal," in consilium(*words, "--model", "everything", "--class", "Normal", "--fold", 0).stdout
    with Image.open(tmp_path / "covid-000.png.png") as overlay:
        assert (overlay.mode, overlay.size) == ("RGB", (70, 90))
    assert "needs a network" in consilium(*words, "--model", "knn", status=2).stderr
    assert "layer4" in consilium(*words, "--model", "plain", "--layer", "layer44", status=2).stderr


def test_an_overlay_never_replaces_an_image(served, tmp_path):
    for seed, name in enumerate(["scan", "scan.png"]):
        picture(0, seed).save(tmp_path / name, "PNG")
    before = stamps(tmp_path)
    assert "scan.png is one of" in consilium("explain", served.run, tmp_path, "-o", tmp_path, status=2).stderr
    assert stamps(tmp_path) == before
