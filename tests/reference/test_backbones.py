"""Every backbone of the table against timm, on generated weights."""

import copy
from statistics import median

import engine
import pytest
import support
import timm
import torch
import torch.nn.functional as F
import zoo
from engine import error

TABLE = zoo.ask("table")
#: The shallowest backbone of each family, and the ResNet with bottlenecks.
CLASSIC = [name for name, row in TABLE.items() if row["classic"]]
SMALL = ["efficientnet_b0", "convnext_tiny", "vit_small_patch14_dinov2"]
DEEPEST_FIRST = sorted(CLASSIC, key=lambda name: (len(name), name), reverse=True)
FAMILIES = [*{name.rstrip("0123456789"): name for name in DEEPEST_FIRST}.values(), "resnet50", *SMALL]
EVERY = [pytest.param(name, marks=[] if name in CLASSIC + SMALL else pytest.mark.slow) for name in TABLE]
TRAINED = [pytest.param(name, marks=[] if name == "resnet18" else pytest.mark.slow) for name in FAMILIES]


def coloured(model, grey):
    mean, deviation = (torch.tensor(model.pretrained_cfg[key]) for key in ("mean", "std"))
    return ((grey - mean) / deviation).permute(0, 3, 1, 2)


def features_of(model, grey):
    """Both are [images, height, width, channels]. A transformer's are its patches."""
    features = model.forward_features(coloured(model, grey))
    if features.dim() == 3:
        return features[:, 1:].unflatten(1, model.patch_embed.grid_size)
    return features.permute(0, 2, 3, 1)


def whole_patches(name, size):
    return tuple(side - side % TABLE[name]["patch"] for side in size)


def timm_model(name, size, **options):
    if TABLE[name]["patch"] > 1:
        options["img_size"] = size
    if name == "rad_dino":
        options["pretrained_cfg_overlay"] = {"mean": (0.5307,) * 3, "std": (0.2583,) * 3}
        name = "vit_base_patch14_dinov2"
    return timm.create_model(TABLE[name]["timm_name"], **options)


@torch.no_grad()
def generated(name, size, shift=0.0, num_classes=0, **options):
    """timm's model, with every parameter drawn and with the statistics that random images give it.

    `shift` is added to the batch norms' biases."""
    torch.manual_seed(0)
    with torch.device("meta"):
        model = timm_model(name, size, num_classes=num_classes, **options)
    model.pre_logits = None  # VGG's dense layers are most of its size, and no part of its features.
    model.to_empty(device="cpu").requires_grad_(False)
    norms = [module for module in model.modules() if isinstance(module, torch.nn.BatchNorm2d)]
    for key, values in model.named_parameters():
        if key.endswith(("gamma", "cls_token", "pos_embed")):
            values.uniform_(-0.5, 0.5)
    for module in model.modules():
        if isinstance(module, torch.nn.Conv2d):
            torch.nn.init.kaiming_uniform_(module.weight)
        if isinstance(module, torch.nn.Linear):
            torch.nn.init.kaiming_uniform_(module.weight, nonlinearity="linear")
        if isinstance(module, torch.nn.LayerNorm):
            module.weight.uniform_(0.5, 1.5)
        if getattr(module, "bias", None) is not None:
            module.bias.uniform_(-0.1, 0.4)
    momenta = [norm.momentum for norm in norms]
    for norm in norms:
        norm.reset_running_stats()
        norm.weight.uniform_(0.2, 1)
        norm.bias.add_(shift)
        norm.momentum = 1.0
    if norms:
        features_of(model.train(), torch.rand(12, *size, 1))
    for norm, momentum in zip(norms, momenta, strict=True):
        norm.momentum = momentum
        norm.running_var.mul_(torch.empty_like(norm.weight).uniform_(1, 1.5))
    return model.eval()


def decide_as(model, maps):
    """Makes each ReLU and max pool choose as it did in `maps`, which must hold its values but for rounding.

    Among millions of such choices rounding tips a few, and each makes an image's gradient jump."""
    maps = [values.permute(0, 3, 1, 2) for values in maps]

    def ours(x):
        alike = [values for values in maps if values.shape == x.shape]
        nearest = min(alike, key=lambda values: error(values[0], x[0]))
        assert error(nearest, x) < 1e-4
        return nearest

    for module in model.modules():
        if isinstance(module, torch.nn.ReLU):
            module.forward = lambda x: x * (ours(x.relu()) > 0)
        if isinstance(module, torch.nn.MaxPool2d):
            module.register_forward_pre_hook(
                lambda _, inputs: ours(*inputs) + (inputs[0] - inputs[0].detach())
            )


def train_on(case, folder, recipe, ranks=1, **settings):
    """The engine's weights after the steps of a Training or its like."""
    settings |= {"backbone": case.name, "recipe": recipe, "images": case.images, "class_weights": [1, 1, 1]}
    inputs = {"grey": case.grey, "labels": case.labels}
    return engine.probe(folder, "train", case.start, inputs, ranks, **settings)


class Training:
    """Steps of SGD on a backbone with a classifier. Each method returns how every tensor changed."""

    def __init__(self, name, images, lr):
        size = (107, 108) if name == "inception_resnet_v2" else whole_patches(name, (67, 72))
        self.name, self.images, self.lr = name, images, lr
        # The shift leaves few ReLUs near zero, where rounding could tip them.
        self.model = generated(name, size, shift=1.5).train().requires_grad_()
        self.classifier = torch.nn.Linear(self.model.num_features, 3)
        # With a class that shows in the image, the images' gradients add up and do not cancel.
        self.labels = torch.arange(sum(images)) % 2
        self.grey = torch.rand(sum(images), *size, 1) * (0.4 + 0.6 * self.labels.view(-1, 1, 1, 1))
        self.start = self.weights(self.model, self.classifier)

    def weights(self, model, classifier):
        head = classifier.state_dict(prefix=(TABLE[self.name]["classifier"] or "head.classifier") + ".")
        return {
            name: values for name, values in (model.state_dict() | head).items() if values.is_floating_point()
        }

    def pooled(self, model, grey, dtype):
        if self.name in CLASSIC:
            return features_of(model, grey).to(dtype).mean((1, 2))
        return model(coloured(model, grey)).to(dtype)

    def changes(self, weights):
        return {name: weights[name].double() - values for name, values in self.start.items()}

    def ours(self, folder, **settings):
        recipe = {"batch": max(self.images), "optimizer": "sgd", "lr": self.lr}
        return self.changes(train_on(self, folder, recipe, **settings))

    def timms(self, dtype=torch.float32, autocast=False):
        model, classifier = (copy.deepcopy(part).to(dtype) for part in (self.model, self.classifier))
        if autocast and TABLE[self.name]["patch"] > 1:
            # Autocast would keep a transformer's residual sums in fp32. The engine keeps all maps in bf16.
            for path, module in model.named_modules():
                if path.endswith(("pos_drop", "ls1", "ls2")):
                    module.register_forward_hook(lambda _, __, output: output.bfloat16())
        optimiser = torch.optim.SGD([*model.parameters(), *classifier.parameters()], self.lr, momentum=0.9)
        for grey, labels in zip(self.grey.split(self.images), self.labels.split(self.images), strict=True):
            with torch.autocast("cpu", enabled=autocast):
                features = self.pooled(model, grey.to(dtype), dtype)
            optimiser.zero_grad()
            F.cross_entropy(classifier(features), labels).backward()
            optimiser.step()
        return self.changes(self.weights(model, classifier))


@pytest.mark.parametrize("name", [name for name in TABLE if name != "rad_dino"])
def test_the_row_is_timms(name):
    row = TABLE[name]
    published = timm.get_pretrained_cfg(row["repository"].removeprefix("timm/") or row["timm_name"])
    if name not in CLASSIC and name != "convnext_tiny":
        assert published.hf_hub_id == timm.get_pretrained_cfg(name).hf_hub_id
    assert row["repository"] == published.hf_hub_id or row["url"] == published.url
    assert row["mean"] == pytest.approx(published.mean)
    assert row["deviation"] == pytest.approx(published.std)
    assert row["classifier"] in (published.classifier, "")
    assert f"| `{name}`" in (support.ROOT / "docs" / "backbones.md").read_text()


@pytest.mark.parametrize("name", EVERY)
def test_features_and_input_gradients(tmp_path, name):
    # Padding differs between odd and even sides, and these give both on the way down.
    size = (75, 108) if name == "inception_resnet_v2" else whole_patches(name, (43, 68))
    model = generated(name, size)
    grey = torch.rand(16 if name in CLASSIC else 4, *size, 1, requires_grad=True)
    features = features_of(model, grey.detach())
    gradient = torch.randn(features.shape)
    weights = {key: values for key, values in model.state_dict().items() if values.is_floating_point()}
    ours = engine.probe(tmp_path, "features", weights, {"grey": grey, "gradient": gradient}, backbone=name)
    assert error(ours["inference"], features) < 1e-4
    assert error(ours["features"], features) < 1e-4

    decide_as(model, [values for key, values in ours.items() if key.startswith("decisive.")])
    features_of(model, grey).backward(gradient)
    assert max(error(*pair) for pair in zip(ours["input_gradient"], grey.grad, strict=True)) < 1e-4


@pytest.mark.parametrize("name", TRAINED)
@pytest.mark.parametrize(("images", "lr"), [([8], 1), ([4, 3], 1e-4)], ids=["gradients", "steps"])
def test_updates(tmp_path, name, images, lr):
    training = Training(name, images, lr)
    ours, exact, rounded = training.ours(tmp_path), training.timms(torch.float64), training.timms()
    for key, change in exact.items():
        # Some changes, such as that of a bias before a batch norm, are nothing but rounding.
        rounding = 3 * (rounded[key] - change).norm() + 2e-7 * training.start[key].norm()
        assert (ours[key] - change).norm() <= 0.02 * change.norm() + rounding, key


@pytest.mark.bf16
@pytest.mark.parametrize("name", TRAINED)
def test_bf16_gradients_are_as_near_to_fp32_as_those_of_autocast(tmp_path, name):
    training = Training(name, [8], lr=1)
    ours, autocast = training.ours(tmp_path, precision="bf16"), training.timms(autocast=True)
    exact = training.timms()

    def errors(changes):
        return [(changes[key] - x).norm() / x.norm() for key, x in exact.items() if x.dim() > 1]

    # Below the first bound fp32 was used. Above the last, the yardstick would tell nothing.
    assert 0.002 < median(errors(ours)) < 1.5 * median(errors(autocast)) < 0.3
    # Which layer a tipped ReLU hits is chance, so any may be about as far off as autocast's worst.
    worst = 1.5 * max(errors(autocast))
    for key, change in exact.items():
        # The gradient of a norm's bias may cancel to nothing, so its weight's sets the scale.
        weight = exact[key.replace(".bias", ".weight")]
        scale = max(change.norm(), weight.norm() if weight.dim() == 1 else 0)
        allowed = max(worst * change.norm(), 0.02 * scale + 2.5 * (autocast[key] - change).norm())
        assert (ours[key] - change).norm() <= allowed, key
