"""Runs clang-tidy on all cores, and remembers the files that were clean."""

import argparse
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

CLEAN = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "consilium" / "tidy"


@dataclass
class Unit:
    build: Path
    file: str
    command: list[str]  #: Without its output.


@cache
def output_of(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


def units_of(build: Path) -> dict[Path, Unit]:
    units = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file, words = Path(entry["file"]), shlex.split(entry["command"])
        if file.suffix == ".cpp" and not file.is_relative_to(build):
            output = words.index("-o")
            units[file.resolve()] = Unit(build, str(file), words[:output] + words[output + 2 :])
    return units


def fingerprint(unit: Unit) -> str:
    """Of all that decides the verdict, but not of where the checkout lies."""
    source = subprocess.run([*unit.command, "-E", "-fdirectives-only"], cwd=unit.build, capture_output=True)
    settings = (
        output_of("clang-tidy", "--version")
        + (unit.build.parent / ".clang-tidy").read_text()
        + str(unit.command)
    )
    text = settings.encode() + source.stdout + source.stderr
    return hashlib.sha256(text.replace(bytes(unit.build.parent), b"")).hexdigest()


def toolchain(compiler: str) -> list[str]:
    """Makes clang read the headers that this GCC reads."""
    return [
        f"--gcc-install-dir={Path(output_of(compiler, '-print-libgcc-file-name')).parent}",
        f"--sysroot={output_of(compiler, '-print-sysroot')}",
        f"-isystem{Path(compiler).parents[1] / 'include'}",
        "-Wno-error",
    ]


def is_clean(unit: Unit) -> bool:
    mark = CLEAN / fingerprint(unit)
    if mark.exists():
        return True
    extra = [f"--extra-arg={word}" for word in toolchain(unit.command[0])]
    command = ["clang-tidy", "--quiet", f"-p={unit.build}", *extra, unit.file]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode == 0:
        mark.touch()
    else:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="default: all that the builds compile")
    parser.add_argument(
        "--build", type=Path, action="append", required=True, help="the first to hold a file wins"
    )
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    units = {file: unit for build in options.build[::-1] for file, unit in units_of(build.absolute()).items()}
    files = [file.resolve() for file in options.files] or list(units)
    if unknown := [str(file) for file in files if file not in units]:
        parser.error(f"no build compiles {', '.join(unknown)}")
    CLEAN.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(options.jobs) as pool:
        clean = sum(pool.map(is_clean, [units[file] for file in files]))
    print(f"clang-tidy: {clean} of {len(files)} files are clean")
    return clean != len(files)


if __name__ == "__main__":
    sys.exit(main())
