"""Real studies that are killed, frozen, stopped or left without disk end as undisturbed ones do."""

import shutil
import signal
import time
from pathlib import Path
from types import SimpleNamespace

import jobs
import pytest
import support
from jobs import STOPPED, Job, events
from lab import predictions


@pytest.fixture(scope="module")
def calm(tmp_path_factory):
    folder = tmp_path_factory.mktemp("calm")
    study = jobs.small_study(folder)
    began = time.monotonic()
    support.consilium("run", *study, "-o", folder / "run", "-n", 2)
    return SimpleNamespace(
        run=folder / "run",
        seconds=time.monotonic() - began,
        predictions=predictions(folder / "run"),
        command=lambda run, workers, *more: [support.PROGRAM, "run", *study, "-o", run, "-n", workers, *more],
    )


def test_a_finished_run_has_its_status_timeline_and_scalars(calm):
    assert support.consilium("status", calm.run).stdout.startswith("finished\n")
    assert {event["rank"] for event in events(calm.run, "task_start")} == {0, 1}
    assert len(events(calm.run, "epoch")) == 2 * 2 * 4
    assert len(list(calm.run.glob("tensorboard/*/*/fold*/events.out.tfevents.*"))) == 2 * 2


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(len(jobs.VICTIMS)))
def test_kill_9_at_a_random_moment_changes_no_byte(calm, tmp_path, seed):
    seconds = calm.seconds
    while jobs.kill_and_resume(calm.command(tmp_path, 2), seed, seconds) == "nobody":
        shutil.rmtree(tmp_path)
        seconds /= 2
    assert predictions(tmp_path) == calm.predictions
    assert list(tmp_path.rglob("*part")) == []


def test_ctrl_c_checkpoints_and_no_finished_epoch_is_redone(calm, tmp_path):
    with Job(*calm.command(tmp_path, 2)) as job:
        job.until(lambda: events(tmp_path, "epoch"))
        ranks = job.ranks().values()
        job.process.send_signal(signal.SIGINT)
        job.finish(STOPPED)
    assert [path for rank in ranks for path in Path("/dev/shm").glob(f"*_{rank.pid}_*")] == []
    support.run(*calm.command(tmp_path, 2))
    assert predictions(tmp_path) == calm.predictions
    assert len(events(tmp_path, "epoch")) == len(events(calm.run, "epoch"))


@pytest.mark.slow
def test_a_frozen_worker_is_named_and_the_study_goes_on(calm, tmp_path):
    with Job(*calm.command(tmp_path, 2, "--set", "run.frozen_seconds=8")) as job:
        job.until(lambda: events(tmp_path, "epoch"))
        job.ranks()[1].suspend()
        assert "rank 1 on " in job.finish(0)
    assert predictions(tmp_path) == calm.predictions


@pytest.mark.slow
def test_a_run_stopped_on_two_workers_is_resumed_by_sixteen(calm, tmp_path):
    with Job(*calm.command(tmp_path, 2)) as job:
        job.until(lambda: len(events(tmp_path, "epoch")) > 2)
        job.process.terminate()
        job.finish(STOPPED)
    with Job(*calm.command(tmp_path, 16)) as job:
        job.finish(0)
    assert [event["workers"] for event in events(tmp_path, "start")] == [2, 16]
    assert predictions(tmp_path) == calm.predictions


def test_a_diverged_member_fails_alone(tmp_path):
    wild = '[member.wild]\nbackbone = "resnet18"\nfreeze = "layer4.0"\noptimizer = "sgd"\nlr = 1e30\n'
    study, run = jobs.small_study(tmp_path, jobs.STUDY + wild), tmp_path / "run"
    assert "wild fold 0 failed" in support.consilium("run", *study, "-o", run, "-n", 2, status=1).stderr
    models = {row["model"] for row in support.read_rows(run / "predictions.csv")}
    assert {"single@2", "pair"} <= models and "wild" not in models
    shown = support.consilium("status", run).stdout
    assert shown.startswith("finished, with failures") and "wild fold 1 failed" in shown


@pytest.mark.slow
@pytest.mark.mount
def test_a_full_disk_is_a_clear_error_and_the_run_resumes(calm, tmp_path):
    with jobs.small_disk(tmp_path / "disk", "60m") as resize:
        run = tmp_path / "disk" / "run"
        with Job(*calm.command(run, 2)) as job:
            log = job.finish(1)
        assert "No space left on device" in log and str(run) in log and "restarting" not in log
        resize("2g")
        support.run(*calm.command(run, 2))
        assert predictions(run) == calm.predictions
