"""The commands that need no trained model. `consilium COMMAND --help` lists each one's options."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from consilium.program import call
from consilium.results import Results, Run
from consilium.words import Place, Study, study_word, with_saved_tables


def ingest(*sources: Place, output: Place, **options: Any) -> Path:
    """Reads images and labels into a store, and returns its folder."""
    printed = call("ingest", *sources, output=output, **options)
    if not options.get("quiet"):
        print(printed, end="")
    return Path(output)


def audit(store: Place, **options: Any) -> dict[str, Any]:
    """Duplicates, doubtful pairs, conflicts and leaks, as in audit.json."""
    call("audit", store, **options)
    return json.loads(Path(options.get("output") or Path(store, "audit.json")).read_bytes())


def preview(store: Place, output: Place, study: Study | None = None, **options: Any) -> Path:
    """Writes the images as they are stored, or as a study augments them."""
    with tempfile.TemporaryDirectory() as folder:
        word = None if study is None else study_word(study, options, Path(folder))
        call("preview", store, output=output, study=word, **options)
    return Path(output)


def studies(name: str | None = None) -> str:
    """The list of built-in studies, or the text of one."""
    return call("studies", *([name] if name else []))


def weights(study: Study, **options: Any) -> str:
    """Downloads a study's weights ahead of an offline job."""
    return on_study("weights", study, options)


def doctor(study: Study = "quick", **options: Any) -> str:
    """What was checked. A problem is a ConsiliumError."""
    return on_study("doctor", study, options)


def plan(study: Study, data: Place, output: Place, **options: Any) -> str:
    """What `run` would do, with its estimates. Changes nothing."""
    return on_study("run", study, {"data": data, "output": output, "dry_run": True, **options})


def run(study: Study, data: Place, output: Place, **options: Any) -> Run:
    """Trains, cross-validates and combines. The same call again resumes."""
    start("run", study, data, output, options)
    return Run(output)


def submit(study: Study, data: Place, output: Place, sbatch: Sequence[str] = (), **options: Any) -> Run:
    """Hands the run to Slurm, with further words for sbatch. Follow it with the result's `status()`."""
    start("submit", study, data, output, {"last": sbatch, **options})
    return Run(output)


def demo(output: Place = "demo-run", **options: Any) -> Run:
    """A small study on generated images."""
    call("demo", output=output, **options)
    return Run(output)


def combine(source: Place, output: Place, **options: Any) -> Results:
    """Ensembles and a report from a run or a table of predictions."""
    call("combine", source, output=output, **options)
    return Results(output)


def on_study(command: str, study: Study, options: dict[str, Any]) -> str:
    with tempfile.TemporaryDirectory() as folder:
        return call(command, study_word(study, options, Path(folder)), **options)


def start(command: str, study: Study, data: Place, output: Place, options: dict[str, Any]) -> None:
    """A queued job and a later resume read their study and labels again, so those stay beside the run."""
    if options.get("dry_run"):
        raise TypeError("a dry run gives no results; use consilium.plan or consilium.call")
    folder = Path(f"{Path(output).resolve()}-inputs")
    options["labels"] = with_saved_tables(options.get("labels"), folder)
    call(command, study_word(study, options, folder), data=data, output=output, **options)
