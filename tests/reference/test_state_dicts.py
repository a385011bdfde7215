"""Files that PyTorch and safetensors write are read as they read them."""

import argparse
import os
import re
import zipfile
from collections import OrderedDict

import numpy as np
import pytest
import timm
import torch
import zoo
from safetensors.torch import load_file, save_file

FORMATS = {
    "zip": {},
    "legacy": {"_use_new_zipfile_serialization": False},
    "protocol-5": {"pickle_protocol": 5},
}


def odd_tensors():
    torch.manual_seed(0)
    base = torch.randn(4, 3, 5, 2)
    return OrderedDict(
        byte=torch.arange(3, dtype=torch.uint8),
        plain=base,
        channels_last=base.contiguous(memory_format=torch.channels_last),
        window=base[1:3, :, ::2],
        tail=base[2:],
        expanded=torch.randn(3, 1).expand(3, 4),
        half=base.half().transpose(0, 2),
        brain=base.bfloat16(),
        double=base.double(),
        scalar=torch.tensor(7),
        empty=torch.zeros(0, 3),
        parameter=torch.nn.Parameter(base + 1),
    )


def save(tensors, path, kind):
    if kind == "safetensors":
        save_file({name: value.detach().contiguous().clone() for name, value in tensors.items()}, path)
    else:
        torch.save(tensors, path, **FORMATS[kind])
    return path


def assert_same(found, wanted):
    assert found.keys() == wanted.keys()
    for name, value in wanted.items():
        assert found[name].dtype == value.dtype and torch.equal(found[name], value), name


def backbone_tensors(name):
    """Without the classifier and the counters, which no backbone reads."""
    state = timm.create_model(name, num_classes=0).state_dict()
    return {key: value for key, value in state.items() if value.is_floating_point()}


@pytest.mark.parametrize("kind", [*FORMATS, "safetensors"])
def test_every_layout_and_type(tmp_path, kind):
    path = save({**odd_tensors(), "mask": torch.ones(3, dtype=torch.bool)}, tmp_path / "weights", kind)
    assert_same(load_file(zoo.ask("convert", path, tmp_path / "out")), odd_tensors())


@pytest.mark.parametrize("kind", [*FORMATS, "safetensors"])
def test_damaged_files_are_refused_or_sound(tmp_path, kind):
    assert 1000 < zoo.ask("fuzz", save(odd_tensors(), tmp_path / "weights", kind), 10000) < 10000


def test_an_archive_with_64_bit_offsets(tmp_path, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 16)
    save(odd_tensors(), tmp_path / "small", "zip")
    with zipfile.ZipFile(tmp_path / "small") as small, zipfile.ZipFile(tmp_path / "large", "w") as large:
        for name in small.namelist():
            large.writestr(name, small.read(name))
    data = (tmp_path / "large").read_bytes()
    (tmp_path / "large").write_bytes(data[:-6] + b"\xff" * 4 + data[-2:])
    assert_same(load_file(zoo.ask("convert", tmp_path / "large", tmp_path / "out")), odd_tensors())


def test_code_in_a_file_does_not_run(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    cycle = {"weight": torch.ones(2), "call": MakesFolder()}
    cycle["self"] = cycle
    torch.save(cycle, tmp_path / "weights")
    assert list(load_file(zoo.ask("convert", tmp_path / "weights", tmp_path / "out"))) == ["weight"]
    assert not (tmp_path / "ran").exists()


def test_other_files_get_a_reason(tmp_path):
    def reason():
        return zoo.refusal("convert", path, tmp_path / "out")

    path = tmp_path / "weights.pth"
    torch.save(torch.nn.Linear(2, 2), path)
    assert "model.state_dict()" in reason()
    path.write_bytes(path.read_bytes()[:-200])
    assert "cut short" in reason()
    for text in ("", "<!doctype html><title>Sign in</title>"):
        path.write_text(text)
        assert f"{path}: it is neither safetensors nor" in reason()


def test_a_training_checkpoint(tmp_path):
    tensors = backbone_tensors("resnet18")
    checkpoint = {
        "state_dict_ema": {f"module.{name}": value + 1 for name, value in tensors.items()},
        "state_dict": {f"module.{name}": value for name, value in tensors.items()},
        "optimizer": {"state": {0: {"exp_avg": torch.ones(2)}}, "betas": (0.9, 0.99)},
        "args": argparse.Namespace(lr=0.1, tags={"a"}, seed=2**70),
        "best": np.float64(0.5),
    }
    torch.save(checkpoint, tmp_path / "last.pth.tar")
    assert_same(load_file(zoo.ask("load", "resnet18", tmp_path / "last.pth.tar", tmp_path / "out")), tensors)


@pytest.mark.parametrize(
    ("name", "as_published"),
    [
        ("densenet121", lambda key, value: (re.sub(r"(layer\d+\.[a-z]+)([12])", r"\1.\2", key), value)),
        ("legacy_xception", lambda key, value: (key, value.squeeze() if "pointwise" in key else value)),
    ],
)
def test_old_publications(tmp_path, name, as_published):
    tensors = backbone_tensors(name)
    path = save(dict(as_published(*item) for item in tensors.items()), tmp_path / "old.pth", "legacy")
    assert_same(load_file(zoo.ask("load", name, path, tmp_path / "out")), tensors)


def test_another_backbones_weights_are_refused(tmp_path):
    path = save(backbone_tensors("resnet34"), tmp_path / "resnet34", "safetensors")
    assert "no place for its tensor 'layer1.2.conv1.weight'" in zoo.refusal(
        "load", "resnet18", path, tmp_path
    )
    assert "[64, 64, 1, 1], and has shape [64, 64, 3, 3]" in zoo.refusal("load", "resnet50", path, tmp_path)
    assert "lacks 'features.0.weight'" in zoo.refusal("load", "vgg16", path, tmp_path)
