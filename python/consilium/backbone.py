"""A PyTorch module as a file that a study can name as its `backbone`."""

import copy
from pathlib import Path
from typing import Any

from consilium.words import Place


def save_backbone(module: Any, path: Place, size: int | tuple[int, int] = 224, channels: int = 3) -> Path:
    """Exports a module that turns [images, channels, height, width] into feature maps or features.

    Leave its classifier out. `size` is a side, or the height and width, and `channels` is 1 or 3.
    """
    import torch

    path = Path(path)
    if path.suffix != ".pt2":
        raise ValueError(f"a study knows a network's file by the ending .pt2, which {path} lacks")
    example = torch.zeros(2, channels, *((size, size) if isinstance(size, int) else size))
    program = torch.export.export(copy.deepcopy(module).cpu().float().eval(), (example,))
    path.parent.mkdir(parents=True, exist_ok=True)
    torch.export.save(program, path)
    return path
