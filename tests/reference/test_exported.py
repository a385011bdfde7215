"""Networks from torch.export.save, against the modules that they were exported from."""

import json
import os
import re
import zipfile
from pathlib import Path

import engine
import pytest
import torch
import torch.nn.functional as F
import zoo
from exported import FAMILIES, Comparison, save, unsettled
from exported_modules import Assorted, Convolutional, Following, Transformer
from timm.layers import DropPath
from torch import nn

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]
INPUTS = {Convolutional: (3, 16, 16), Transformer: (3, 16, 16), Assorted: (1, 12, 12)}


def made(kind):
    torch.manual_seed(0)
    return unsettled(kind())


def expect_the_same(comparison, gradients=1e-4, updates=2e-3):
    distances = comparison.features()
    assert distances.pop("input_gradient") < gradients
    assert max(distances.values()) < 1e-4
    assert {name: value for name, value in comparison.update().items() if not value < updates} == {}
    assert comparison.onnx() < 1e-4


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    return {
        kind: save(made(kind), folder / f"{kind.__name__}.pt2", (2, *shape)) for kind, shape in INPUTS.items()
    }


def compared(kind, path, folder, device="cpu"):
    return Comparison(made(kind), path, INPUTS[kind][1:], folder, INPUTS[kind][0], device)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("kind", INPUTS)
def test_features_updates_and_onnx(files, tmp_path, kind, device):
    expect_the_same(compared(kind, files[kind], tmp_path, device))


@pytest.mark.parametrize("kind", INPUTS)
@pytest.mark.parametrize("batch", [1, 3])
def test_the_batch_and_the_mode_of_the_export_do_not_matter(tmp_path, kind, batch):
    dynamic = (0,) if batch > 1 else ()
    path = save(made(kind), tmp_path / "other.pt2", (batch, *INPUTS[kind]), dynamic, training=batch > 1)
    expect_the_same(compared(kind, path, tmp_path))


@pytest.mark.slow
def test_a_decomposed_export(tmp_path):
    normalised = Following(
        nn.Sequential(nn.BatchNorm2d(4), nn.MaxPool2d(2), nn.GroupNorm(2, 4), nn.Hardswish())
    )
    for module in unsettled(normalised), made(Transformer):
        path = save(module, tmp_path / "core.pt2", (2, 3, 16, 16), training=True, decomposed=True)
        expect_the_same(Comparison(module, path, (16, 16), tmp_path))


@pytest.mark.parametrize("kind", [Convolutional, Transformer])
def test_replicas(files, tmp_path, kind):
    assert max(compared(kind, files[kind], tmp_path).update(ranks=2).values()) < 2e-3


@pytest.mark.bf16
@pytest.mark.parametrize("kind", INPUTS)
def test_bf16(files, tmp_path, kind):
    distances = compared(kind, files[kind], tmp_path).features("bf16")
    assert max(distances["inference"], distances["features"]) < 0.04
    assert distances["input_gradient"] < 0.3


def test_layers_with_a_fused_stage_use_it(files, tmp_path):
    operators = compared(Convolutional, files[Convolutional], tmp_path).operators
    fused = (
        "convolution batch_norm relu max_pool convolution batch_norm silu average_pool convolution gate add"
    )
    assert operators[2:13] == fused.split()
    block = "layer_norm linear attention linear layer_scale add layer_norm linear gelu linear layer_scale add"
    assert f"{block} {block}" in " ".join(compared(Transformer, files[Transformer], tmp_path).operators)


def test_a_file_takes_the_sizes_that_it_was_exported_for(files, tmp_path):
    module = made(Convolutional).to(memory_format=torch.channels_last)
    path = save(module, tmp_path / "any.pt2", (2, 3, 16, 16), dynamic=(0, 2, 3))
    expect_the_same(Comparison(module, path, (22, 34), tmp_path))
    assert "exported for the size [16, 16]" in zoo.refusal(
        "exported", files[Convolutional], 16, 20, tmp_path / "out"
    )

    # The export has only the branch that its example took.
    module = Following(lambda x: x if x.shape[2] % 2 == 0 else -x)
    path = save(module, tmp_path / "even.pt2", (2, 3, 16, 16), dynamic=(2,))
    assert Comparison(module, path, (24, 16), tmp_path).features()["inference"] < 1e-5
    assert "cannot take [20, 16]" in zoo.refusal("exported", path, 20, 16, tmp_path / "out")


def test_a_map_may_have_its_channels_last(tmp_path):
    path = save(Following(lambda x: x.permute(0, 2, 3, 1)), tmp_path / "a.pt2", (2, 3, 8, 12))
    last = zoo.ask("exported", path, 8, 12, tmp_path / "out").splitlines()[-1]
    assert last.startswith("convolution 5 first 1 1 2 3 4 ")


def attend(x):
    return F.scaled_dot_product_attention(x * 0, x, x[:, :, :1].expand_as(x), dropout_p=0.25)


@pytest.mark.parametrize(
    ("layer", "training", "draws"),
    [(nn.Dropout(0.25), False, 64), (nn.Dropout2d(0.25), False, 4), (DropPath(0.25), True, 1)],
)
def test_random_layers_draw_in_training_alone(tmp_path, layer, training, draws):
    module = Following(layer)
    path = save(module, tmp_path / "a.pt2", (2, 3, 16, 16), training=training)
    comparison = Comparison(module, path, (16, 16), tmp_path)
    assert max(comparison.features().values()) < 1e-5
    assert comparison.onnx() < 1e-5

    # With one image in a step, each bias moves by the share of its channel that was kept.
    classifier = torch.tensor([[1.0] * 4, [0] * 4, [0] * 4])
    weights = {name: values * 0 for name, values in comparison.weights.items()}
    weights |= {"head.classifier.weight": classifier, "head.classifier.bias": torch.zeros(3)}
    steps, rate = 400, 1e-9
    inputs = {"grey": torch.zeros(steps, 16, 16, 1), "labels": torch.zeros(steps)}
    recipe = {"batch": 1, "optimizer": "sgd", "lr": rate, "momentum": 0}
    settings = {"backbone": str(path), "recipe": recipe, "images": [1] * steps, "class_weights": [1, 1, 1]}
    kept = engine.probe(tmp_path, "train", weights, inputs, **settings)["first.bias"] / (steps * rate * 2 / 3)
    assert 1e-3 < (kept - 1).abs().max() < 4 * (1 / 3 / steps / max(draws // 4, 1)) ** 0.5
    assert (kept.std() < 1e-5) == (draws == 1)


def test_attention_keeps_its_dropout(tmp_path):
    path = save(Following(attend), tmp_path / "a.pt2", (2, 3, 16, 16), training=True)
    module = Following(lambda x: x[:, :, :1].expand_as(x))
    comparison = Comparison(module, path, (16, 16), tmp_path)
    module.load_state_dict(comparison.weights)
    assert "dropout" in comparison.operators
    assert max(comparison.features().values()) < 1e-5


class Counting(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("calls", torch.zeros(1))

    def forward(self, x):
        return x + self.calls.add_(1)


class ByPlace(nn.Module):
    def __init__(self):
        super().__init__()
        self.shift = nn.Parameter(torch.randn(2, 1, 1, 1))

    def forward(self, x):
        return x + self.shift


def written_twice(x):
    turned = x.transpose(2, 3)
    x.relu_()
    return turned


@torch.library.custom_op("consilium_test::mine", mutates_args=())
def mine(x: torch.Tensor) -> torch.Tensor:
    return x + 1


mine.register_fake(torch.empty_like)


@pytest.mark.parametrize(
    ("rest", "words"),
    [
        (lambda x: x - x.mean(0), "aten::mean.dim mixes the images"),
        (lambda x: x / x.max(), "aten::max mixes the images"),
        (lambda x: x.flip(0), "aten::flip mixes"),
        (lambda x: x.flatten(1) @ x.flatten(1).T, "aten::matmul mixes"),
        (lambda x: x.transpose(0, 1).reshape(x.shape), "mixes|first axis"),
        (
            lambda x: x.permute(1, 0, 2, 3).flatten(1).softmax(1).view(4, -1, 4, 4).transpose(0, 1),
            "aten::softmax.int mixes",
        ),
        (nn.BatchNorm2d(4, track_running_stats=False), "aten::batch_norm in 'rest' mixes"),
        (ByPlace(), "aten::add.Tensor in 'rest' mixes"),
        (nn.BatchNorm2d(4, affine=False), "aten::batch_norm in 'rest' is supported only"),
        (Counting(), "changes 'rest.calls'"),
        (written_twice, "aten::relu_ writes into"),
        (lambda x: x + torch.rand_like(x), "aten::rand_like is not supported"),
        (lambda x: torch.fft.fft2(x).real, "aten::fft_fft2 is not supported"),
        (lambda x: x + x[x > 0].sum(), "aten::index.Tensor is not supported"),
        (mine, "consilium_test::mine is not supported"),
        (lambda x: (x, x * 2), "returns 2 tensors"),
        (lambda x: x.argmax(1), "not a map, tokens or features"),
    ],
)
def test_what_cannot_run_is_refused_by_name(tmp_path, rest, words):
    path = save(Following(rest), tmp_path / "a.pt2", (2, 3, 16, 16))
    message = zoo.refusal("exported", path, 16, 16, tmp_path / "out")
    assert re.search(words, message) and str(path) in message


@pytest.mark.parametrize(
    ("rest", "batch", "dynamic", "words"),
    [
        (lambda x: x - x.mean(0), 1, (), "mixes the images"),
        (lambda x: x / x.shape[0], 2, (0,), "number of images"),
    ],
)
def test_mixing_is_found_in_any_export(tmp_path, rest, batch, dynamic, words):
    path = save(Following(rest), tmp_path / "a.pt2", (batch, 3, 16, 16), dynamic)
    assert words in zoo.refusal("exported", path, 16, 16, tmp_path / "out")


def rewritten(source, target, change):
    """`change` gives each member's new content, or None to leave it out."""
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            if (content := change(name, old.read(name))) is not None:
                new.writestr(name, content)
    return target


def replacing(member, old, new):
    return lambda name, content: content.replace(old, new) if name.endswith(member) else content


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (
            replacing("model.json", b"aten.relu_.default", b"aten.from_file.default"),
            "aten::from_file in 'stem.2' is not",
        ),
        (replacing("model.json", b"aten.add.Tensor", b"aten.add.out"), "aten::add.out is not"),
        (replacing("model.json", b'"major": 8', b'"major": 9'), "not in the format"),
        (replacing("weights_config.json", b'"use_pickle": false', b'"use_pickle": true'), "pickled object"),
        (replacing("archive_version", b"0", b"1"), "newer"),
        (lambda name, content: None if name.endswith("config.json") else content, "PyTorch 2.10 or later"),
        (lambda name, content: None if name.endswith("model.json") else content, "holds no graph"),
        (lambda name, content: content[:-9] if name.endswith("model.json") else content, "graph is damaged"),
        (lambda name, content: content[:-4] if name.endswith("weight_0") else content, "cut short"),
    ],
)
def test_a_changed_archive_is_refused(files, tmp_path, change, words):
    path = rewritten(files[Convolutional], tmp_path / "a.pt2", change)
    assert words in zoo.refusal("exported", path, 16, 16, tmp_path / "out")


def test_a_damaged_or_foreign_file_is_refused(files, tmp_path):
    path, whole = tmp_path / "a.pt2", files[Convolutional].read_bytes()

    def refusal():
        return zoo.refusal("exported", path, 16, 16, tmp_path / "out")

    assert "there is no exported network" in refusal()
    for content, words in [
        (b"", "not a file that torch.export.save wrote"),
        (whole[: len(whole) // 2], "cut short"),
        (whole[:300] + bytes([whole[300] ^ 1]) + whole[301:], "checksum"),
    ]:
        path.write_bytes(content)
        assert words in refusal()
    torch.save(made(Convolutional), path)
    assert "not a file that torch.export.save wrote" in refusal()


def test_a_model_file_may_call_only_pure_operators(files, tmp_path):
    text = zoo.ask("exported", files[Convolutional], 16, 16, tmp_path / "tensors")
    (tmp_path / "graph").write_text(text.replace("15 aten::hardswish", "15 aten::from_file"))
    assert "aten::from_file" in zoo.refusal(
        "onnx", tmp_path / "graph", tmp_path / "tensors", tmp_path / "out"
    )


@pytest.mark.parametrize("kind", [Convolutional, Transformer])
def test_fuzz(files, tmp_path, kind):
    def without_notes(name, content):
        if not name.endswith("model.json"):
            return content if "sample_inputs" not in name else None
        program = json.loads(content)
        for node in program["graph_module"]["graph"]["nodes"]:
            node["metadata"] = {}
        return json.dumps(program, separators=(",", ":"))

    path = rewritten(files[kind], tmp_path / "a.pt2", without_notes)
    # A checksum of 0 is none, so the damage reaches the reader.
    path.write_bytes(re.sub(rb"(PK\x01\x02.{12}).{4}", rb"\1" + bytes(4), path.read_bytes(), flags=re.S))
    assert 100 < zoo.ask("fuzz", path, 400) < 390


@pytest.mark.slow
@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.name)
def test_timm_families(tmp_path, family):
    path = family.file(Path(os.environ.get("CONSILIUM_TEST_EXPORTS", tmp_path)))
    expect_the_same(Comparison(family.module(), path, (family.side, family.side), tmp_path), 1e-3, 2e-2)
