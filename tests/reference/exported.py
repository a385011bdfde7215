"""Networks saved by torch.export, for the tests and the benchmark."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import engine
import onnxruntime
import timm
import torch
import zoo
from safetensors.torch import load_file


def save(
    module: torch.nn.Module,
    path: Path,
    shape: tuple[int, ...],
    dynamic: tuple[int, ...] = (),
    training: bool = False,
    decomposed: bool = False,
) -> Path:
    """`shape` is the example's, and `dynamic` lists its axes that may have any length."""
    axes = (dict.fromkeys(dynamic, torch.export.Dim.DYNAMIC),) if dynamic else None
    program = torch.export.export(module.train(training), (torch.zeros(shape),), dynamic_shapes=axes)
    torch.export.save(program.run_decompositions() if decomposed else program, path)
    return path


def unsettled(module: torch.nn.Module) -> torch.nn.Module:
    """With every vector moved off its first value, so that no branch is switched off by a zero."""
    random = torch.Generator().manual_seed(0)
    for values in module.state_dict().values():
        if values.is_floating_point() and values.unique().numel() == 1:
            values += 0.1 + 0.2 * torch.rand(values.shape, generator=random)
    return module


def coloured(grey: torch.Tensor, channels: int = 3) -> torch.Tensor:
    """From [images, height, width, 1], with the default mean and deviation."""
    scaling = [[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]] if channels == 3 else [[0.449], [0.226]]
    mean, deviation = torch.tensor(scaling).view(2, channels, 1, 1)
    return (grey.permute(0, 3, 1, 2) - mean) / deviation


def distance(ours: torch.Tensor, theirs: torch.Tensor) -> float:
    """Relative to the length of `theirs`."""
    return float((ours.reshape(theirs.shape) - theirs.detach()).norm() / theirs.detach().norm())


class Comparison:
    """A file beside the module that it was exported from. Each method gives relative distances."""

    def __init__(
        self,
        module: torch.nn.Module,
        path: Path,
        size: tuple[int, int],
        folder: Path,
        channels: int = 3,
        device: str = "cpu",
    ) -> None:
        self.module, self.folder, self.channels = module, folder, channels
        self.settings: dict[str, Any] = {"backbone": str(path), "device": device}
        self.text: str = zoo.ask("exported", path, *size, folder / "tensors")
        self.weights = load_file(folder / "tensors")
        self.random = torch.Generator().manual_seed(1)
        self.grey = torch.rand(5, *size, 1, generator=self.random)

    @property
    def operators(self) -> list[str]:
        return [line.split()[0] for line in self.text.splitlines()[1:]]

    def run(self, module: torch.nn.Module, grey: torch.Tensor) -> torch.Tensor:
        """As [images, places, channels]."""
        result: torch.Tensor = module(coloured(grey, self.channels))
        if result.dim() == 4:
            result = result.movedim(1, -1)
        return result.reshape(len(grey), -1, result.shape[-1])

    def features(self, precision: str = "fp32") -> dict[str, float]:
        grey = self.grey.clone().requires_grad_()
        expected = self.run(self.module.eval(), grey)
        gradient = torch.randn(expected.shape, generator=self.random)
        (of_grey,) = torch.autograd.grad(expected, grey, gradient)
        inputs = {"grey": grey, "gradient": gradient}
        ours = engine.probe(
            self.folder, "features", self.weights, inputs, precision=precision, **self.settings
        )
        theirs = {"inference": expected, "features": expected, "input_gradient": of_grey}
        return {name: distance(ours[name], values) for name, values in theirs.items()}

    def near_statistics(self, module: torch.nn.Module) -> dict[str, torch.Tensor]:
        """Brings batch norm's statistics near those of our images, as in a network that has trained.
        The engine sums about the running mean, and a far one's rounding opens other ReLUs than PyTorch's."""
        settled = copy.deepcopy(module)
        for layer in settled.modules():
            if hasattr(layer, "running_mean"):
                layer.momentum = 1.0  # type: ignore[assignment]
        with torch.no_grad():
            self.run(settled, torch.rand(self.grey.shape, generator=self.random))
        module.load_state_dict(settled.state_dict())
        return {name: values.float() for name, values in settled.state_dict().items() if name in self.weights}

    def update(self, ranks: int = 1) -> dict[str, float]:
        """Of each tensor's change in one step, against that change or a thousandth of the largest."""
        module, labels, rate = copy.deepcopy(self.module.train()), torch.arange(5) % 3, 0.1
        for layer in module.modules():
            if isinstance(layer, torch.nn.Dropout):
                layer.p = 0
        start = self.weights | self.near_statistics(module)
        features = self.run(module, self.grey).mean(1)
        classifier = torch.randn(3, features.shape[1], generator=self.random) / features.shape[1] ** 0.5
        torch.nn.functional.cross_entropy(features @ classifier.T, labels).backward()
        torch.optim.SGD(module.parameters(), lr=rate).step()
        head = {"head.classifier.weight": classifier, "head.classifier.bias": torch.zeros(3)}
        recipe = {"batch": 5, "optimizer": "sgd", "lr": rate}
        settings = self.settings | {"recipe": recipe, "images": [5], "class_weights": [1, 1, 1]}
        inputs = {"grey": self.grey, "labels": labels}
        ours = engine.probe(self.folder, "train", start | head, inputs, ranks, **settings)
        # A tensor that is no parameter or buffer is a constant.
        after = self.weights | dict(module.named_buffers(remove_duplicate=False)) | module.state_dict()
        changes = {name: after[name].float() - values for name, values in start.items()}
        floor = 1e-3 * max(float(change.norm()) for change in changes.values())
        return {
            name: float((ours[name] - start[name] - change).norm()) / max(float(change.norm()), floor)
            for name, change in changes.items()
        }

    def onnx(self) -> float:
        (self.folder / "graph").write_text(self.text)
        model = zoo.ask("onnx", self.folder / "graph", self.folder / "tensors", self.folder / "model.onnx")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        (ours,) = onnxruntime.InferenceSession(model, options).run(
            None, {"image": self.grey.permute(0, 3, 1, 2).numpy()}
        )
        return distance(torch.from_numpy(ours).movedim(1, -1), self.run(self.module.eval(), self.grey))


@dataclass
class Family:
    """A timm architecture without its classifier, and the way in which it is exported."""

    name: str
    side: int = 64
    batch: int = 2
    dynamic: bool = False
    training: bool = False
    settings: Mapping[str, Any] = field(default_factory=dict)

    def module(self) -> torch.nn.Module:
        torch.manual_seed(0)
        return unsettled(timm.create_model(self.name, num_classes=0, **self.settings))

    def file(self, folder: Path) -> Path:
        """Exports it unless `folder` has it."""
        path = folder / f"{self.name}.pt2"
        if path.exists():
            return path
        shape = self.batch, 3, self.side, self.side
        return save(self.module(), path, shape, (0,) if self.dynamic else (), self.training)


FAMILIES = [
    Family("mobilenetv3_small_050", batch=1),
    Family("regnety_002", dynamic=True),
    Family("ghostnet_050", training=True, settings={"drop_rate": 0}),
    Family("repvgg_a0", batch=1),
    Family("nf_regnet_b0", batch=3),
    Family("poolformer_s12", dynamic=True),
    Family("mixer_s32_224", 96, batch=1, settings={"img_size": 96}),
    Family(
        "swin_tiny_patch4_window7_224",
        batch=1,
        settings={"img_size": 64, "window_size": 4, "drop_path_rate": 0},
    ),
    Family("levit_128s", 128, training=True, settings={"img_size": 128}),
    Family("xcit_nano_12_p16_224"),
    Family("pvt_v2_b0", dynamic=True),
    Family("mobilevit_xxs", batch=1),
    Family("edgenext_xx_small", batch=1),
    Family("coat_lite_tiny", settings={"img_size": 64}),
    Family("maxvit_rmlp_pico_rw_256", settings={"img_size": 64}),
    Family("efficientvit_b0", batch=1),
    Family("fastvit_t8", training=True),
    Family("pit_ti_224", dynamic=True, settings={"img_size": 64}),
    Family("tiny_vit_5m_224", batch=1),
    Family("eva02_tiny_patch14_224", 56, settings={"img_size": 56}),
]
