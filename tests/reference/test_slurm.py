"""`submit`, and studies on a real Slurm with two nodes."""

import os
import shlex
import time
import uuid
from types import SimpleNamespace

import jobs
import psutil
import pytest
import support
from jobs import events, wait_until

SCRIPT = support.ROOT / "tests" / "cluster" / "slurm"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return jobs.small_study(tmp_path_factory.mktemp("study"))


@pytest.fixture(scope="module")
def undisturbed(study, tmp_path_factory):
    run = tmp_path_factory.mktemp("undisturbed")
    support.consilium("run", *study, "-o", run, "-n", 2)
    return (run / "predictions.csv").read_bytes()


@pytest.fixture(scope="module")
def configuration(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slurm")
    support.run(SCRIPT, "start", folder)
    yield folder / "slurm.conf"
    support.run(SCRIPT, "stop", folder)


@pytest.fixture
def slurm(configuration):
    env = {"SLURM_CONF": str(configuration), jobs.MARK: uuid.uuid4().hex}
    env |= {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,tcp", "OMPI_MCA_btl_tcp_if_include": "lo"}

    def call(*words, status=0):
        return support.run(*words, env=env, status=status)

    def submit(*words):
        return call(support.PROGRAM, "submit", *words).stdout.split()[-1]

    def show(job):
        words = call("scontrol", "show", "job", job).stdout.split()
        return dict(word.split("=", 1) for word in words if "=" in word)

    def processes():
        return jobs.marked_processes(env[jobs.MARK])

    def workers():
        return {process for process in processes() if process.cmdline()[1:2] == ["train"]}

    def await_epoch(job, run):
        wait_until(lambda: events(run, "epoch") or show(job)["JobState"] == "FAILED", pause=0.05)
        assert events(run, "epoch"), (run / f"slurm-{job}.out").read_text()

    def state_of(job):
        """Also skips the two minutes that a requeued job is held back."""
        shown = show(job)
        if shown["JobState"] == "PENDING" and shown["Restarts"] != "0":
            time.sleep(1.5)  # Slurm fails a job that starts in the second in which its last start ended.
            call("scontrol", "update", f"JobId={job}", "StartTime=now", status=None)
        return shown["JobState"]

    def end_of(job):
        wait_until(lambda: state_of(job) not in ("PENDING", "RUNNING", "COMPLETING"), 240, pause=0.5)
        wait_until(lambda: not processes(), 30)
        return state_of(job), int(show(job)["Restarts"])

    yield SimpleNamespace(
        nodes=call("sinfo", "--Node", "--partition=test", "--noheader", "--format=%N").stdout.split(),
        call=call,
        workers=workers,
        submit=submit,
        processes=processes,
        await_epoch=await_epoch,
        state_of=state_of,
        end_of=end_of,
    )
    call("scancel", "--partition=test")
    wait_until(lambda: not call("squeue", "--noheader").stdout, pause=0.1)


def test_a_dry_run_prints_the_script_and_changes_nothing(study, tmp_path):
    words = [
        "-o",
        tmp_path / "run",
        "--nodes",
        3,
        "--gpus-per-node=4",
        "--set",
        "train.epochs=2",
        "--dry-run",
    ]
    script = support.consilium("submit", *study, *words, "--", "--time=2:00", "-p", "long").stdout
    for option in ("--nodes=3", "--ntasks-per-node=4", "--gpus-per-node=4", "--time=2:00", "-p long"):
        assert f"\n#SBATCH {option}\n" in script
    given = " ".join(map(str, study))
    assert script.endswith(f" run {given} -o {tmp_path}/run --set train.epochs=2 --requeue --device=cuda\n")
    assert os.listdir(tmp_path) == []


def test_a_bad_study_is_refused_on_the_login_node(study, tmp_path):
    done = support.consilium(
        "submit", *study, "-o", tmp_path, "--set", "train.epoch=2", "--dry-run", status=2
    )
    assert "epochs" in done.stderr and done.stdout == ""


@pytest.mark.parametrize(("idle_starts", "status"), [(4, jobs.STOPPED), (5, 1)])
def test_a_job_that_gets_no_further_is_not_requeued_for_ever(study, tmp_path, idle_starts, status):
    for name, body in {"squeue": "echo RUNNING", "scontrol": 'echo scontrol "$@"'}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    run = tmp_path / "run"
    run.mkdir()
    (run / ".consilium-run").touch()
    (run / "events.jsonl").write_text(
        '{"event":"requeue","time":0,"slurm_job":"7","share":1}\n' * (idle_starts + 1)
    )
    words = ["run", *study, "-o", run, "-n", 1, "--set", "train.epochs=5000", "--requeue"]
    with jobs.Job(support.PROGRAM, *words, env={"SLURM_JOB_ID": "7", "PATH": str(tmp_path)}) as job:
        job.until((run / "splits.csv").exists)
        job.process.terminate()
        assert ("scontrol requeue 7" in job.finish(status)) == (status == jobs.STOPPED)


@pytest.mark.slow
@pytest.mark.slurm
@pytest.mark.parametrize(("launcher", "signalled"), [("srun", []), ("mpirun", ["--batch"])])
def test_submit_signal_requeue_finish(slurm, study, undisturbed, tmp_path, launcher, signalled):
    run = tmp_path / 'it\'s 100% "odd" $run'
    job = slurm.submit(*study, "-o", run, "--nodes", 2, "--launcher", launcher, "--", "--time=30")
    slurm.await_epoch(job, run)
    slurm.call("scancel", "--signal=USR1", *signalled, job)
    assert slurm.end_of(job) == ("COMPLETED", 1), (run / f"slurm-{job}.out").read_text()
    assert [event["outcome"] for event in events(run, "end")] == ["stopped", "done"]
    assert [event["workers"] for event in events(run, "start")] == [2, 2]
    assert (run / "predictions.csv").read_bytes() == undisturbed
    assert slurm.call(support.PROGRAM, "status", run).stdout.startswith("finished")


@pytest.mark.slow
@pytest.mark.slurm
@pytest.mark.parametrize("launcher", ["srun", "mpirun"])
def test_a_job_outlives_its_killed_starter_and_checkpoints_when_cancelled(slurm, study, tmp_path, launcher):
    endless = ["--set", "train.epochs=5000"]
    job = slurm.submit(*study, "-o", tmp_path, "--nodes", 2, "--launcher", launcher, *endless)
    slurm.await_epoch(job, tmp_path)
    assert f"Slurm job {job}: RUNNING" in slurm.call(support.PROGRAM, "status", tmp_path).stdout
    first_workers = slurm.workers()
    # srun's helper goes first, so that it cannot cancel the step: the workers are left running.
    starters = [process for process in slurm.processes() if process.name() in ("srun", "prterun", "mpirun")]
    jobs.kill(sorted(starters, key=lambda process: len(process.children(recursive=True))))
    wait_until(lambda: len(events(tmp_path, "start")) == 2 and events(tmp_path)[-1]["event"] == "epoch")
    kinds = [event["event"] for event in events(tmp_path)]
    assert kinds[kinds.index("restart") + 1] == "start"
    assert len(slurm.workers()) == 2 and not slurm.workers() & first_workers
    slurm.call("scancel", job)
    assert slurm.end_of(job) == ("CANCELLED", 0)
    assert events(tmp_path)[-1]["outcome"] == "stopped"


def cards_taken(slurm, folder, launcher, options, gpus, before=""):
    """The node and the card of each worker, in a job on two nodes that has `gpus` in all."""
    run, log = folder / "run", folder / "log"
    command = shlex.join(map(str, jobs.toy_command(run, [{"does": "tell card", "width": gpus}], 0)))
    words = [*options.split(), f"--output={log}", f"--wrap=CONSILIUM_LAUNCHER={launcher} {before} {command}"]
    job = slurm.call("sbatch", "--parsable", "--nodes=2", *words).stdout.strip()
    wait_until(lambda: slurm.state_of(job) in ("COMPLETED", "FAILED"), pause=0.2)
    assert slurm.state_of(job) == "COMPLETED", log.read_text()
    assert events(run, "start")[0]["workers"] == gpus
    return [(event["node"], event["card"]) for event in events(run, "card")]


@pytest.mark.slow
@pytest.mark.slurm
@pytest.mark.parametrize("launcher", ["srun", "mpirun"])
@pytest.mark.parametrize(
    ("options", "gpus"),
    [
        ("--gpus-per-node=2", 4),
        ("--gres=gpu:2 --ntasks-per-node=1", 4),
        ("--gpus=3", 3),
        ("--gpus=3 --ntasks=3", 3),
        ("--gpus=4 --ntasks-per-gpu=1", 4),
        ("--gpus-per-task=1 --ntasks=4", 4),
        ("--gpus-per-task=1 --ntasks=3", 3),
        ("--gpus-per-task=2 --ntasks=2", 4),
        ("--gpus-per-node=2 --cpus-per-gpu=2", 4),
        ("--gpus-per-node=2 --ntasks-per-node=2 --cpus-per-task=2", 4),
        ("--gpus-per-node=2 --ntasks-per-node=2 --gpu-bind=single:1", 4),
    ],
)
def test_every_gpu_gets_one_worker(slurm, tmp_path, launcher, options, gpus):
    assert len(set(cards_taken(slurm, tmp_path, launcher, options, gpus))) == gpus


@pytest.mark.slow
@pytest.mark.slurm
@pytest.mark.parametrize("launcher", ["srun", "mpirun"])
@pytest.mark.parametrize("options", ["--gpus=3", "--gpus=3 --ntasks=3", "--gpus-per-task=1 --ntasks=3"])
def test_the_first_node_may_have_fewer_gpus(slurm, tmp_path, launcher, options):
    words = f"--nodelist={slurm.nodes[0]}", "--gpus=1", "--output=/dev/null", "--wrap=sleep 600"
    other = slurm.call("sbatch", "--parsable", *words).stdout.strip()
    wait_until(lambda: slurm.state_of(other) == "RUNNING", pause=0.2)
    cards = cards_taken(slurm, tmp_path, launcher, options, 3)
    assert [card for _, card in sorted(cards)] == ["1", "0", "1"]


@pytest.mark.slow
@pytest.mark.slurm
@pytest.mark.parametrize("launcher", ["srun", "mpirun"])
def test_a_shell_that_srun_opened_gets_every_gpu_too(slurm, tmp_path, launcher):
    cards = cards_taken(slurm, tmp_path, launcher, "--gpus-per-node=2", 4, "srun --nodes=1 --ntasks=1")
    assert len(set(cards)) == 4


@pytest.mark.slow
@pytest.mark.slurm
@pytest.mark.parametrize("launcher", ["srun", "mpirun"])
def test_a_job_whose_node_dies_is_requeued(slurm, configuration, study, undisturbed, tmp_path, launcher):
    job = slurm.submit(*study, "-o", tmp_path, "--nodes", 2, "--launcher", launcher)
    slurm.await_epoch(job, tmp_path)
    node = slurm.nodes[1]
    on_node = [process for process in slurm.processes() if process.environ().get("SLURMD_NODENAME") == node]
    steps = [parent for process in on_node for parent in process.parents() if parent.name() == "slurmstepd"]
    jobs.kill([psutil.Process(int(configuration.with_name(f"{node}.pid").read_text())), *steps, *on_node])
    try:
        wait_until(lambda: events(tmp_path, "requeue"), 180, pause=0.5)
    finally:
        support.run("/usr/sbin/slurmd", "-N", node, "-f", configuration)
    assert slurm.end_of(job)[0] == "COMPLETED", (tmp_path / f"slurm-{job}.out").read_text()
    assert (tmp_path / "predictions.csv").read_bytes() == undisturbed


@pytest.mark.slow
@pytest.mark.slurm
def test_a_preempted_job_checkpoints_and_comes_back(slurm, study, tmp_path):
    job = slurm.submit(*study, "-o", tmp_path, "--nodes", 2, "--set", "train.epochs=5000")
    slurm.await_epoch(job, tmp_path)
    slurm.call("srun", "--partition=urgent", "--nodes=2", "--exclusive", "true")
    assert [event["outcome"] for event in events(tmp_path, "end")] == ["stopped"]
    before = len(events(tmp_path, "epoch"))
    wait_until(lambda: slurm.state_of(job) and len(events(tmp_path, "epoch")) > before + 4, pause=0.5)
    slurm.call("scancel", job)
    assert slurm.end_of(job) == ("CANCELLED", 1)
    epochs = [(event["member"], event["fold"], event["epoch"]) for event in events(tmp_path, "epoch")]
    assert len(set(epochs)) == len(epochs)


@pytest.mark.slow
@pytest.mark.slurm
def test_a_lasting_error_is_not_requeued(slurm, study, tmp_path):
    job = slurm.submit(*study, "-o", tmp_path, "--scratch", "/proc/nowhere")
    assert slurm.end_of(job) == ("FAILED", 0)
    assert "/proc/nowhere" in (tmp_path / f"slurm-{job}.out").read_text()


@pytest.mark.slow
@pytest.mark.slurm
def test_what_sbatch_or_srun_should_not_do_is_refused(slurm, study, tmp_path):
    words = [support.PROGRAM, "submit", *study, "-o", tmp_path, "--", "--partition=none"]
    assert "partition" in slurm.call(*words, status=2).stderr
    words = ["srun", "--nodes=2", support.PROGRAM, "run", *study, "-o", tmp_path]
    assert "Leave srun or mpirun out" in slurm.call(*words, status=2).stderr
