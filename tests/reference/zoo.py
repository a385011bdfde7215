"""Reaches backbones, weights and classical models through tests/network/probe.cpp."""

import json
from collections.abc import Mapping
from typing import Any

import support

PROBE = support.BIN / "zoo_probe"


def ask(*words: object, env: Mapping[str, str] | None = None) -> Any:
    return json.loads(support.run(PROBE, *words, env=env).stdout)


def refusal(*words: object, env: Mapping[str, str] | None = None) -> str:
    """The message of a request that must fail as bad input."""
    return support.run(PROBE, *words, env=env, status=2).stderr
