"""./consilium, on a copy of its scripts, with stand-ins for the package manager, CMake and the download."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from support import ROOT, run

#: Makes an environment whose cmake "builds" a program that echoes its arguments.
MANAGER = r"""#!/bin/bash
echo "$1" >>"$CALLS"; echo noise
echo "$CONDA_OVERRIDE_CUDA" >"$CALLS.cuda"
for word; do [[ $word != *.txt ]] || grep ^cuda-version "$word"; done >>"$CALLS.cuda"
[[ ! -e $CALLS.fail ]] || exit 1
while [[ $1 != --prefix ]]; do shift; done
mkdir -p "$2"/{bin,conda-meta}; touch "$2/conda-meta/history"; sleep 0.2
printf '#!/bin/sh\necho clean >>"$CALLS"\n' >"$2/bin/ninja"
cat >"$2/bin/cmake" <<'END'
#!/bin/bash
echo noise
[[ $1 == --build ]] || exec touch "$4/build.ninja"
echo build >>"$CALLS"; sleep 0.05
[[ -e $2/bin ]] || { mkdir "$2/bin"; ln -s /bin/echo "$2/bin/consilium"; }
END
chmod +x "$2"/bin/*
"""
NO_FLOCK = "#!/bin/sh\necho flock: 9: Function not implemented >&2\nexit {}\n"
CURL = """#!/bin/bash
if [[ ${@: -1} == *.sha256 ]]; then sha256sum <"$CALLS.release"; else cp "$CALLS.served" "$5"; fi
"""


class Machine:
    def __init__(self, folder: Path):
        self.checkout, self.tools, self.log = folder / "a checkout", folder / "tools", folder / "calls"
        shutil.copytree(ROOT / "environment", self.checkout / "environment")
        shutil.copy(ROOT / "consilium", self.checkout)
        (self.checkout / "CMakeLists.txt").touch()
        for entry in filter(Path.is_dir, ROOT.iterdir()):
            (self.checkout / entry.name).mkdir(exist_ok=True)
        self.tools.mkdir()
        self.env = {
            "PATH": f"{self.tools}:/usr/bin:/bin",
            "XDG_CACHE_HOME": str(folder / "cache"),
            "CALLS": str(self.log),
        }
        self.env |= {"CONSILIUM_BUILD": "cpu", "MAMBA_EXE": "", "CONDA_EXE": "", "CONDA_OVERRIDE_CUDA": ""}

    def add_tool(self, name: str, script: str) -> None:
        (self.tools / name).write_text(script)
        (self.tools / name).chmod(0o755)

    def calls(self, status: int = 0) -> list[str]:
        """What one run of the wrapper sets off."""
        self.log.write_text("")
        done = run(self.checkout / "consilium", "two words", env=self.env, status=status)
        assert done.stdout == ("two words\n" if status == 0 else "")
        return self.log.read_text().split()


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def test_it_does_only_what_a_change_calls_for(machine):
    machine.add_tool("micromamba", MANAGER)
    assert machine.calls() == ["create", "build"]
    assert machine.calls() == []
    source = machine.checkout / "base" / "new.cpp"
    source.touch()
    assert machine.calls() == ["build"]
    os.utime(source, (0, 0))
    assert machine.calls() == ["clean", "build"]
    with (machine.checkout / "environment" / "cpu.txt").open("a") as pins:
        pins.write("zlib\n")
    assert machine.calls() == ["install", "build"]
    assert machine.calls() == []


def test_a_failed_installation_is_tried_again(machine):
    machine.add_tool("micromamba", MANAGER)
    machine.log.with_suffix(".fail").touch()
    assert machine.calls(status=1) == ["create"]
    machine.log.with_suffix(".fail").unlink()
    assert machine.calls() == ["create", "build"]


def test_cuda_is_12_9_unless_the_override_says_13_at_any_time(machine):
    machine.add_tool("micromamba", MANAGER)
    machine.env["CONSILIUM_BUILD"] = "cuda"
    for override, version in ("", "12.9"), ("13.1", "13.0"):
        machine.env["CONDA_OVERRIDE_CUDA"] = override
        assert machine.calls() == ["create", "build"]
        assert machine.log.with_suffix(".cuda").read_text().split() == [version, f"cuda-version={version}"]
    machine.env["CONDA_OVERRIDE_CUDA"] = "12.4"
    assert machine.calls() == []
    machine.env["CONDA_OVERRIDE_CUDA"] = "11.8"
    assert machine.calls(status=2) == []


@pytest.mark.parametrize("status", [1, 71, 127])
def test_without_flock_a_dead_or_failed_owner_holds_nobody_up(machine, tmp_path, status):
    machine.add_tool("micromamba", MANAGER)
    machine.add_tool("flock", NO_FLOCK.format(status))
    held = tmp_path / "cache" / "consilium" / "packages.held"
    held.mkdir(parents=True)
    os.utime(held, (0, 0))
    machine.log.with_suffix(".fail").touch()
    assert machine.calls(status=1) == ["create"]
    assert not held.exists()
    machine.log.with_suffix(".fail").unlink()
    assert machine.calls() == ["create", "build"]


@pytest.mark.parametrize("has_flock", [True, False])
def test_concurrent_callers_install_once(machine, has_flock):
    machine.add_tool("micromamba", MANAGER)
    if not has_flock:
        machine.add_tool("flock", NO_FLOCK.format(71))
    command = [machine.checkout / "consilium", "done"]
    callers = [
        subprocess.Popen(command, env=machine.env, stdout=subprocess.PIPE, text=True) for _ in range(3)
    ]
    assert [caller.communicate()[0] for caller in callers] == ["done\n"] * 3
    assert machine.log.read_text().split().count("create") == 1


def test_it_fetches_micromamba_and_checks_its_digest(machine):
    machine.add_tool("curl", CURL)
    # Hides any package manager that the system's own folders hold.
    for program in Path("/usr/bin").iterdir():
        if program.name not in ("curl", "micromamba", "mamba", "conda"):
            (machine.tools / program.name).symlink_to(program)
    machine.env["PATH"] = str(machine.tools)
    machine.log.with_suffix(".release").write_text(MANAGER)
    machine.log.with_suffix(".served").write_text(MANAGER + "# altered")
    assert machine.calls(status=1) == []
    machine.log.with_suffix(".served").write_text(MANAGER)
    assert machine.calls() == ["create", "build"]
