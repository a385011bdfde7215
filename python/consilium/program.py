"""Starts the program, passes its progress on, and turns its failures into exceptions."""

import shutil
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from consilium.words import Place, option_words, path_word

PREFIX = "consilium: "


class ConsiliumError(RuntimeError):
    """The program failed. The text is its own message."""


class InputError(ConsiliumError, ValueError):
    """It refused its input or its options."""


class Stopped(ConsiliumError):
    """A signal stopped it with its state saved. The same call resumes."""


def call(
    command: str, *arguments: Place, quiet: bool = False, last: Sequence[str] = (), **options: Any
) -> str:
    """Runs `consilium COMMAND` and returns its standard output. The words `last` follow a `--`.

    Ctrl-C lets the program save its state, and then raises KeyboardInterrupt.
    """
    program = shutil.which("consilium")
    if program is None:
        raise ConsiliumError("the program 'consilium' is not on the PATH")
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+", encoding="utf-8") as output:
        words = [program, command, *map(path_word, arguments), *option_words(options, Path(folder))]
        with subprocess.Popen(
            [*words, *(["--", *last] if last else [])],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        ) as process:
            log = follow(process, quiet)
        output.seek(0)
        printed = output.read()
    if process.returncode == 0:
        return printed
    kind = {2: InputError, 75: Stopped}.get(process.returncode, ConsiliumError)
    raise kind(message_in(log) or printed.strip() or f"consilium ended with status {process.returncode}")


def follow(process: "subprocess.Popen[str]", quiet: bool) -> list[str]:
    """The last lines of its standard error, once it has ended."""
    assert process.stderr
    lines: deque[str] = deque(maxlen=1000)
    interrupted = False
    while True:
        try:
            for line in process.stderr:
                lines.append(line)
                if not quiet:
                    print(line, end="", file=sys.stderr, flush=True)
            process.wait()
            break
        except KeyboardInterrupt:
            interrupted = True
            process.terminate()
    if interrupted:
        raise KeyboardInterrupt
    return list(lines)


def message_in(log: Sequence[str]) -> str:
    """The last error with the lines after it. A failed member has none, so the log's end must serve."""
    starts = [number for number, line in enumerate(log) if line.startswith(PREFIX)]
    return "".join(log[starts[-1] :] if starts else log[-10:]).removeprefix(PREFIX).strip()
