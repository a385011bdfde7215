"""`doctor` on one machine. See also test_slurm.py, test_hub.py and test_gpu.py."""

import os

import jobs
import pytest
import support

NO_WEIGHTS = "--set", "train.weights=none"


def doctor(folder, *words, status=0, env=None):
    """Each subject's lines. No process and no file may be left."""
    before = os.listdir(folder)
    command = support.PROGRAM, "doctor", "-o", folder, "--device", "cpu", *words
    with jobs.Job(*command, env={"HF_HUB_OFFLINE": "1", **(env or {})}) as job:
        lines = job.finish(status).splitlines()
    assert os.listdir(folder) == before
    found = {}
    for line in lines:
        found[line[9:18].strip()] = found.get(line[9:18].strip(), "") + line + "\n"
    return found


def test_a_sound_machine_passes_every_check(tmp_path):
    found = doctor(tmp_path, *NO_WEIGHTS)
    assert list(found) == ["machine", "workers", "folder", "weights", "mpi", "device", "sums"]
    assert "2 of 2 started" in found["workers"] and "right over MPI" in found["sums"]


def test_ranks_that_cannot_talk_and_missing_weights_get_their_remedies(tmp_path):
    found = doctor(tmp_path, status=1, env={"OMPI_MCA_btl": "self", "HF_HUB_CACHE": str(tmp_path / "none")})
    assert found["mpi"].startswith("PROBLEM") and "CONSILIUM_LAUNCHER" in found["mpi"]
    assert "not reached" in found["sums"]
    assert "no weights for resnet18" in found["weights"] and "consilium weights" in found["weights"]


def test_damaged_weights_are_named(tmp_path):
    (tmp_path / "resnet18.safetensors").write_text("cut short")
    found = doctor(tmp_path, "-n", 1, "--weights-dir", tmp_path, status=1)
    assert found["weights"].startswith("PROBLEM") and "resnet18.safetensors" in found["weights"]


@pytest.mark.parametrize(("program", "subject"), [("srun", "workers"), ("scontrol", "machine")])
def test_a_hang_becomes_a_finding(tmp_path, program, subject):
    for name in "srun", "scontrol":
        (tmp_path / name).write_text("#!/bin/sh\n" + ("exec /bin/sleep 600\n" if name == program else ""))
        (tmp_path / name).chmod(0o755)
    env = {"PATH": str(tmp_path), "CONSILIUM_LAUNCHER": "srun", "SLURM_JOB_ID": "7"}
    found = doctor(tmp_path, *NO_WEIGHTS, "--timeout", 1, status=1, env=env)
    assert found[subject].startswith("PROBLEM") and "no answer within 1 s" in found[subject]
