"""Leaves out the tests that cannot run on this machine and says so, and makes the runs that files share."""

import os
import shutil
import urllib.error
import urllib.request
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import hosts
import jobs
import pytest
import support
from lab import FinishedLab
from served import Served

LEFT_OUT = pytest.StashKey[Counter[str]]()


def hub_answers() -> bool:
    if os.environ.get("HF_HUB_OFFLINE", "0") not in ("", "0"):
        return False
    hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co")
    try:
        urllib.request.urlopen(f"{hub}/timm/resnet18.a1_in1k/resolve/main/config.json", timeout=20).close()
    except (urllib.error.URLError, TimeoutError):
        return False
    return True


def needs(config: pytest.Config) -> dict[str, tuple[Callable[[], object], str]]:
    """For each mark: whether its tests can run here, and what they need."""
    flags = Path("/proc/cpuinfo").read_text()
    return {
        "slow": (lambda: config.getoption("--slow"), "the option --slow"),
        "real_data": (lambda: support.DATA.is_dir(), "real images in $CONSILIUM_TEST_DATA"),
        "slurm": (hosts.is_possible, "Slurm's daemons, bindfs, iproute2, FUSE and root"),
        "mount": (jobs.can_mount, "root, with the right to mount"),
        "browser": (lambda: shutil.which("chromium"), "Chromium"),
        "network": (hub_answers, "the Hugging Face hub"),
        "bf16": (lambda: "avx512_bf16" in flags, "a processor with bf16"),
        "int8": (lambda: "avx512_bf16" in flags and "amx_bf16" not in flags, "bf16 without AMX"),
        "gpu": (lambda: Path("/dev/nvidiactl").exists(), "an NVIDIA GPU"),
    }


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--slow", action="store_true", help="also run the tests marked slow")


def pytest_configure(config: pytest.Config) -> None:
    config.stash[LEFT_OUT] = Counter()
    for mark, (_, need) in needs(config).items():
        config.addinivalue_line("markers", f"{mark}: needs {need}")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    for mark, (available, need) in needs(config).items():
        marked = [item for item in items if item.get_closest_marker(mark)]
        if marked and not available():
            config.stash[LEFT_OUT][need] = len(marked)
            config.hook.pytest_deselected(items=marked)
            items[:] = [item for item in items if item not in marked]


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter, config: pytest.Config) -> None:
    for need, count in config.stash[LEFT_OUT].items():
        terminalreporter.write_line(f"left out: {count} tests that need {need}")


@pytest.fixture(scope="session")
def lab(tmp_path_factory: pytest.TempPathFactory) -> FinishedLab:
    return FinishedLab(tmp_path_factory.mktemp("lab"))


@pytest.fixture(scope="session")
def served(tmp_path_factory: pytest.TempPathFactory) -> Served:
    return Served(tmp_path_factory.mktemp("served"))


@pytest.fixture(scope="session")
def clinic(tmp_path_factory: pytest.TempPathFactory) -> object:
    # PyTorch takes seconds to import, which most tests need not wait for.
    from clinic import Clinic

    return Clinic(tmp_path_factory.mktemp("clinic"))
