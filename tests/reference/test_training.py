"""Training steps, replicas and Grad-CAM against PyTorch, through tests/engine/probe.cpp."""

import json
import os

import pytest
import support
import timm
import torch
import torch.nn.functional as F
from safetensors.torch import load_file, save_file
from timm.loss import AsymmetricLossMultiLabel

MEAN, DEVIATION = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]
OPTIMISERS = {
    "adam": torch.optim.Adam,
    "adamw": torch.optim.AdamW,
    "adamax": torch.optim.Adamax,
    "sgd": lambda parameters, **options: torch.optim.SGD(parameters, momentum=0.9, **options),
}


def colour(grey):
    return ((grey - MEAN) / DEVIATION).permute(0, 3, 1, 2)


class Case:
    """A ResNet-18 with no neutral batch norm, and images for some steps."""

    def __init__(self, folder, images, side=40, bias=0.0):
        torch.manual_seed(0)
        self.folder, self.images = folder, images
        self.model = timm.create_model("resnet18", num_classes=3)
        for layer in self.model.modules():
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.weight.data.uniform_(0.3, 0.9)
                layer.bias.data.normal_(bias, 0.1)
                layer.running_mean.normal_(0, 0.1)
                layer.running_var.uniform_(0.5, 1.5)
        self.grey = torch.rand(sum(images), side, side + 3, 1) * torch.rand(sum(images), 1, 1, 1)
        self.labels = torch.arange(sum(images)) % 3
        self.save()

    def save(self):
        self.start = {k: v.clone() for k, v in self.model.state_dict().items() if v.is_floating_point()}
        save_file(self.start, self.folder / "weights")
        save_file({"grey": self.grey, "labels": self.labels.float()}, self.folder / "in")

    def probe(self, action, ranks=1, **settings):
        files = {name: str(self.folder / name) for name in ("weights", "in", "out")}
        settings = {"do": action, "backbone": "resnet18", "images": self.images, **files, **settings}
        command = [support.BIN / "engine_probe", json.dumps({"class_weights": [1, 1, 1], **settings})]
        if ranks > 1:
            command = ["mpirun", "--oversubscribe", "-n", ranks, *command]
        local = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,sm", "PRTE_MCA_if_include": "lo"}
        nccl = {"NCCL_SOCKET_IFNAME": "lo", "NCCL_IB_DISABLE": "1"}
        support.run(*command, env={**local, **nccl}, timeout=120)
        result = {name: values.clone() for name, values in load_file(files["out"]).items()}
        os.remove(files["out"])
        return result

    def loss(self, logits, rows, gamma, weights):
        errors = F.cross_entropy(logits, self.labels[rows], reduction="none")
        own = weights[self.labels[rows]]
        return (own * (1 - (-errors).exp()) ** gamma * errors).sum() / own.sum()

    def train(self, recipe, class_weights):
        model = self.model.double().train(not recipe.get("freeze_batch_norm"))
        for layer in model.modules():
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.requires_grad_(layer.training)
        options = {"lr": recipe["lr"], "weight_decay": recipe.get("weight_decay", 0)}
        optimiser = OPTIMISERS[recipe["optimizer"]](model.parameters(), **options)
        losses = []
        for rows in torch.arange(len(self.grey)).split(self.images):
            logits = model(colour(self.grey[rows]).double())
            loss = self.loss(logits, rows, recipe.get("focal_gamma", 0), torch.tensor(class_weights))
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            losses.append(loss.item())
        return {**model.state_dict(), "losses": torch.tensor(losses)}

    def assert_same_changes(self, actual, expected, tolerance):
        torch.testing.assert_close(actual["losses"], expected["losses"], rtol=1e-3, atol=1e-5)
        for name, start in self.start.items():
            error = (actual[name].double() - expected[name]).norm()
            assert error <= tolerance * (expected[name] - start).norm() + 2e-7 * start.norm(), name


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("recipe", "class_weights"),
    [
        ({"optimizer": "adam"}, [1, 1, 1]),
        ({"optimizer": "adam", "weight_decay": 0.5, "focal_gamma": 2}, [1, 1, 1]),
        ({"optimizer": "adamw", "weight_decay": 20, "freeze_batch_norm": True}, [1, 3, 0.5]),
        ({"optimizer": "adamax", "focal_gamma": 0.5}, [2, 1, 0.5]),
        ({"optimizer": "sgd", "weight_decay": 0.1, "lr": 1e-4}, [1, 3, 0.5]),
    ],
)
def test_steps_match_pytorch(tmp_path, recipe, class_weights, device):
    case = Case(tmp_path, [6, 6, 5, 6])
    recipe = {"batch": 6, "lr": 1e-5, **recipe}
    actual = case.probe("train", recipe=recipe, class_weights=class_weights, device=device)
    case.assert_same_changes(actual, case.train(recipe, class_weights), 0.02)


@pytest.mark.parametrize("device", DEVICES)
def test_replicas_give_one_workers_gradients_and_statistics(tmp_path, device):
    # The batch of one image leaves the second replica an empty share.
    # A ReLU at zero may open on one side only by rounding. The bias leaves few of them near it.
    case = Case(tmp_path, [7, 5, 1, 7], side=70, bias=2)
    settings = {"recipe": {"batch": 7, "optimizer": "sgd", "lr": 1e-4}, "class_weights": [1, 3, 0.5]}
    alone = case.probe("train", device=device, **settings)
    case.assert_same_changes(case.probe("train", ranks=2, device=device, **settings), alone, 0.002)


class FindingsCase(Case):
    """Findings with a third of the values masked, some soft ones, and a third step in which none is known."""

    def __init__(self, folder, images, width, **options):
        super().__init__(folder, images, **options)
        self.model.reset_classifier(width)
        self.save()
        self.findings = torch.tensor([0, 0, 1, 0.7])[torch.randint(4, (sum(images), width))]
        self.mask = (torch.rand(self.findings.shape) > 1 / 3).float()
        self.mask.split(images)[2].zero_()
        save_file({"grey": self.grey, "findings": self.findings, "mask": self.mask}, folder / "in")

    def loss(self, logits, rows, gamma, weights):
        values, mask = self.findings[rows].double(), self.mask[rows]
        errors = F.binary_cross_entropy_with_logits(logits, values, pos_weight=weights, reduction="none")
        if gamma:
            present = (-logits).sigmoid() ** gamma * F.softplus(-logits)
            errors = weights * values * present + (1 - values) * logits.sigmoid() ** gamma * F.softplus(
                logits
            )
        return (mask * errors).sum() / mask.sum().clamp(min=1)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("width", "gamma", "ranks"), [(1, 0, 1), (14, 0, 2), (200, 2, 1)])
def test_steps_on_masked_findings_match_pytorch(tmp_path, width, gamma, ranks, device):
    case = FindingsCase(tmp_path, [6, 5, 6, 6], width, bias=2)
    recipe = {"batch": 6, "optimizer": "sgd", "lr": 1e-3, "focal_gamma": gamma}
    weights = torch.linspace(0.5, 4, width).tolist()
    actual = case.probe("train", ranks, recipe=recipe, classes=width, class_weights=weights, device=device)
    case.assert_same_changes(actual, case.train(recipe, weights), 0.02)


class AsymmetricCase(FindingsCase):
    def __init__(self, folder, images, reference):
        super().__init__(folder, images, 14, bias=2)
        # Some probabilities lie below the margin. timm's loss takes no soft values.
        self.model.fc.bias.data = torch.linspace(-6, 4, 14)
        self.save()
        self.findings, self.reference = self.findings.round(), reference
        save_file({"grey": self.grey, "findings": self.findings, "mask": self.mask}, folder / "in")

    def loss(self, logits, rows, gamma, weights):
        values, known = self.findings[rows].double(), self.mask[rows] > 0
        return self.reference(logits[known], values[known]) / known.sum().clamp(min=1)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("positive", "negative", "margin"), [(0, 4, 0.05), (1, 2, 0.2)])
def test_the_asymmetric_loss_matches_timm(tmp_path, positive, negative, margin, device):
    case = AsymmetricCase(tmp_path, [6, 5, 6, 6], AsymmetricLossMultiLabel(negative, positive, margin))
    shape = {"loss": "asymmetric", "focal_gamma": positive, "negative_gamma": negative, "margin": margin}
    recipe = {"batch": 6, "optimizer": "sgd", "lr": 1e-3, **shape}
    actual = case.probe("train", recipe=recipe, classes=14, class_weights=[1] * 14, device=device)
    case.assert_same_changes(actual, case.train(recipe, [1] * 14), 0.02)


@pytest.mark.parametrize("gamma", [0, 0.5])
def test_the_loss_of_findings_stays_finite_when_a_probability_reaches_one(tmp_path, gamma):
    case = FindingsCase(tmp_path, [3, 3, 3], 2, side=32)
    case.start["fc.bias"] = case.model.fc.bias.data = torch.tensor([300.0, -300])
    save_file(case.start, tmp_path / "weights")
    recipe = {"batch": 3, "optimizer": "sgd", "lr": 1e-6, "focal_gamma": gamma}
    actual = case.probe("train", recipe=recipe, classes=2, class_weights=[1, 1])
    assert all(values.isfinite().all() for values in actual.values())
    torch.testing.assert_close(actual["losses"], case.train(recipe, [1, 1])["losses"], rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("gamma", [0.5, 2])
def test_focal_loss_stays_finite_when_a_probability_reaches_one(tmp_path, gamma):
    case = Case(tmp_path, [3, 1], side=32)
    case.model.fc.bias.data = torch.tensor([300.0, 0, -300])
    case.save()
    result = case.probe("train", recipe={"batch": 3, "focal_gamma": gamma}, precision="auto")
    assert all(values.isfinite().all() for values in result.values())
    assert result["losses"].tolist() == pytest.approx([300, 0], abs=3)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("layer", ["layer4", "layer2.0.conv1"])
def test_grad_cam_matches_pytorch(tmp_path, layer, device):
    case = Case(tmp_path, [3], side=70)
    maps = []
    case.model.eval().get_submodule(layer).register_forward_hook(lambda _, __, output: maps.append(output))
    logits = case.model(colour(case.grey))
    (gradient,) = torch.autograd.grad(logits.gather(1, case.labels[:, None]).sum(), maps)
    expected = (gradient.mean((2, 3), keepdim=True) * maps[0]).sum(1).relu()
    actual = case.probe("grad_cam", layer=layer, device=device)["maps"]
    assert (actual - expected).norm() < 1e-3 * expected.norm()
