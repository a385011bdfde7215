"""Every operator of the table, in one network, against PyTorch and ONNX Runtime."""

import engine
import onnxruntime
import pytest
import torch
import torch.nn.functional as F
import zoo
from engine import error
from safetensors.torch import save_file

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


class Network:
    """Computes in float64, and writes the graph's text on the way."""

    def __init__(self):
        self.weights, self.random = {}, torch.Generator().manual_seed(0)

    def __call__(self, grey, training=False):
        """`grey` is [images, height, width, 1]."""
        self.lines, self.values, self.training = [], [], training
        x = self.node("input", "", [], grey.double().permute(0, 3, 1, 2))
        mean, deviation = torch.tensor([[0.5, 0.25, 0.375], [0.25, 0.5, 0.75]]).view(2, 3, 1, 1)
        x = self.node("colour", "", [x], (x - mean) / deviation, 0, 0.5, 0.25, 0.25, 0.5, 0.375, 0.75)
        x = self.batch_norm("stem.norm", self.convolution("stem", x, 8, stride=2))
        x = self.node("relu", "stem.act", [x], x.relu())
        x = self.node("max_pool", "pool", [x], F.max_pool2d(x, 3, 1, 1), 3, 3, 1, 1, 1, 1, 1)
        y = self.convolution("block", x, 8, groups=4)
        y = self.layer_norm("block.norm", y)
        y = self.node("gelu", "block.act", [y], F.gelu(y))
        y = self.gate(self.node("silu", "block.silu", [y], F.silu(y)))
        y = self.node("drop_path", "block.drop", [y], y.clone(), 0)
        y = self.node("add", "sum", [y, x], y * 0.5 + x, 0.5)
        x = self.node("concatenate", "both", [x, y], torch.cat([x, y], 1))
        pooled = F.avg_pool2d(x, 3, 2, 1, count_include_pad=False)
        x = self.node("average_pool", "mean", [x], pooled, 3, 3, 2, 1, 1, 1, 1, 0)
        x = self.transformer(x)
        x = self.program("scaled", x)
        x = self.node("flatten", "flat", [x], x.permute(0, 2, 3, 1).reshape(len(x), -1, 1, 1))
        x = self.linear("hidden", self.node("dropout", "drop", [x], x.clone(), 0), 7)
        x = self.layer_norm("hidden.norm", x)
        mean, scale = self.weight("age.mean", 7), self.weight("age.scale", 7, centre=1)
        x = self.node("column", "age", [x], (x - mean.view(7, 1, 1)) * scale.view(7, 1, 1))
        return self.linear("logits", x, 3).flatten(1)

    @property
    def text(self):
        return "\n".join([f"1 {len(self.lines) - 1} ", *self.lines])

    def node(self, operator, name, inputs, output, *settings):
        places = [next(i for i, value in enumerate(self.values) if value is x) for x in inputs]
        _, channels, height, width = output.shape
        words = operator, len(name), name, len(places), *places, height, width, channels, *settings
        self.lines.append("".join(f"{word} " for word in words))
        self.values.append(output)
        return output

    def weight(self, name, *shape, centre=0.0):
        if name not in self.weights:
            values = centre + (torch.rand(shape, generator=self.random) - 0.5) * 0.6
            self.weights[name] = values.double().requires_grad_("running" not in name)
        return self.weights[name]

    def affine(self, name, x):
        return self.weight(f"{name}.weight", x.shape[1], centre=1), self.weight(f"{name}.bias", x.shape[1])

    def convolution(self, name, x, channels, stride=1, groups=1):
        weight = self.weight(f"{name}.weight", channels, x.shape[1] // groups, 3, 3)
        y = F.conv2d(x, weight, None, stride, 1, 1, groups)
        return self.node("convolution", name, [x], y, 3, 3, stride, 1, 1, 1, 1, groups, 0)

    def program(self, name, x):
        _, channels, height, width = x.shape
        stored = f"{len(name)} 1 {len(name) + 5} {name}.gain 1 {channels} 1"
        text = (
            f"{stored} 1 16 aten::mul.Tensor 2 4 self 1 0 5 other 1 1 1 6 4 -1 {height} {width} {channels} "
        )
        y = x * self.weight(f"{name}.gain", channels, centre=1)[:, None, None]
        return self.node("program", name, [x], y, len(text), text)

    def batch_norm(self, name, x):
        mean = self.weight(f"{name}.running_mean", x.shape[1])
        variance = self.weight(f"{name}.running_var", x.shape[1], centre=1)
        y = F.batch_norm(x, mean, variance, *self.affine(name, x), self.training, 0.25, 0.01)
        return self.node("batch_norm", name, [x], y, 0.01, 0.25)

    def layer_norm(self, name, x):
        y = F.layer_norm(x.movedim(1, -1), x.shape[1:2], *self.affine(name, x), 0.02).movedim(-1, 1)
        return self.node("layer_norm", name, [x], y, 0.02)

    def linear(self, name, x, width):
        weight, bias = self.weight(f"{name}.weight", width, x.shape[1]), self.weight(f"{name}.bias", width)
        return self.node("linear", name, [x], F.linear(x.movedim(1, -1), weight, bias).movedim(-1, 1), 1)

    def gate(self, x):
        mean = x.mean((2, 3), keepdim=True)
        mean = self.node("average_pool", "se.pool", [x], mean, *x.shape[2:], 1, 0, 0, 0, 0, 1)
        logits = self.linear("se.expand", mean, x.shape[1])
        return self.node("gate", "se.gate", [x, logits], x * logits.sigmoid())

    def transformer(self, x):
        images, channels, *grid = x.shape
        token = self.weight("cls_token", 1, 1, channels).mT.expand(images, -1, -1)
        x = self.node("class_token", "cls_token", [x], torch.cat([token, x.flatten(2)], 2)[:, :, None])
        positions = self.weight("pos_embed", 1, x.shape[3], channels).mT[:, :, None]
        x = self.node("position_embedding", "pos_embed", [x], x + positions, *grid)
        qkv = self.linear("qkv", x, 3 * channels)
        query, key, value = qkv.reshape(images, 3, 2, channels // 2, -1).unbind(1)
        shares = (query.mT @ key / (channels // 2) ** 0.5).softmax(-1)
        y = self.node("attention", "attn", [qkv], (value @ shares.mT).reshape(x.shape), 2)
        y = self.node(
            "layer_scale", "gamma", [y], y * self.weight("gamma", channels, centre=1).view(-1, 1, 1)
        )
        x = self.node("add", "attended", [y, x], y + x, 1)
        return self.node("tokens", "patches", [x], x[..., 1:].reshape(images, channels, *grid), 1)


@pytest.fixture
def grey():
    return torch.rand(13, 13, 18, 1, generator=torch.Generator().manual_seed(1))


@pytest.fixture
def network(grey):
    made = Network()
    made(grey)
    return made


def test_the_network_has_every_operator(network):
    assert {line.split()[0] for line in network.lines} == set(zoo.ask("operators"))


@pytest.mark.parametrize("device", DEVICES)
def test_outputs_and_input_gradients(tmp_path, network, grey, device):
    logits = network(grey.requires_grad_())[:, None, None]
    gradient = torch.randn(logits.shape, generator=network.random)
    logits.backward(gradient)
    inputs = {"grey": grey, "gradient": gradient}
    ours = engine.probe(tmp_path, "features", network.weights, inputs, graph=network.text, device=device)
    assert error(ours["inference"], logits) < 1e-5
    assert error(ours["features"], logits) < 1e-5
    assert error(ours["input_gradient"], grey.grad) < 1e-5


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("ranks", [1, 2])
def test_updates(tmp_path, network, grey, ranks, device):
    # The batch of one image leaves the second replica an empty share.
    images, labels = [5, 1, 4, 3], torch.arange(13) % 3
    recipe = {"batch": 5, "optimizer": "sgd", "lr": 0.01}
    settings = {"graph": network.text, "recipe": recipe, "images": images, "class_weights": [1, 1, 1]}
    inputs = {"grey": grey, "labels": labels}
    ours = engine.probe(tmp_path, "train", network.weights, inputs, ranks, device=device, **settings)
    start = {name: values.detach().clone() for name, values in network.weights.items()}
    optimiser = torch.optim.SGD(network.weights.values(), lr=0.01, momentum=0.9)
    for batch, wanted in zip(grey.split(images), labels.split(images), strict=True):
        optimiser.zero_grad()
        F.cross_entropy(network(batch, training=True), wanted).backward()
        optimiser.step()
    for name, values in network.weights.items():
        assert error(ours[name] - start[name], values - start[name]) < 1e-3, name


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("layer", ["pool", "block.act"])
def test_grad_cam(tmp_path, network, grey, layer, device):
    labels = torch.arange(13) % 3
    logits = network(grey)
    maps = next(x for x, line in zip(network.values, network.lines, strict=True) if f" {layer} " in line)
    (gradient,) = torch.autograd.grad(logits.gather(1, labels[:, None]).sum(), maps)
    expected = (gradient.mean((2, 3), keepdim=True) * maps).sum(1).relu()
    settings = {"graph": network.text, "layer": layer, "device": device}
    ours = engine.probe(tmp_path, "grad_cam", network.weights, {"grey": grey, "labels": labels}, **settings)
    assert error(ours["maps"], expected) < 1e-4


def test_onnx_runtime(tmp_path, network, grey):
    save_file(
        {name: values.detach().float() for name, values in network.weights.items()}, tmp_path / "weights"
    )
    session = onnxruntime.InferenceSession(
        zoo.ask("onnx", network.text, tmp_path / "weights", tmp_path / "model")
    )
    (ours,) = session.run(None, {"image": grey.permute(0, 3, 1, 2).numpy()})
    assert error(torch.from_numpy(ours).flatten(1), network(grey)) < 1e-5


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("ranks", [1, 2])
def test_a_weight_for_each_image_and_clipped_gradients(tmp_path, network, grey, ranks, device):
    images, labels, weights = [5, 4, 4], torch.arange(13) % 3, torch.linspace(0.2, 3, 13).flip(0)
    recipe = {"batch": 5, "optimizer": "sgd", "lr": 0.05, "balance": "source", "clip_norm": 0.5}
    settings = {"graph": network.text, "recipe": recipe, "images": images, "class_weights": [1, 1, 1]}
    settings |= {"image_weights": weights.tolist(), "device": device}
    ours = engine.probe(
        tmp_path, "train", network.weights, {"grey": grey, "labels": labels}, ranks, **settings
    )
    start = {name: values.detach().clone() for name, values in network.weights.items()}
    optimiser = torch.optim.SGD(network.weights.values(), lr=0.05, momentum=0.9)
    for rows, loss in zip(torch.arange(13).split(images), ours["losses"], strict=True):
        optimiser.zero_grad()
        losses = F.cross_entropy(network(grey[rows], training=True), labels[rows], reduction="none")
        mean = (losses * weights[rows]).sum() / weights[rows].sum()
        assert loss.item() == pytest.approx(mean.item(), 1e-4)
        mean.backward()
        assert torch.nn.utils.clip_grad_norm_(network.weights.values(), 0.5) > 0.5
        optimiser.step()
    for name, values in network.weights.items():
        assert error(ours[name] - start[name], values - start[name]) < 2e-3, name
