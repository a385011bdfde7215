"""The launcher, the coordinator and MPI together, with a toy in place of the networks."""

import os
import pty
import signal
import time
from pathlib import Path

import jobs
import psutil
import pytest
import support
from jobs import STOPPED, Job, events, toy_command

ENDLESS = {"seconds": 600}


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "run"


def run_toy(folder, tasks, workers, status=0, frozen_seconds=120, env=None):
    with Job(*toy_command(folder, tasks, workers, frozen_seconds), env=env) as job:
        return job.finish(status)


def named(folder, suffix):
    return sorted(path.stem for path in folder.glob(f"*.{suffix}"))


def mpi_folder(job):
    return Path(job.ranks()[0].environ()["OMPI_MCA_btl_sm_backing_directory"])


def test_sums_are_exact_in_groups_that_run_side_by_side(folder):
    run_toy(folder, [{"does": "collectives", "width": width} for width in (2, 3, 5, 1, 2)], 5)
    assert len(named(folder, "done")) == 5


def test_sixteen_oversubscribed_ranks_run_each_task_once_and_in_order(folder):
    tasks = [{"seconds": 0.03, "width": 1 + n % 3, "needs": [n - 20] if n >= 20 else []} for n in range(60)]
    run_toy(folder, [*tasks, {"width": 16}], 16)
    order = [(e["event"], e.get("task")) for e in events(folder)]
    for number, task in enumerate(tasks):
        assert order.count(("task_start", f"t{number}")) == task["width"]
        for need in task["needs"]:
            assert ("task_end", f"t{need}") not in order[order.index(("task_start", f"t{number}")) :]
    assert len(named(folder, "done")) == 61


def test_one_worker_starts_without_mpi(folder):
    with Job(*toy_command(folder, [ENDLESS], 1), env={"PMIX_RANK": "0"}) as job:
        job.until(lambda: events(folder, "task_start"))
        assert len(job.processes()) == 2
        assert job.ranks()[0].net_connections() == []


def test_ranks_get_cores_of_their_own(folder):
    with Job(*toy_command(folder, [ENDLESS], 2)) as job:
        job.until(lambda: events(folder, "task_start"))
        cores = len(os.sched_getaffinity(0))
        job.until(
            lambda: [len(rank.cpu_affinity()) for rank in job.ranks().values()] == [max(1, cores // 2)] * 2
        )
        assert len({tuple(rank.cpu_affinity()) for rank in job.ranks().values()}) == min(2, cores)


@pytest.mark.mount
def test_a_job_on_one_machine_has_only_loopback(folder):
    with Job(*toy_command(folder, [ENDLESS], 2)) as job:
        job.until(lambda: events(folder, "task_start"))
        started = [process for process in job.processes() if process.pid != job.process.pid]
        assert len(started) == 3
        for process in started:
            assert Path(f"/proc/{process.pid}/net/route").read_text().splitlines()[1:] == []
            assert os.readlink(f"/proc/{process.pid}/ns/net") != os.readlink("/proc/self/ns/net")
        job.process.terminate()
        job.finish(STOPPED)


@pytest.mark.mount
def test_where_namespaces_are_forbidden_it_listens_on_loopback_alone(folder):
    forbidding = "setpriv", "--bounding-set=-sys_admin", "--inh-caps=-sys_admin"
    with Job(*forbidding, *toy_command(folder, [ENDLESS], 2), env={"OMPI_MCA_btl": "self,tcp"}) as job:
        job.until(lambda: events(folder, "task_start"))
        assert os.readlink(f"/proc/{job.ranks()[0].pid}/ns/net") == os.readlink("/proc/self/ns/net")
        sockets = [found for process in job.processes() for found in process.net_connections()]
        listening = [found.laddr.ip for found in sockets if found.status == psutil.CONN_LISTEN]
        assert len(listening) >= 2 and set(listening) <= {"127.0.0.1", "::1"}


def test_a_sites_choice_of_network_does_not_reach_a_job_on_one_machine(folder):
    env = {
        "NCCL_SOCKET_IFNAME": "ib0",
        "OMPI_MCA_btl_tcp_if_include": "ib0",
        "PRTE_MCA_prte_if_include": "ib0",
    }
    env |= {"OMPI_MCA_btl": "self,tcp", "NCCL_DEBUG": "WARN", "LD_PRELOAD": "libm.so.6"}
    assert "preload" not in run_toy(folder, [{"does": "tell network", "width": 2}], 2, env=env)
    seen = [(e["NCCL_SOCKET_IFNAME"], e["NCCL_DEBUG"], e["LD_PRELOAD"]) for e in events(folder, "network")]
    assert seen == [("lo", "WARN", "libm.so.6")] * 2


def test_a_diverged_task_fails_alone_with_those_that_need_it(folder):
    log = run_toy(folder, [{"does": "diverge", "width": 2}, {"needs": [0]}, {"needs": [1]}, {}], 2, status=3)
    assert named(folder, "done") == ["t3"]
    assert log.count("t0 failed: the loss is not finite") == 1
    assert "t2 cannot run without t0" in log
    assert "t0 failed" in support.consilium("status", folder).stdout


@pytest.mark.parametrize("workers", [1, 3])
def test_a_lasting_error_is_told_once_and_not_tried_again(folder, workers):
    tasks = [{"does": "throw", "width": 2}, *[ENDLESS] * (workers > 1)]
    log = run_toy(folder, tasks, workers, status=1)
    assert log.count("out of cheese") == 1
    assert len(events(folder, "start")) == 1
    assert named(folder, "checkpoint") == ["t1"] * (workers > 1)


def test_ranks_that_cannot_talk_are_found_before_any_task(folder):
    log = run_toy(folder, [{}], 2, status=1, env={"OMPI_MCA_btl": "self"})
    assert "unable to reach each other" in log or "cannot work with the others" in log
    assert "restarting" not in log
    assert events(folder) == []


@pytest.mark.parametrize("deed", ["die once", "freeze once", "hang once"])
@pytest.mark.parametrize(("workers", "width"), [(1, 1), (2, 1), (2, 2)])
def test_a_dead_or_silent_rank_is_named_and_the_job_restarts(folder, deed, workers, width):
    log = run_toy(folder, [{}, {"does": deed, "width": width, "needs": [0]}], workers, frozen_seconds=2)
    assert ("Killed" if deed == "die once" else f"rank {width - 1} ") in events(folder, "restart")[0]["cause"]
    assert "restarting" in log
    assert named(folder, "done") == ["t0", "t1"]
    assert [event["task"] for event in events(folder, "task_start")].count("t0") == 1


def test_the_death_of_an_idle_rank_is_not_taken_for_a_stop(folder):
    with Job(*toy_command(folder, [{"seconds": 3}], 2)) as job:
        job.until(lambda: events(folder, "task_start"))
        job.ranks()[1].kill()
        assert "restarting" in job.finish(0)


def test_waiting_for_a_slow_replica_is_not_being_frozen(folder):
    run_toy(folder, [{"does": "dawdle", "seconds": 7, "width": 2}], 3, frozen_seconds=4)
    assert events(folder, "restart") == []


def test_restarts_are_bounded(folder):
    assert "giving up after 3 restarts" in run_toy(folder, [{"does": "die"}], 1, status=1)
    assert len(events(folder, "start")) == 4


@pytest.mark.parametrize(
    ("workers", "stop"), [(1, signal.SIGINT), (3, signal.SIGINT), (3, signal.SIGTERM), (3, signal.SIGUSR1)]
)
def test_a_signal_has_every_task_checkpoint(folder, workers, stop):
    with Job(*toy_command(folder, [{**ENDLESS, "width": 2}, ENDLESS], workers)) as job:
        job.until(lambda: len(events(folder, "task_start")) == workers)
        assert "running" in support.consilium("status", folder).stdout
        job.process.send_signal(stop)
        log = job.finish(STOPPED)
    assert len(named(folder, "checkpoint")) == min(2, workers)
    assert "run the same command again" in log and "prterun" not in log
    assert support.consilium("status", folder).stdout.startswith("stopped")


def test_a_signal_to_one_rank_stops_them_all(folder):
    with Job(*toy_command(folder, [ENDLESS, ENDLESS], 3)) as job:
        job.until(lambda: len(events(folder, "task_start")) == 2)
        job.ranks()[2].terminate()
        job.finish(STOPPED)
    assert named(folder, "checkpoint") == ["t0", "t1"]


@pytest.mark.parametrize("delay", [0, 0.02, 0.08, 0.2])
def test_a_signal_during_start_up_ends_cleanly(folder, delay):
    with Job(*toy_command(folder, [ENDLESS], 2)) as job:
        job.until((folder / ".lock").exists)
        time.sleep(delay)
        job.process.terminate()
        job.finish(STOPPED)


def test_a_second_job_is_refused_until_the_first_is_dead(folder):
    with Job(*toy_command(folder, [ENDLESS], 2)) as first:
        first.until(lambda: events(folder, "task_start"))
        assert f"in use by process {first.process.pid}" in run_toy(folder, [{}], 1, status=2)
        run_toy(folder.with_name("beside"), [{"width": 2}], 2)
        shared_memory = mpi_folder(first)
        first.process.kill()
        first.finish(-signal.SIGKILL)
    assert support.consilium("status", folder).stdout.startswith("interrupted")
    run_toy(folder, [{}], 2)
    assert list(shared_memory.parent.glob(shared_memory.name[:-6] + "*")) == []
    assert not (folder / ".lock").exists()


def test_a_lock_from_another_node_holds_while_it_is_touched(folder):
    folder.mkdir()
    lock = folder / ".lock"
    lock.write_text("elsewhere\nprocess 7 on elsewhere\n")
    with Job(*toy_command(folder, [{}], 1)) as job:
        jobs.wait_until(lambda: lock.touch() or job.process.poll())
        assert "in use by process 7 on elsewhere" in job.finish(2)
    os.utime(lock, (0, 0))
    run_toy(folder, [{}], 1)


@pytest.mark.parametrize("variable", ["OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"])
def test_several_copies_of_the_launcher_are_refused_with_the_right_command(folder, variable):
    done = support.consilium("run", "quick", "--data", "x", "-o", folder, status=2, env={variable: "4"})
    assert "-n 4" in done.stderr
    assert not folder.exists()


@pytest.mark.mount
def test_a_disk_too_full_for_the_log_is_a_lasting_error(tmp_path):
    with jobs.small_disk(tmp_path / "disk", "40k") as resize:
        folder = tmp_path / "disk" / "run"
        log = run_toy(folder, [{"does": "epochs"}, {"needs": [0], "seconds": 5}], 2, status=1)
        assert "No space left on device" in log and "restarting" not in log
        resize("4m")
        run_toy(folder, [{"does": "epochs"}, {"needs": [0]}], 2)
        assert events(folder)[-1]["outcome"] == "done"


def test_a_terminal_gets_bars_and_a_log_gets_plain_lines(folder):
    assert "\x1b" not in (log := run_toy(folder, [{"does": "epochs"}], 1))
    assert "t0 fold 2 epoch 4: loss 0.2500" in log
    ours, theirs = pty.openpty()
    with Job(*toy_command(folder, [{}, ENDLESS], 1), terminal=theirs, env={"TERM": "xterm"}):
        shown = ""
        while "t1 (rank 0" not in shown:
            shown += os.read(ours, 4096).decode()
    os.close(ours), os.close(theirs)
    assert "1 of 2 tasks, about " in shown and "[...." in shown


def test_tensorboard_reads_the_epochs(folder):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    run_toy(folder, [{"name": "..", "does": "epochs"}], 1)
    board = EventAccumulator(str(folder / "tensorboard" / "toy" / "_.." / "fold2")).Reload()
    assert set(board.Tags()["scalars"]) == {"loss", "validation_loss", "validation_accuracy", "lr"}
    assert [point.step for point in board.Scalars("loss")] == list(range(1, 201))
    assert [point.value for point in board.Scalars("loss")] == pytest.approx([1 / n for n in range(1, 201)])


def test_status_refuses_other_folders(tmp_path):
    assert "no run folder" in support.consilium("status", tmp_path, status=2).stderr
