"""Tiny networks that use what real ones use, in the ways that are hard to import."""

import math
from collections.abc import Callable

import torch
import torch.nn.functional as F
from timm.models.vision_transformer import Block
from torch import Tensor, nn


class Convolutional(nn.Module):
    """Takes any size, and gives a map."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(3, 8, 3, 1, 1, bias=False), nn.BatchNorm2d(8, momentum=0.3), nn.ReLU(True)
        )
        self.pool = nn.MaxPool2d(3, 2, ceil_mode=True)
        self.block = nn.Sequential(nn.Conv2d(8, 8, 3, padding=1, groups=8), nn.BatchNorm2d(8), nn.SiLU(True))
        self.excite = nn.Conv2d(8, 8, 1)
        self.dilated = nn.Sequential(
            nn.Conv2d(4, 4, 3, padding="same", dilation=2), nn.GroupNorm(2, 4), nn.Hardswish()
        )
        self.twice = nn.Conv2d(8, 8, 1)
        self.between = nn.Sequential(nn.Conv2d(8, 8, 1), nn.ReLU6(True))
        self.gain = nn.Parameter(torch.rand(8, 1, 1))
        self.last = nn.Conv2d(16, 6, 1)

    def forward(self, x: Tensor) -> Tensor:
        x = self.pool(self.stem(x))
        y = self.block(x)
        x = x + y * self.excite(y.mean((2, 3), keepdim=True)).sigmoid()
        kept, changed = x.chunk(2, 1)
        x = torch.cat([kept, self.dilated(changed)], 1)
        x = x.unflatten(1, (2, 4)).transpose(1, 2).flatten(1, 2)
        x = self.twice(self.between(self.twice(x))).clone()
        x[:, :3] += y[:, 5:]
        x[:, 7] = 0.5
        with torch.no_grad():
            largest = x.abs().amax(1, keepdim=True)
        x = self.last(
            torch.cat([x * self.gain / (1 + largest), F.avg_pool2d(x, 3, 1, 1, count_include_pad=False)], 1)
        )
        return x


class Transformer(nn.Module):
    """Takes 16 x 16 pixels, and gives tokens."""

    def __init__(self) -> None:
        super().__init__()
        self.patches = nn.Conv2d(3, 8, 4, 4)
        self.windows = nn.Linear(8, 24)
        self.table = nn.Parameter(torch.randn(7, 2))
        self.places: Tensor
        self.allowed: Tensor
        self.register_buffer("places", torch.arange(4)[:, None] - torch.arange(4) + 3, persistent=False)
        self.register_buffer("allowed", (torch.rand(4, 1, 4, 4) > 0.3) | torch.eye(4, dtype=torch.bool))
        self.token = nn.Parameter(torch.randn(1, 1, 8))
        self.positions = nn.Parameter(torch.randn(1, 17, 8))
        self.blocks = nn.Sequential(*(Block(8, 2, qkv_bias=True, init_values=0.5) for _ in range(2)))
        self.attention = nn.MultiheadAttention(8, 2, batch_first=True)
        self.norm = nn.LayerNorm(8)

    def in_windows(self, x: Tensor) -> Tensor:
        x = x.roll((1, 1), (1, 2)).view(-1, 2, 2, 2, 2, 8).transpose(2, 3).reshape(-1, 4, 8)
        query, key, value = self.windows(x).view(-1, 4, 3, 2, 4).permute(2, 0, 3, 1, 4)
        bias = self.table[self.places].permute(2, 0, 1).masked_fill(~self.allowed, -math.inf)
        bias = bias.expand(x.shape[0] // 4, -1, -1, -1, -1).reshape(-1, 2, 4, 4)
        x = F.scaled_dot_product_attention(query, key, value, bias).transpose(1, 2)
        return x.reshape(-1, 2, 2, 2, 2, 8).transpose(2, 3).reshape(-1, 16, 8)

    def forward(self, x: Tensor) -> Tensor:
        x = self.in_windows(self.patches(x).permute(0, 2, 3, 1))
        x = self.blocks(torch.cat([self.token.expand(x.shape[0], -1, -1), x], 1) + self.positions)
        x = self.norm(x + self.attention(x, x, x, need_weights=False)[0])
        return x


def assorted(x: Tensor, w: Tensor) -> list[Tensor]:
    """`x` is [images, 4, 6, 6], and `w` is [4, 4, 3, 3]."""
    line, rows = torch.arange(6), x.flatten(2)
    across, down = torch.meshgrid(torch.linspace(-1, 1, 6), line.float(), indexing="xy")
    activations = (
        F.mish,
        F.softplus,
        F.elu,
        F.selu,
        F.celu,
        F.leaky_relu,
        F.hardsigmoid,
        F.hardtanh,
        torch.erf,
    )
    return [
        *(activation(x) for activation in activations),
        F.gelu(x, approximate="tanh"),
        F.prelu(x, w[0, :, 0, 0]),
        F.glu(x, 1),
        (2 - x).square().add(1).rsqrt(),
        x.abs().log1p().pow_(2),
        x.clamp(-0.5, 0.7),
        torch.max(x, -x.flip(3)),
        torch.where((x > 0) & (line != 2), x, 0.3 * x.cos()),
        x * (line // 2 + line % 4),
        x * across + down.sin(),
        torch.addcmul(x, x, x.tanh(), value=0.5),
        torch.lerp(x, x.exp(), 0.25),
        x.cumsum(2),
        x.log_softmax(1),
        x.sum(1),
        x.max(2).values,
        x.amin((1, 3)),
        x.logsumexp(3),
        x.std((2, 3)),
        *torch.var_mean(x, 1, correction=0),
        F.normalize(x),
        x.norm(1, 2),
        torch.stack([x, x.mT], 2),
        x.movedim(1, 3).narrow(1, 1, 3),
        *x.split([1, 3], 1),
        x.repeat(1, 2, 1, 1),
        x.repeat_interleave(2, 3),
        x.unfold(2, 3, 2),
        x[:, :, [4, 0]],
        x.index_select(1, line[1:3]),
        x.gather(3, line.flip(0).expand_as(x)),
        x + x.new_ones(x.shape).cumsum(1),
        F.pad(x, (1, 0, 2, 1), value=0.5),
        F.pad(x, (1, 2, 2, 1), "reflect"),
        F.pad(x, (1, 1, 0, 2), "replicate"),
        F.interpolate(x, scale_factor=1.5),
        F.interpolate(x, (7, 9), mode="bilinear"),
        F.interpolate(x, scale_factor=2, mode="bicubic", align_corners=True),
        F.pixel_shuffle(x, 2),
        F.adaptive_avg_pool2d(x, (4, 3)),
        F.adaptive_max_pool2d(x, 2),
        F.max_pool2d(x, 2, (1, 2), dilation=2),
        F.avg_pool2d(x, (2, 3), (3, 2), ceil_mode=True),
        F.avg_pool2d(x, 3, 2, ceil_mode=True),
        F.avg_pool1d(rows, 5, 4, 2),
        F.conv2d(x, F.batch_norm(w.view(1, 4, -1), None, None, training=True).view_as(w), stride=(2, 1)),
        F.conv_transpose2d(x, w, stride=2),
        F.conv1d(rows, w[..., 0]),
        F.instance_norm(x),
        F.channel_shuffle(x, 2),
        F.layer_norm(x, (6, 6)),
        F.rms_norm(x, (6,), eps=1e-3),
        F.linear(rows, w.flatten(1)),
        w[..., 0, 0] @ rows,
        torch.einsum("bci,bdi->bcd", rows, rows),
        torch.einsum("...i,oi->o...", rows, w.flatten(1)).transpose(0, 1),
        torch.baddbmm(w[..., 0, 0], rows, rows.mT, alpha=0.1),
    ]


class Assorted(nn.Module):
    """Takes one channel of 12 x 12 pixels, and gives features."""

    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Conv2d(1, 4, 2, 2)
        self.kernel = nn.Parameter(torch.randn(4, 4, 3, 3) / 4)

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([result.flatten(1) for result in assorted(self.first(x), self.kernel)], 1)


class Following(nn.Module):
    """A convolution, and then `rest`."""

    def __init__(self, rest: Callable[[Tensor], object]) -> None:
        super().__init__()
        self.first, self.rest = nn.Conv2d(3, 4, 4, 4), rest

    def forward(self, x: Tensor) -> object:
        return self.rest(self.first(x))
