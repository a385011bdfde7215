"""Reaches the engine through tests/engine/probe.cpp."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import support
import torch
from safetensors.torch import load_file, save_file

Tensors = Mapping[str, torch.Tensor]

LOCAL = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,sm", "PRTE_MCA_if_include": "lo"}
NCCL = {"NCCL_SOCKET_IFNAME": "lo", "NCCL_IB_DISABLE": "1"}


def probe(
    folder: Path, action: str, weights: Tensors, inputs: Tensors, ranks: int = 1, **settings: Any
) -> Tensors:
    files = {name: str(folder / name) for name in ("weights", "in", "out")}
    for name, tensors in ("weights", weights), ("in", inputs):
        save_file({key: values.detach().float().contiguous() for key, values in tensors.items()}, files[name])
    command: list[object] = [support.BIN / "engine_probe", json.dumps({"do": action, **files, **settings})]
    if ranks > 1:
        command = ["mpirun", "--oversubscribe", "-n", ranks, *command]
    support.run(*command, env={**LOCAL, **NCCL}, timeout=300)
    result = {name: values.clone() for name, values in load_file(files["out"]).items()}
    for file in files.values():
        Path(file).unlink()
    return result


def error(ours: torch.Tensor, theirs: torch.Tensor) -> float:
    """The largest difference, relative to the largest value."""
    assert ours.shape == theirs.shape
    return float((ours - theirs.detach()).abs().max() / theirs.detach().abs().max())
