"""Consilium from Python: each function runs the program's command of that name.

Keywords are the command's options, with `_` for `-`. True gives a switch, a list repeats an option, and a
dict gives KEY=VALUE pairs. `labels` may be a pandas table. `quiet=True` hides the progress.
"""

from consilium.backbone import save_backbone
from consilium.commands import (
    audit,
    combine,
    demo,
    doctor,
    ingest,
    plan,
    preview,
    run,
    studies,
    submit,
    weights,
)
from consilium.program import ConsiliumError, InputError, Stopped, call
from consilium.results import Model, Results, Run

__all__ = [
    "ConsiliumError",
    "InputError",
    "Model",
    "Results",
    "Run",
    "Stopped",
    "audit",
    "call",
    "combine",
    "demo",
    "doctor",
    "ingest",
    "plan",
    "preview",
    "run",
    "save_backbone",
    "studies",
    "submit",
    "weights",
]
