"""A Slurm cluster of separate hosts on this machine, for tests and benchmarks. It needs root.

Each host has its own network, name, processes and mounts. Their network is joined to no other, which is
why Slurm can do without authentication. The kernel removes all of it when this process ends, however it ends.

Every host mounts the shared folder for itself through FUSE. That is no real NFS, but like an NFS client it
remembers an absent name for 30 seconds, and keeps a file that is removed while open under a hidden name.
Locks hold on one host only, as on Lustre with `localflock`.
"""

import os
import shutil
import subprocess
import tempfile
import time
import uuid
from collections.abc import Mapping
from pathlib import Path

import jobs
import psutil
import support
from jobs import wait_until

NODES = ("node1", "node2", "node3")
ADDRESSES = {name: f"10.77.0.{number}" for number, name in enumerate(("login", *NODES), 1)}
PATH = os.environ["PATH"] + ":/usr/sbin"
NAMESPACES = ("--pid", "--mount", "--net", "--uts", "--ipc")

#: Each node claims four CPUs and two GPUs, which Slurm hands out although they do not exist.
SLURM = """
ClusterName=test
SlurmctldHost=login
NodeName=node[1-3] CPUs=4 RealMemory=1000 Gres=gpu:2
PartitionName=two Nodes=node[1-2] Default=YES
PartitionName=three Nodes=ALL
PartitionName=urgent Nodes=node[1-2] PriorityTier=2
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
GresTypes=gpu

AuthType=auth/none
CredType=cred/none
SlurmUser=root
ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2

StateSaveLocation={own}/local
SlurmdSpoolDir={own}/local
TmpFS={own}/local
SlurmctldPidFile={own}/local/pid
SlurmdPidFile={own}/local/pid
SlurmctldLogFile={own}/controller.log
SlurmdLogFile={own}/%n.log
"""

#: A host's first process. As on many sites, every host has Docker's bridge at one and the same address.
BOOT = """
name=$1 own=$2 shared=$3
hostname "$name"
mount --bind "$own/hosts" /etc/hosts
mount -t tmpfs tmpfs /dev/shm
mount -t tmpfs tmpfs "$own/local"
mkdir "$own/local/sys"
mount -t sysfs sysfs "$own/local/sys"
for part in class/net devices/virtual/net; do mount --bind "$own/local/sys/$part" "/sys/$part"; done
bindfs -o negative_timeout=30,attr_timeout=0,entry_timeout=0 "$shared" "$shared"
ip link set lo up
ip link add docker0 up type bridge
ip address add 172.17.0.1/16 dev docker0
echo up
read -r
"""


def is_possible() -> bool:
    programs = (shutil.which(name, path=PATH) for name in ("slurmctld", "slurmd", "bindfs", "ip"))
    return all(programs) and Path("/dev/fuse").exists() and jobs.can_mount()


class Host:
    def __init__(self, name: str, own: Path, shared: Path, env: Mapping[str, str]):
        self.env = env
        command = ["unshare", *NAMESPACES, "--fork", "--mount-proc", "bash", "-ec", BOOT, "boot"]
        self.process = subprocess.Popen(
            [*command, name, own, shared],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **env},
            cwd="/",
        )
        assert self.process.stdout and self.process.stdout.readline() == b"up\n", f"{name} did not boot"
        self.pid: int = psutil.Process(self.process.pid).children()[0].pid

    def command(self, *words: object) -> list[object]:
        return ["nsenter", f"--target={self.pid}", *NAMESPACES, *words]

    def run(
        self, *words: object, status: int | None = 0, env: Mapping[str, str] | None = None
    ) -> subprocess.CompletedProcess[str]:
        return support.run(*self.command(*words), status=status, env={**self.env, **(env or {})})

    def halt(self) -> None:
        """Its first process ends with its input, and the kernel then kills all others."""
        if self.process.poll() is None:
            self.process.communicate()


class Cluster:
    """A login host with the controller, and three nodes. This process sees `shared` as their server would."""

    def __init__(self, shared: Path):
        self.shared, self.own = shared, Path(tempfile.mkdtemp(prefix="cluster-"))
        self.env = {"PATH": PATH, "SLURM_CONF": f"{self.own}/slurm.conf", "TMPDIR": f"{self.own}/local"}
        self.mark = uuid.uuid4().hex
        self.hosts: dict[str, Host] = {}

    def __enter__(self) -> "Cluster":
        (self.own / "local").mkdir()
        names = {"localhost": "127.0.0.1", **ADDRESSES}
        (self.own / "hosts").write_text("".join(f"{address} {name}\n" for name, address in names.items()))
        (self.own / "slurm.conf").write_text(SLURM.format(own=self.own))
        (self.own / "gres.conf").write_text(f"Name=gpu File={self.own}/card[0-1]\n")
        (self.own / "card0").symlink_to("/dev/null")
        (self.own / "card1").symlink_to("/dev/zero")
        try:
            login = self.hosts["login"] = Host("login", self.own, self.shared, self.env)
            login.run("ip", "link", "add", "switch", "up", "type", "bridge")
            self.plug("login")
            login.run("slurmctld")
            for node in NODES:
                self.boot(node)
            self.await_idle()
        except BaseException:
            print(*(log.read_text() for log in self.own.glob("*.log")), sep="\n")
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for host in self.hosts.values():
            host.halt()
        shutil.rmtree(self.own)

    def plug(self, name: str) -> None:
        host, port = self.hosts[name], f"to-{name}"
        ends = port, "netns", self.hosts["login"].pid, "type", "veth", "peer", "eth0", "netns", host.pid
        support.run("ip", "link", "add", *ends, env=self.env)
        self.call("ip", "link", "set", port, "master", "switch", "up")
        # A port of the switch takes no address, so the login host is plugged in as the others are.
        host.run("ip", "address", "add", f"{ADDRESSES[name]}/24", "dev", "eth0")
        host.run("ip", "link", "set", "eth0", "address", f"02:00:00:00:00:0{ADDRESSES[name][-1]}", "up")

    def boot(self, node: str) -> None:
        self.hosts[node] = Host(node, self.own, self.shared, self.env)
        self.plug(node)
        self.hosts[node].run("slurmd")

    def cut_power(self, node: str) -> None:
        """The others hear nothing of it: no connection is closed."""
        self.call("ip", "link", "delete", f"to-{node}")
        self.hosts[node].halt()

    def declare_down(self, node: str) -> None:
        """What Slurm does itself after five minutes of silence. It requeues the node's jobs."""
        self.call("scontrol", "update", f"NodeName={node}", "State=DOWN", "Reason=silent")

    def await_idle(self) -> None:
        words = "sinfo", "--partition=three", "--noheader", "--states=idle", "--responding", "--format=%D"
        wait_until(lambda: self.call(*words, status=None).stdout.strip() == str(len(NODES)), pause=0.1)

    def call(
        self, *words: object, status: int | None = 0, env: Mapping[str, str] | None = None
    ) -> subprocess.CompletedProcess[str]:
        """On the login host."""
        return self.hosts["login"].run(*words, status=status, env={jobs.MARK: self.mark, **(env or {})})

    def submit(self, *words: object, env: Mapping[str, str] | None = None) -> str:
        return self.call(support.PROGRAM, "submit", *words, env=env).stdout.split()[-1]

    def show(self, job: str) -> dict[str, str]:
        words = self.call("scontrol", "show", "job", job).stdout.split()
        return dict(word.split("=", 1) for word in words if "=" in word)

    def processes(self) -> list[psutil.Process]:
        """Of jobs and commands, on all hosts."""
        return jobs.marked_processes(self.mark)

    def state_of(self, job: str) -> str:
        """Also skips the two minutes that a requeued job is held back."""
        shown = self.show(job)
        if shown["JobState"] == "PENDING" and shown["Restarts"] != "0":
            time.sleep(1.5)  # Slurm fails a job that starts in the second in which its last start ended.
            self.call("scontrol", "update", f"JobId={job}", "StartTime=now", status=None)
        return shown["JobState"]

    def is_over(self, job: str) -> bool:
        return self.state_of(job) not in ("PENDING", "RUNNING", "COMPLETING")

    def end_of(self, job: str, seconds: float = 400) -> tuple[str, int]:
        """Waits for the job's last state, and gives that and how often it was requeued."""
        wait_until(lambda: self.is_over(job), seconds, pause=0.2)
        wait_until(lambda: not self.processes(), 60, pause=0.2)
        return self.state_of(job), int(self.show(job)["Restarts"])
