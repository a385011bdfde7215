"""`submit`, `doctor` and studies on a real Slurm with separate hosts; see hosts.py."""

import os
import shlex
from concurrent.futures import ThreadPoolExecutor

import hosts
import jobs
import pytest
import support
from jobs import events, wait_until

#: Lets a test start a worker on every node.
THREE = "--partition=three", "--nodes=3"


def on_cluster(test):
    return pytest.mark.slow(pytest.mark.slurm(test))


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return jobs.small_study(tmp_path_factory.mktemp("study"))


@pytest.fixture(scope="module")
def undisturbed(study, tmp_path_factory):
    run = tmp_path_factory.mktemp("undisturbed")
    support.consilium("run", *study, "-o", run, "-n", 2)
    return (run / "predictions.csv").read_bytes()


@pytest.fixture
def slurm(tmp_path_factory):
    with hosts.Cluster(tmp_path_factory.getbasetemp()) as cluster:
        yield cluster


def log_of(job, run):
    return (run / f"slurm-{job}.out").read_text()


def await_epoch(slurm, job, run):
    wait_until(lambda: events(run, "epoch") or slurm.is_over(job), 300, pause=0.1)
    assert events(run, "epoch"), log_of(job, run)


def workers_of(slurm):
    return {process for process in slurm.processes() if process.cmdline()[1:2] == ["train"]}


def batch(slurm, folder, options, *command, env=None, end="COMPLETED", before=()):
    """Runs a command as a batch job, and returns its log."""
    log = folder / "log"
    words = *options, f"--output={log}", f"--wrap={shlex.join(map(str, command))}"
    job = slurm.call(*before, "sbatch", "--parsable", *words, env=env).stdout.strip()
    assert slurm.end_of(job)[0] == end, log.read_text()
    return log.read_text()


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


def test_one_worker_a_node_follows_the_nodes_that_the_job_gets(study, tmp_path):
    words = "-o", tmp_path, "--nodes", 2, "--workers-per-node", 1, "--dry-run", "--", "--nodes=5"
    script = support.consilium("submit", *study, *words).stdout.replace("\nexec ", "\necho ")
    assert support.run("bash", "-c", script, env={"SLURM_JOB_NUM_NODES": "5"}).stdout.endswith(" -n 5\n")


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


@on_cluster
@pytest.mark.parametrize(("launcher", "signalled"), [("srun", []), ("mpirun", ["--batch"])])
def test_submit_signal_requeue_finish(slurm, study, undisturbed, tmp_path, launcher, signalled):
    run = tmp_path / 'it\'s 100% "odd" $run'
    job = slurm.submit(*study, "-o", run, "--nodes", 2, "--launcher", launcher, "--", "--time=30")
    await_epoch(slurm, job, run)
    slurm.call("scancel", "--signal=USR1", *signalled, job)
    assert slurm.end_of(job) == ("COMPLETED", 1), log_of(job, run)
    assert [event["outcome"] for event in events(run, "end")] == ["stopped", "done"]
    assert [event["workers"] for event in events(run, "start")] == [2, 2]
    assert (run / "predictions.csv").read_bytes() == undisturbed
    assert slurm.call(support.PROGRAM, "status", run).stdout.startswith("finished")


@on_cluster
@pytest.mark.parametrize("launcher", ["srun", "mpirun"])
def test_a_job_outlives_its_killed_starter_and_stops_when_cancelled(slurm, study, tmp_path, launcher):
    endless = ["--set", "train.epochs=5000"]
    job = slurm.submit(*study, "-o", tmp_path, "--nodes", 2, "--launcher", launcher, *endless)
    await_epoch(slurm, job, tmp_path)
    assert f"Slurm job {job}: RUNNING" in slurm.call(support.PROGRAM, "status", tmp_path).stdout
    first_workers = workers_of(slurm)
    # srun's helper goes first, so that it cannot cancel the step: the workers are left running.
    starters = [process for process in slurm.processes() if process.name() in ("srun", "prterun", "mpirun")]
    jobs.kill(sorted(starters, key=lambda process: len(process.children(recursive=True))))
    wait_until(lambda: len(events(tmp_path, "start")) == 2 and events(tmp_path)[-1]["event"] == "epoch")
    kinds = [event["event"] for event in events(tmp_path)]
    assert kinds[kinds.index("restart") + 1] == "start"
    assert len(workers_of(slurm)) == 2 and not workers_of(slurm) & first_workers
    slurm.call("scancel", job)
    assert slurm.end_of(job) == ("CANCELLED", 0)
    assert "stopped; run the same command again" in log_of(job, tmp_path)
    # Slurm's signal ends mpirun's daemons at once, and they take their ranks along.
    assert launcher == "mpirun" or events(tmp_path)[-1]["outcome"] == "stopped"


#: Ways to ask for GPUs on two nodes, and how many each gives. In a `crowded` one, another job holds a card of
#: the first node. In a `shell`, the launcher runs in a step, as after `srun --pty`.
GPU_JOBS = [
    (launcher, *job)
    for launcher in ("srun", "mpirun")
    for job in [
        ("plain", "--gpus-per-node=2", 4),
        ("plain", "--gres=gpu:2 --ntasks-per-node=1", 4),
        ("plain", "--gpus=3", 3),
        ("plain", "--gpus=3 --ntasks=3", 3),
        ("plain", "--gpus=4 --ntasks-per-gpu=1", 4),
        ("plain", "--gpus-per-task=1 --ntasks=4", 4),
        ("plain", "--gpus-per-task=1 --ntasks=3", 3),
        ("plain", "--gpus-per-task=2 --ntasks=2", 4),
        ("plain", "--gpus-per-node=2 --cpus-per-gpu=2", 4),
        ("plain", "--gpus-per-node=2 --ntasks-per-node=2 --cpus-per-task=2", 4),
        ("plain", "--gpus-per-node=2 --ntasks-per-node=2 --gpu-bind=single:1", 4),
        ("crowded", "--gpus=3", 3),
        ("crowded", "--gpus=3 --ntasks=3", 3),
        ("crowded", "--gpus-per-task=1 --ntasks=3", 3),
        ("shell", "--gpus-per-node=2", 4),
    ]
]


def run_gpu_job(folder, launcher, kind, options, gpus):
    run = folder / "run"
    with hosts.Cluster(folder) as slurm:
        if kind == "crowded":
            words = "--nodelist=node1", "--gpus=1", "--output=/dev/null", "--wrap=sleep 600"
            other = slurm.call("sbatch", "--parsable", *words, env={jobs.MARK: "other"}).stdout.strip()
            wait_until(lambda: slurm.state_of(other) == "RUNNING", pause=0.1)
        shell = ["srun", "--nodes=1", "--ntasks=1"] if kind == "shell" else []
        command = *shell, *jobs.toy_command(run, [{"does": "tell card", "width": gpus}], 0)
        batch(slurm, folder, ["--nodes=2", *options.split()], *command, env={"CONSILIUM_LAUNCHER": launcher})
    return run


#: The launcher, and who notices the dead node first.
DEATHS = [("srun", "the job"), ("mpirun", "the job"), ("srun", "Slurm"), ("mpirun", "Slurm")]


def run_with_death(folder, study, launcher, noticed_by):
    run = folder / "run"
    with hosts.Cluster(folder) as slurm:
        partition = "--partition=three" if noticed_by == "Slurm" else "--partition=two"
        job = slurm.submit(*study, "-o", run, "--launcher", launcher, "--nodes", 2, "--", partition)
        await_epoch(slurm, job, run)
        if noticed_by == "Slurm":
            slurm.cut_power("node2")
            slurm.declare_down("node2")
        else:
            slurm.hosts["node2"].halt()
            wait_until(lambda: events(run, "requeue"), 300, pause=0.2)
            slurm.boot("node2")
        state, requeues = slurm.end_of(job)
        assert state == "COMPLETED" and requeues > 0, log_of(job, run)
    return run


@pytest.fixture(scope="module")
def runs(tmp_path_factory, study):
    """These jobs mostly wait for Slurm, so several run at once, each on a cluster of its own."""
    new = tmp_path_factory.mktemp
    with ThreadPoolExecutor(7) as pool:
        deaths = {case: pool.submit(run_with_death, new("death"), study, *case) for case in DEATHS}
        return deaths | {case: pool.submit(run_gpu_job, new("gpus"), *case) for case in GPU_JOBS}


@on_cluster
@pytest.mark.parametrize(("launcher", "noticed_by"), DEATHS)
def test_a_job_whose_node_dies_is_requeued(runs, undisturbed, launcher, noticed_by):
    run = runs[launcher, noticed_by].result()
    assert ("node3" in {event["host"] for event in events(run, "task_start")}) == (noticed_by == "Slurm")
    assert (run / "predictions.csv").read_bytes() == undisturbed


@on_cluster
@pytest.mark.parametrize(("launcher", "kind", "options", "gpus"), GPU_JOBS)
def test_every_gpu_gets_one_worker_that_sees_its_neighbours(runs, launcher, kind, options, gpus):
    run = runs[launcher, kind, options, gpus].result()
    assert events(run, "start")[0]["workers"] == gpus
    cards = sorted((event["node"], event["card"]) for event in events(run, "card"))
    assert len(set(cards)) == gpus
    for event in events(run, "card"):
        assert event["visible"] == sum(node == event["node"] for node, _ in cards)
    if kind == "crowded":
        assert [card for _, card in cards] == ["1", "0", "1"]


@on_cluster
@pytest.mark.parametrize("launcher", ["srun", "mpirun"])
def test_a_job_sent_from_a_bound_shell_gets_its_own_cpus(slurm, tmp_path, launcher):
    run = tmp_path / "run"
    command = jobs.toy_command(run, [{"does": "tell card", "width": 2}], 0)
    options = "--nodes=2", "--exclusive", "--gpus-per-node=1", "--mem=1"
    shell = "srun", "--ntasks=1", "--mem-per-cpu=1"
    assert "mask_cpu" in slurm.call(*shell, "printenv", "SLURM_CPU_BIND").stdout
    batch(slurm, tmp_path, options, *command, env={"CONSILIUM_LAUNCHER": launcher}, before=shell)
    assert all(event["cpus"] > 1 for event in events(run, "card"))


@on_cluster
def test_submit_hands_on_nothing_of_the_job_that_it_runs_in(slurm, study, undisturbed, tmp_path):
    shell = "srun", "--ntasks=1", "--cpus-per-task=4", "--cpu-bind=none"
    words = support.PROGRAM, "submit", *study, "-o", tmp_path, "--nodes", 2, "--", "--oversubscribe"
    job = slurm.call(*shell, *words).stdout.split()[-1]
    assert slurm.end_of(job) == ("COMPLETED", 0), log_of(job, tmp_path)
    assert (tmp_path / "predictions.csv").read_bytes() == undisturbed


@on_cluster
def test_a_file_that_was_absent_is_found_once_another_host_has_written_it(slurm, tmp_path):
    run = tmp_path / "run"
    batch(slurm, tmp_path, THREE, *jobs.toy_command(run, [{"does": "pass a file", "width": 3}], 3))
    seen = {event["host"]: event["plainly_seen"] for event in events(run, "passed")}
    assert seen == {"node1": False, "node2": False, "node3": True}


@on_cluster
def test_a_folder_that_was_absent_is_cleared_once_another_host_has_made_it(slurm, study, tmp_path):
    run = tmp_path / "run"
    late = [run / "late", run / "consilium-scratch" / "late"]
    late[1].parent.mkdir(parents=True)
    (run / ".consilium-run").touch()
    for folder in late:
        slurm.call("test", "-e", folder, status=1)
        folder.mkdir()
        (folder / "left.consilium-part").touch()
    slurm.call(support.PROGRAM, "run", *study, "-o", run, "-n", 1, "--set", "train.epochs=1")
    assert not any(late[0].iterdir()) and not late[1].parent.exists()


@on_cluster
def test_fits_build_on_what_other_hosts_wrote(slurm, tmp_path):
    later = '[member.later]\nfrom = "single"\n'
    later += '[member.near]\nbackbone = "resnet18"\nfreeze = "backbone"\n'
    study = jobs.small_study(tmp_path, jobs.STUDY + later)
    support.consilium("run", *study, "-o", tmp_path / "here", "-n", 3)
    run = tmp_path / "run"
    job = slurm.submit(*study, "-o", run, "--", *THREE)
    assert slurm.call(support.PROGRAM, "status", run).stdout.startswith(("waiting", "running"))
    assert slurm.end_of(job) == ("COMPLETED", 0), log_of(job, run)
    assert {event["host"] for event in events(run, "task_end")} == set(hosts.NODES)
    assert (run / "predictions.csv").read_bytes() == (tmp_path / "here" / "predictions.csv").read_bytes()
    assert slurm.call(support.PROGRAM, "status", run).stdout.startswith("finished")


@on_cluster
def test_a_run_on_one_host_is_seen_and_respected_on_another(slurm, tmp_path):
    run = tmp_path / "run"
    run.mkdir()
    slurm.call(support.PROGRAM, "status", run, status=2)
    slurm.call("test", "-e", run / ".lock", status=1)
    command = jobs.toy_command(run, [{"seconds": 600}], 1)
    slurm.call("sbatch", "--output=/dev/null", f"--wrap={shlex.join(map(str, command))}")
    wait_until(lambda: events(run, "task_start"))
    assert slurm.call(support.PROGRAM, "status", run).stdout.startswith("running")
    assert "on node1 (Slurm job" in slurm.call(*command, status=2).stderr


@on_cluster
@pytest.mark.parametrize("chosen_in", ["nothing", "variable", "file"])
def test_dockers_bridge_is_left_out_unless_interfaces_were_chosen(slurm, tmp_path, chosen_in):
    (tmp_path / ".openmpi").mkdir()
    if chosen_in == "file":
        (tmp_path / ".openmpi" / "mca-params.conf").write_text("btl_tcp_if_include = eth0\n")
    env = {"HOME": str(tmp_path)} | (
        {"OMPI_MCA_btl_tcp_if_include": "eth0"} if chosen_in == "variable" else {}
    )
    run = tmp_path / "run"
    tasks = [{"does": deed, "width": 3} for deed in ("tell network", "collectives")]
    batch(slurm, tmp_path, THREE, *jobs.toy_command(run, tasks, 3), env=env)
    excluded = [event["OMPI_MCA_btl_tcp_if_exclude"] for event in events(run, "network")]
    assert [names.endswith(",docker0") for names in excluded] == [chosen_in == "nothing"] * 3


def without_pmix(folder):
    """The environment of a site whose srun lists PMIx, and whose tasks cannot reach it."""
    (folder / "srun").write_text('#!/bin/bash\nexec /usr/bin/srun "${@/--mpi=pmix/--mpi=none}"\n')
    (folder / "srun").chmod(0o755)
    return {"PATH": f"{folder}:{hosts.PATH}"}


@on_cluster
def test_lone_ranks_touch_nothing_and_name_the_remedy(slurm, tmp_path):
    run = tmp_path / "run"
    log = batch(
        slurm, tmp_path, THREE, *jobs.toy_command(run, [{}], 3), env=without_pmix(tmp_path), end="FAILED"
    )
    assert "3 workers were started, but MPI has joined only 1" in log and "--launcher mpirun" in log
    assert list(run.iterdir()) == []


def doctor(slurm, folder, *words, **options):
    command = support.PROGRAM, "doctor", "--set=train.weights=none", "--timeout=300", *words
    return batch(slurm, folder, THREE, *command, **options)


@on_cluster
@pytest.mark.parametrize("launcher", ["srun", "mpirun"])
def test_the_doctor_finds_a_sound_job_sound(slurm, tmp_path, launcher):
    log = doctor(slurm, tmp_path, "-o", tmp_path / "runs" / "new", env={"CONSILIUM_LAUNCHER": launcher})
    for subject in "folder", "weights", "mpi", "device", "sums":
        assert f"ok       {subject:<9}on node1, node2, node3: " in log
    assert os.listdir(tmp_path) == ["log"]


@on_cluster
def test_the_doctor_names_a_folder_that_is_not_shared_and_lone_ranks(slurm, tmp_path):
    log = doctor(slurm, tmp_path, "-o", "/dev/shm", env=without_pmix(tmp_path), end="FAILED")
    assert "ok       folder   on node1: " in log and "PROBLEM  folder   on node2, node3: " in log
    assert "PROBLEM  mpi      on node1, node2, node3: 3 workers were started" in log


@on_cluster
def test_a_preempted_job_checkpoints_and_comes_back(slurm, study, tmp_path):
    job = slurm.submit(*study, "-o", tmp_path, "--nodes", 2, "--set", "train.epochs=5000")
    await_epoch(slurm, job, tmp_path)
    slurm.call("srun", "--partition=urgent", "--nodes=2", "--exclusive", "true")
    assert [event["outcome"] for event in events(tmp_path, "end")] == ["stopped"]
    before = len(events(tmp_path, "epoch"))
    wait_until(lambda: slurm.state_of(job) and len(events(tmp_path, "epoch")) > before + 4, pause=0.5)
    slurm.call("scancel", job)
    assert slurm.end_of(job) == ("CANCELLED", 1)
    epochs = [(event["member"], event["fold"], event["epoch"]) for event in events(tmp_path, "epoch")]
    assert len(set(epochs)) == len(epochs)


@on_cluster
def test_a_lasting_error_is_not_requeued(slurm, study, tmp_path):
    job = slurm.submit(*study, "-o", tmp_path, "--scratch", "/proc/nowhere")
    assert slurm.end_of(job) == ("FAILED", 0)
    assert "/proc/nowhere" in log_of(job, tmp_path)


@on_cluster
def test_what_sbatch_or_srun_should_not_do_is_refused(slurm, study, tmp_path):
    words = [support.PROGRAM, "submit", *study, "-o", tmp_path, "--", "--partition=none"]
    assert "partition" in slurm.call(*words, status=2).stderr
    words = ["srun", "--nodes=2", support.PROGRAM, "run", *study, "-o", tmp_path]
    assert "Leave srun or mpirun out" in slurm.call(*words, status=2).stderr
