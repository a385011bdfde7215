"""EfficientNet, ConvNeXt and transformers against timm: their training keys, Grad-CAM and published files."""

import copy

import engine
import pytest
import timm
import torch
import torch.nn.functional as F
import zoo
from engine import error
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file, save_file
from test_backbones import (
    CLASSIC,
    SMALL,
    TABLE,
    coloured,
    features_of,
    generated,
    timm_model,
    train_on,
    whole_patches,
)
from timm.layers import DropPath, resample_abs_pos_embed
from timm.optim import create_optimizer_v2

VIT = "vit_small_patch14_dinov2"
MODERN = [
    pytest.param(name, marks=[] if name in SMALL else pytest.mark.slow)
    for name in TABLE
    if name not in CLASSIC
]
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


def floats_of(model):
    return {key: values.clone() for key, values in model.state_dict().items() if values.is_floating_point()}


class Steps:
    """A few steps of timm's whole model, with its own classifier."""

    def __init__(self, name, images, **options):
        self.name, self.images, size = name, images, whole_patches(name, (64, 48))
        self.model = generated(name, size, num_classes=3, **options).train().requires_grad_()
        self.labels = torch.arange(sum(images)) % 2
        self.grey = torch.rand(sum(images), *size, 1) * (0.4 + 0.6 * self.labels.view(-1, 1, 1, 1))
        self.start = floats_of(self.model)

    def ours(self, folder, recipe, ranks=1, **settings):
        recipe = {"batch": max(self.images), "decay_norms_and_biases": False} | recipe
        return train_on(self, folder, recipe, ranks, **settings)

    def timms(self, recipe, dtype=torch.float32):
        model = copy.deepcopy(self.model).to(dtype)
        rule = {"sgd": "momentum", "adamw": "adamw"}[recipe["optimizer"]]
        optimiser = create_optimizer_v2(
            model, rule, recipe["lr"], recipe.get("weight_decay", 0), layer_decay=recipe.get("layer_decay")
        )
        batches = zip(self.grey.to(dtype).split(self.images), self.labels.split(self.images), strict=True)
        for step, (grey, labels) in enumerate(batches):
            warm = min(1, (step + 1) / max(recipe.get("warmup", 0) * len(self.images), 1))
            for group in optimiser.param_groups:
                group["lr"] = recipe["lr"] * warm * group.get("lr_scale", 1)
            optimiser.zero_grad()
            F.cross_entropy(model(coloured(model, grey)), labels).backward()
            if "clip_norm" in recipe:
                assert (
                    torch.nn.utils.clip_grad_norm_(model.parameters(), recipe["clip_norm"])
                    > recipe["clip_norm"]
                )
            optimiser.step()
        return floats_of(model)

    def check(self, ours, theirs, share=0.01):
        for key, start in self.start.items():
            rounding = 3e-7 * start.norm()
            assert (ours[key] - theirs[key]).norm() <= share * (theirs[key] - start).norm() + rounding, key


KEYS = {"warmup": 0.9, "clip_norm": 0.5, "layer_decay": 0.9}


@pytest.mark.parametrize("name", MODERN)
def test_sgd_with_timms_groups_clipping_and_warmup(tmp_path, name):
    steps = Steps(name, [4, 3, 4])
    # This decay is about as large as the clipped gradients, so an error in either shows.
    recipe = {"optimizer": "sgd", "lr": 0.05, "weight_decay": 1e-3} | KEYS
    steps.check(steps.ours(tmp_path, recipe), steps.timms(recipe))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("ranks", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_adamw_with_timms_groups_clipping_and_warmup(tmp_path, ranks, device):
    steps = Steps(VIT, [3, 1, 2])
    recipe = {"optimizer": "adamw", "lr": 1e-4, "weight_decay": 1} | KEYS
    ours, theirs = steps.ours(tmp_path, recipe, ranks, device=device), steps.timms(recipe)
    steps.check(ours, theirs, share=0.02)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", [VIT, "convnext_tiny"])
def test_drop_path_has_timms_rates_and_scaling(tmp_path, name, device):
    steps, recipe = Steps(name, [1]), {"optimizer": "sgd", "lr": 0.1}
    ours = steps.ours(tmp_path, recipe, drop_path=0.6, device=device)
    dropping = timm_model(name, steps.grey.shape[1:3], num_classes=3, drop_path_rate=0.6)
    dropping.load_state_dict(steps.start)
    kept = []
    for path, module in dropping.named_modules():
        if isinstance(module, DropPath):
            # With one image, a branch that was dropped learns nothing.
            block, _, which = path.rpartition(".")
            bias = block + (".attn.proj.bias" if which == "drop_path1" else ".mlp.fc2.bias")
            kept.append(not ours[bias].equal(steps.start[bias]))
            module.forward = lambda x, scale=kept[-1] / (1 - module.drop_prob): x * scale
    assert 0.4 < sum(kept) / len(kept) < 0.95
    steps.model = dropping
    steps.check(ours, steps.timms(recipe))


@pytest.mark.slow
def test_replicas_drop_the_same_paths(tmp_path):
    steps, recipe = Steps("efficientnet_b0", [5, 4]), {"optimizer": "sgd", "lr": 0.01}
    one, two = (steps.ours(tmp_path, recipe, ranks, drop_path=0.5) for ranks in (1, 2))
    assert error(two["losses"], one["losses"]) < 1e-3
    assert error(steps.ours(tmp_path, recipe)["losses"], one["losses"]) > 1e-2


@pytest.mark.parametrize(
    ("name", "layer"), [(VIT, "blocks.11.norm1"), ("convnext_tiny", "stages"), ("efficientnet_b0", "bn2")]
)
def test_grad_cam_looks_at_the_last_map_that_has_a_gradient(tmp_path, name, layer):
    size = whole_patches(name, (64, 96))
    model, maps = generated(name, size, num_classes=3), []
    grey, labels = torch.rand(3, *size, 1, requires_grad=True), torch.arange(3)
    model.get_submodule(layer).register_forward_hook(lambda _, __, output: maps.append(output))
    (gradient,) = torch.autograd.grad(model(coloured(model, grey)).diagonal().sum(), maps)
    if name == VIT:
        heat = (
            (gradient.mean(1, keepdim=True) * maps[0]).sum(2)[:, 1:].unflatten(1, model.patch_embed.grid_size)
        )
    else:
        heat = (gradient.mean((2, 3), keepdim=True) * maps[0]).sum(1)
    ours = engine.probe(
        tmp_path, "grad_cam", floats_of(model), {"grey": grey, "labels": labels}, backbone=name
    )
    assert error(ours["maps"], heat.relu()) < 1e-3


def loaded(folder, name, file, size=(224, 224)):
    return load_file(zoo.ask("load", name, file, folder / "loaded", *size))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("size", [(14, 14), (42, 182), (84, 84)])
def test_position_embeddings_are_resized_as_timm_does(tmp_path, size, dtype):
    weights = {key: values.to(dtype) for key, values in generated(VIT, (84, 84)).state_dict().items()}
    save_file(weights, tmp_path / "file")
    expected = resample_abs_pos_embed(weights["pos_embed"].float(), [side // 14 for side in size])
    assert error(loaded(tmp_path, VIT, tmp_path / "file", size)["pos_embed"].float(), expected) < 1e-5


def in_hugging_faces_layout(weights):
    names = {
        "cls_token": "embeddings.cls_token",
        "pos_embed": "embeddings.position_embeddings",
        "patch_embed.proj": "embeddings.patch_embeddings.projection",
        "blocks": "encoder.layer",
        "attn.proj": "attention.output.dense",
        "ls1.gamma": "layer_scale1.lambda1",
        "ls2.gamma": "layer_scale2.lambda1",
    }
    theirs = {"embeddings.mask_token": torch.zeros(1, weights["cls_token"].shape[2])}
    for key, values in weights.items():
        name = "layer" + key if key.startswith("norm.") else key
        for timms, own in names.items():
            name = name.replace(timms, own)
        if "qkv" not in name:
            theirs[name] = values
            continue
        for part, third in zip(("query", "key", "value"), values.chunk(3), strict=True):
            theirs[name.replace("attn.qkv", "attention.attention." + part)] = third.clone()
    return theirs


@pytest.mark.slow
@pytest.mark.parametrize("layout", [dict, in_hugging_faces_layout])
def test_rad_dino_loads_from_both_layouts(tmp_path, layout):
    weights = generated("rad_dino", (518, 518)).state_dict()
    save_file(layout(weights | {"mask_token": torch.zeros(1, 768)}), tmp_path / "file")
    ours = loaded(tmp_path, "rad_dino", tmp_path / "file", (518, 518))
    assert ours.keys() == weights.keys()
    assert all(ours[key].equal(values) for key, values in weights.items())


@pytest.mark.parametrize(
    ("surplus", "shape"), [("reg_token", (1, 4, 384)), ("blocks.12.attn.qkv.weight", (1152, 384))]
)
def test_another_transformer_is_refused(tmp_path, surplus, shape):
    save_file(generated(VIT, (28, 28)).state_dict() | {surplus: torch.zeros(shape)}, tmp_path / "file")
    assert f"no place for its tensor '{surplus}'" in zoo.refusal(
        "load", VIT, tmp_path / "file", tmp_path / "out"
    )


def test_a_first_convolution_with_one_channel_gives_the_same_features(tmp_path):
    model = timm.create_model("densenet121", in_chans=1, num_classes=18).eval()
    save_file(model.state_dict(), tmp_path / "file")
    grey = torch.rand(2, 1, 32, 40) * 2048 - 1024
    colours = timm.create_model("densenet121", num_classes=0).eval()
    colours.load_state_dict(loaded(tmp_path, "densenet121", tmp_path / "file"), strict=False)
    assert (
        error(colours.forward_features(grey.expand(-1, 3, -1, -1)).detach(), model.forward_features(grey))
        < 1e-5
    )


@pytest.mark.network
@pytest.mark.parametrize(
    ("name", "repository"),
    [*((name, TABLE[name]["repository"]) for name in SMALL), (VIT, "facebook/dinov2-small")],
)
def test_published_files(tmp_path, name, repository):
    size = whole_patches(name, (126, 98))
    model = timm_model(
        name, size, pretrained=True, pretrained_cfg=TABLE[name]["repository"].split(".")[1]
    ).eval()
    weights = loaded(tmp_path, name, hf_hub_download(repository, "model.safetensors"), size)
    grey = F.interpolate(torch.rand(2, 1, 9, 9), size, mode="bilinear").permute(0, 2, 3, 1)
    features = features_of(model, grey)
    ours = engine.probe(tmp_path, "features", weights, {"grey": grey, "gradient": features}, backbone=name)
    assert error(ours["inference"], features) < 1e-4
