"""What the benchmarks have in common: generated images, timed commands and a printed table."""

import contextlib
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

sys.path.append(str(Path(__file__).resolve().parents[1] / "reference"))
import support  # noqa: E402

PROGRAM = support.PROGRAM


@dataclass
class Measured:
    seconds: float
    peak_mib: float  #: Resident memory, summed over the command's processes.
    output: str


def write_images(folder: Path, count: int, side: int = 256, seed: int = 0) -> Path:
    """About `count` PNG files in three class folders."""
    return support.write_class_folders(folder, count // 3, size=(side, side), seed=seed)


def resident_bytes(root: psutil.Process) -> int:
    total = 0
    with contextlib.suppress(psutil.Error):
        for process in [root, *root.children(recursive=True)]:
            with contextlib.suppress(psutil.Error):
                total += process.memory_info().rss
    return total


def timed(*command: object) -> Measured:
    """Runs a command to its end. A failure raises RuntimeError with the end of its log."""
    words = [str(word) for word in command]
    samples, ended = [0], threading.Event()

    def watch(root: psutil.Process) -> None:
        while not ended.wait(0.25):
            samples.append(resident_bytes(root))

    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        child = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=log, text=True)
        threading.Thread(target=watch, args=(psutil.Process(child.pid),), daemon=True).start()
        output, _ = child.communicate()
        seconds = time.perf_counter() - start
        ended.set()
        if child.returncode != 0:
            log.seek(0)
            raise RuntimeError(f"{' '.join(words)} gave {child.returncode}\n{log.read()[-3000:]}")
    return Measured(seconds, max(samples) / 2**20, output)


def processor() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    name = next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), "CPU")
    return f"{name}, {len(os.sched_getaffinity(0))} cores"


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """In Markdown."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for row in (header, ["-" * width for width in widths], *rows):
        print("| " + " | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) + " |")
