"""Runs jobs in the background so that tests and benchmarks can watch and disturb them."""

import contextlib
import json
import os
import random
import signal
import subprocess
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import psutil
import support

T = TypeVar("T")
STOPPED = 75
MARK = "CONSILIUM_TEST_JOB"
VICTIMS = ("worker", "rank 0", "everything", "launcher")

#: Small, yet with frozen layers, augmentation, dropout, snapshots and replicas, whose state a resume needs.
STUDY = """
[split]
folds = 2
validation = 0.2

[run]
threads = 1
device = "cpu"
checkpoint_seconds = 0.1

[train]
size = [32, 32]
epochs = 4
batch = 8
weights = "none"
augment = { rotate = 10, hflip = true }

[member.single]
backbone = "resnet18"
freeze = "layer4.0"
head = { hidden = [16], dropout = 0.3 }
snapshots = 2
replicas = 1

[member.pair]
backbone = "resnet18"
freeze = "backbone"
head = { batch_norm = true, hidden = [16] }
replicas = 2
"""


def wait_until(condition: Callable[[], T], seconds: float = 120, pause: float = 0.02) -> T:
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(pause)
    return result


def events(folder: Path, kind: str | None = None) -> list[dict[str, Any]]:
    path = folder / "events.jsonl"
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [event for event in map(json.loads, lines) if kind in (None, event["event"])]


def marked_processes(mark: str) -> list[psutil.Process]:
    """The living processes that inherited the mark, however far they have moved from their parent."""
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if process.environ().get(MARK) == mark and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def kill(processes: Sequence[psutil.Process]) -> None:
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


class Job:
    """A command in the background. Leaving its `with` block ends whatever is left of it."""

    def __init__(self, *command: object, env: Mapping[str, str] | None = None, terminal: int | None = None):
        self.mark = uuid.uuid4().hex
        self.output = tempfile.TemporaryFile("a+")  # noqa: SIM115 - closed by __exit__
        self.process = subprocess.Popen(
            [str(word) for word in command],
            stdout=self.output,
            stderr=terminal or self.output,
            env={**os.environ, **(env or {}), MARK: self.mark},
        )

    def __enter__(self) -> "Job":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(30)
        kill(self.processes())
        self.process.wait()
        self.output.close()

    def processes(self) -> list[psutil.Process]:
        return marked_processes(self.mark)

    def ranks(self) -> dict[int, psutil.Process]:
        found = {}
        for process in self.processes():
            with contextlib.suppress(psutil.Error):
                if process.cmdline()[1:2] == ["train"]:
                    found[int(process.environ().get("PMIX_RANK", 0))] = process
        return found

    def log(self) -> str:
        self.output.seek(0)
        return self.output.read()

    def until(self, condition: Callable[[], object]) -> None:
        """Waits for something that has to happen before the job ends."""
        wait_until(lambda: condition() or self.process.poll() is not None)
        assert condition(), self.log()

    def finish(self, *statuses: int) -> str:
        """Waits for one of these exit statuses, checks that no process is left, and returns the log."""
        assert self.process.wait(300) in statuses, f"status {self.process.returncode}\n{self.log()}"
        killed = self.process.returncode == -signal.SIGKILL
        wait_until(lambda: not self.processes(), 20 if killed else 0)
        return self.log()


def toy_command(
    folder: Path, tasks: Sequence[Mapping[str, object]], workers: int, frozen_seconds: float = 120
) -> list[object]:
    """Runs tests/cluster/toy_worker.cpp under the real launcher code. Unnamed tasks become t0, t1..."""
    named = [{"name": f"t{number}", **task} for number, task in enumerate(tasks)]
    work = folder.with_suffix(".json")
    work.write_text(json.dumps({"folder": str(folder), "frozen_seconds": frozen_seconds, "tasks": named}))
    return [support.BIN / "toy" / "toy_launcher", work, folder, workers, frozen_seconds]


def small_study(folder: Path, text: str = STUDY, count: int = 16) -> list[object]:
    """Writes a study and its store, and returns the words that name them to `run` or `submit`."""
    images = support.write_class_folders(folder / "images", count, size=(32, 32))
    support.consilium("ingest", images, "-o", folder / "store")
    (folder / "study.toml").write_text(text)
    return [folder / "study.toml", "--data", folder / "store", "--no-report"]


def kill_and_resume(command: Sequence[object], seed: int, seconds: float) -> str:
    """Kills part of a two-worker run within `seconds` of its start, and sees the run through to its end.

    The seed chooses victim and moment. Returns the victim, or "nobody" if the moment came too late.
    """
    victim = VICTIMS[seed % len(VICTIMS)]
    with Job(*command) as job:
        time.sleep(random.Random(seed).uniform(0, seconds))
        if victim in ("worker", "rank 0"):
            rank = int(victim == "worker")
            wait_until(lambda: rank in job.ranks() or job.process.poll() is not None)
            targets = [process for number, process in job.ranks().items() if number == rank]
        else:
            targets = [p for p in job.processes() if victim == "everything" or p.pid == job.process.pid]
        kill(targets)
        job.finish(0, -signal.SIGKILL)
    if job.process.returncode != 0:
        with Job(*command) as job:
            job.finish(0)
    return victim if targets else "nobody"


@contextlib.contextmanager
def small_disk(folder: Path, size: str) -> Iterator[Callable[[str], object]]:
    """Mounts a tmpfs, which needs root. Gives a function that changes its size."""
    folder.mkdir()
    support.run("mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", folder)
    try:
        yield lambda other: support.run("mount", "-o", f"remount,size={other}", folder)
    finally:
        support.run("umount", "--lazy", folder)


def can_mount() -> bool:
    """Also whether this process may make a network namespace."""
    return (
        os.geteuid() == 0 and support.run("unshare", "--mount", "--net", "true", status=None).returncode == 0
    )
