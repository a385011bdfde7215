"""From Python's values to the words of a command line."""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

Place = str | os.PathLike[str]
#: A built-in study's name, a study file, or the tables of one.
Study = Place | Mapping[str, Any]

#: These take one list with commas. Other options are repeated.
JOINED = {"header", "findings"}


def path_word(place: Place) -> str:
    word = os.fspath(place)
    return f"./{word}" if word.startswith("-") else word


def toml_value(value: Any) -> str:
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key} = {toml_value(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple | range):
        return "[" + ", ".join(map(toml_value, value)) + "]"
    if value is None:
        raise TypeError("a study has no None; leave the key out")
    return json.dumps(os.fspath(value) if isinstance(value, os.PathLike) else value, ensure_ascii=False)


def saved_table(table: pd.DataFrame, folder: Path) -> Path:
    """Named by its content and written once, so that a second run finds its store up to date."""
    text = table.to_csv(index=any(name is not None for name in table.index.names)).encode()
    path = folder / f"labels-{hashlib.sha256(text).hexdigest()[:12]}.csv"
    if not path.exists() or path.read_bytes() != text:
        folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text)
    return path


def with_saved_tables(labels: Any, folder: Path) -> list[Any]:
    tables = labels if isinstance(labels, list | tuple) else [labels]
    return [saved_table(each, folder) if isinstance(each, pd.DataFrame) else each for each in tables]


def option_words(options: Mapping[str, Any], folder: Path) -> list[str]:
    """`folder` takes the pandas tables among the labels."""
    words = []
    for keyword, value in options.items():
        name = keyword.rstrip("_").replace("_", "-")
        if name == "labels":
            value = with_saved_tables(value, folder)
        elif isinstance(value, Mapping):
            value = [f"{key}={toml_value(item) if name == 'set' else item}" for key, item in value.items()]
        elif name in JOINED and isinstance(value, list | tuple):
            value = ",".join(value)
        for item in value if isinstance(value, list | tuple) else [value]:
            if item is not None and item is not False:
                words.append(f"--{name}" if item is True else f"--{name}={item}")
    return words


def study_word(study: Study, options: dict[str, Any], folder: Path) -> Place:
    """A dict's tables go before `options["set"]`, where paths count from the current folder."""
    if not isinstance(study, Mapping):
        return study
    settings = {}
    for key, value in study.items():
        if key in ("member", "ensemble"):
            settings.update({f"{key}.{name}": table for name, table in value.items()})
        elif key != "include":
            settings[key] = value
    later = option_words({"set": options.get("set")}, folder)
    options["set"] = [word.removeprefix("--set=") for word in option_words({"set": settings}, folder) + later]
    included = {
        name: os.path.abspath(other) if os.path.isfile(other) else other
        for name, other in study.get("include", {}).items()
    }
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "study.toml"
    path.write_text(f"include = {toml_value(included)}\n" if included else "", encoding="utf-8")
    return path
