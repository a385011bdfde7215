"""The folders that the program writes, as pandas tables."""

import html
import io
import json
import os
import re
from pathlib import Path
from typing import Any

import pandas as pd

from consilium.program import call
from consilium.words import Place

NUMBERS = re.compile(r"p_.*|probability|in_training_data|above_threshold")
#: The apostrophe that keeps a spreadsheet from running a name as a formula.
GUARD = re.compile(r"^'(?=['\s]*[-=+@])")


def read_table(source: Path | io.StringIO) -> pd.DataFrame:
    """Names stay text, so that the image "007" is not 7 and the class "NA" is not missing."""
    table = pd.read_csv(source, dtype=str, keep_default_na=False)
    for name, column in table.items():
        if NUMBERS.fullmatch(name) or (name == "fold" and column.str.isdecimal().all()):
            table[name] = pd.to_numeric(column)
        else:
            table[name] = column.str.replace(GUARD, "", regex=True)
    return table


class Folder:
    def __init__(self, folder: Place) -> None:
        self.folder = Path(folder).resolve()

    def __fspath__(self) -> str:
        return os.fspath(self.folder)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({os.fspath(self)!r})"


class Results(Folder):
    """What `run`, `combine` or `evaluate` wrote. In a notebook it shows its report."""

    @property
    def summary(self) -> dict[str, Any]:
        """All of metrics.json."""
        return json.loads((self.folder / "metrics.json").read_bytes())

    @property
    def metrics(self) -> pd.DataFrame:
        """A row for each model, on the test images."""
        rows = {name: plain_values(model) for name, model in self.summary["models"].items()}
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")

    @property
    def class_metrics(self) -> pd.DataFrame:
        """A row for each model and each class or finding."""
        rows = [
            {"model": model, "class": name, **plain_values(values)}
            for model, figures in self.summary["models"].items()
            for name, values in figures["classes"].items()
        ]
        return pd.DataFrame(rows).set_index(["model", "class"])

    @property
    def predictions(self) -> pd.DataFrame:
        """Every model's probabilities for each fold's validation and test images."""
        return read_table(self.folder / "predictions.csv")

    def _repr_html_(self) -> str | None:
        report = self.folder / "report.html"
        if not report.exists():
            return None
        page = html.escape(report.read_text(encoding="utf-8"))
        style = "width: 100%; height: 800px; border: 0"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'


class Model(Folder):
    """A finished run or a bundle, for use on new images. `model=` and `fold=` choose within it."""

    def predict(self, *images: Place, **options: Any) -> pd.DataFrame:
        """A row for each image in those files and folders."""
        printed = call("predict", self, *images, **options)
        return read_table(Path(options["output"]) if options.get("output") else io.StringIO(printed))

    def explain(self, *images: Place, output: Place, **options: Any) -> pd.DataFrame:
        """Writes Grad-CAM overlays, and lists them."""
        return read_table(io.StringIO(call("explain", self, *images, output=output, **options)))

    def evaluate(self, data: Place, output: Place, **options: Any) -> Results:
        """Scores the model on another labelled set."""
        call("evaluate", self, data=data, output=output, **options)
        return Results(output)

    def export(self, output: Place, **options: Any) -> "Model":
        """Writes a bundle to hand over."""
        call("export", self, output=output, **options)
        return Model(output)


class Run(Results, Model):
    """A run folder."""

    @property
    def splits(self) -> pd.DataFrame:
        """Each image's part in each fold."""
        return read_table(self.folder / "splits.csv")

    def status(self) -> str:
        """Its progress and the time left."""
        return call("status", self)


def plain_values(figures: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in figures.items() if not isinstance(value, dict | list)}
