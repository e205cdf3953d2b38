"""A real Slurm of one node, on loopback, with its own munge key. All of it lives in one folder."""

import getpass
import os
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.harness import run

CONFIGURATION = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}
SlurmdSpoolDir={folder}
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
ReturnToService=2
NodeName=node NodeHostname={host} NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=node Default=YES
"""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, log):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, log.read_text()
        time.sleep(0.1)


@contextmanager
def cluster():
    """Gives the environment in which `srun` reaches it."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        log = folder / "log"
        shim = folder / "loopback.so"
        run("clang-19", "-shared", "-fPIC", Path(__file__).with_name("loopback.c"), "-o", shim)
        variables = {"SLURM_CONF": str(folder / "slurm.conf"), "LD_PRELOAD": str(shim)}

        def start(*argv):
            output = stack.enter_context(log.open("a"))
            daemon = subprocess.Popen(
                argv, env=os.environ | variables, stdout=output, stderr=output
            )
            stack.callback(daemon.wait)
            stack.callback(daemon.terminate)

        host = socket.gethostname().split(".")[0]
        ports = [free_port(), free_port()]
        text = CONFIGURATION.format(host=host, ports=ports, user=getpass.getuser(), folder=folder)
        (folder / "slurm.conf").write_text(text)
        (folder / "munge.key").write_bytes(os.urandom(128))
        names = {"key-file": "key", "socket": "socket", "pid-file": "pid", "seed-file": "seed"}
        files = [f"--{option}={folder}/munge.{name}" for option, name in names.items()]
        start("/usr/sbin/munged", "--foreground", "--force", *files)
        wait_for((folder / "munge.socket").exists, log)
        start("/usr/sbin/slurmctld", "-D")
        start("/usr/sbin/slurmd", "-D", "-N", "node")
        wait_for(lambda: "idle" in run("sinfo", "-h", env=variables, check=False).stdout, log)
        sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
        listening = {fields[1] for fields in sockets if fields[3] == "0A"}
        assert {f"0100007F:{port:04X}" for port in ports} <= listening
        yield variables
