"""Hosts and a Slurm on one machine, in network namespaces that lead nowhere.

A namespace lives as long as the process that holds it, so nothing is left if a test is killed."""

import os
import shlex
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from recording import ENVIRONMENT, need, run, started, wait_until

HOSTS = {"alpha": "10.9.0.1", "beta": "10.9.0.2", "gamma": "10.9.0.3"}


class Machine:
    """A namespace for processes, mounts and a network, in which hosts are made. Ending its first
    process ends all the others."""

    def __init__(self, stack, names):
        need("ip")
        self.stack = stack
        # It holds sockets, whose paths must be short.
        self.folder = Path(stack.enter_context(TemporaryDirectory(prefix="rs", dir="/tmp")))
        (self.folder / "hosts").write_text("127.0.0.1 localhost\n" + names)
        self.path = f"{os.environ['PATH']}:/usr/sbin"
        own = ["unshare", "--net", "--uts", "--mount", "--pid", "--mount-proc", "--kill-child"]
        setup = f"mount --bind {self.folder}/hosts /etc/hosts && ip link set lo up"
        tried = subprocess.run([*own, "sh", "-c", setup], capture_output=True, text=True)
        if tried.returncode:
            pytest.skip(f"namespaces cannot be made here: {tried.stderr.strip()}")
        script = f"{setup} && hostname login && echo up && while sleep 3600; do :; done"
        holder = stack.enter_context(started(*own, "sh", "-c", script))
        assert holder.stdout.readline() == "up\n"
        first = Path(f"/proc/{holder.pid}/task/{holder.pid}/children").read_text().split()[0]
        self.enter = ["nsenter", "--target", first, "--net", "--uts", "--mount", "--pid"]
        self.environment = {"PATH": self.path}

    def command(self, *words):
        return [*self.enter, f"--wd={Path.cwd()}", *words]

    def run(self, *words, **options):
        return run(*self.command(*words), env=self.environment, **options)

    def shell(self, script):
        return self.run("sh", "-ec", script)


def launcher_settings(interface):
    kept = {name: value for name, value in ENVIRONMENT.items() if name.startswith(("OMPI", "OMP_"))}
    return {
        **kept,
        "OMPI_MCA_plm": "^isolated",
        "OMPI_MCA_rtc": "^hwloc",
        "OMPI_MCA_btl": "self,vader,tcp",
        "OMPI_MCA_btl_tcp_if_include": interface,
        "OMPI_MCA_oob_tcp_if_include": interface,
        "UCX_TLS": "tcp,self",
        "UCX_NET_DEVICES": interface,
    }


def write_login(machine):
    """Launchers use it as ssh: it passes on no environment, but reads HOST.env."""
    login = machine.folder / "login"
    settings = {
        **launcher_settings("eth0"),
        "PATH": machine.path,
        "HOME": machine.folder,
        "OMPI_MCA_plm_rsh_agent": login,
        "OMPI_MCA_plm_rsh_no_tree_spawn": 1,
        "HYDRA_LAUNCHER": "rsh",
        "HYDRA_LAUNCHER_EXEC": login,
        "HYDRA_IFACE": "eth0",
    }
    words = shlex.join(f"{name}={value}" for name, value in settings.items())
    login.write_text(f"""#!/bin/sh
while case $1 in -*) true ;; *) false ;; esac; do shift; done
host=$1
shift
exec nsenter --net={machine.folder}/$host.net --uts={machine.folder}/$host.uts \\
    env -i {words} $(cat {machine.folder}/$host.env) sh -c "$*"
""")
    login.chmod(0o755)


class Hosts(Machine):
    """HOSTS, each on its own wire to one bridge."""

    def __init__(self, stack):
        super().__init__(stack, "".join(f"{at} {name}\n" for name, at in HOSTS.items()))
        write_login(self)
        self.shell("ip link add bridge0 up type bridge")
        for name, address in HOSTS.items():
            own = self.folder / name
            self.shell(f"""touch {own}.net {own}.uts {own}.env
                unshare --net={own}.net --uts={own}.uts hostname {name}
                ip link add {name} type veth peer name eth0 netns {own}.net
                ip link set {name} master bridge0 up""")
            self.on(name, "ip", "address", "add", f"{address}/24", "dev", "eth0")
            self.on(name, "sh", "-c", "ip link set lo up && ip link set eth0 up")

    def on(self, host, *words, **options):
        return self.run(self.folder / "login", host, shlex.join(map(str, words)), **options)


class Slurm(Machine):
    """A controller, and the nodes n1 and n2 with eight processors each."""

    def __init__(self, stack):
        for program in ("munged", "slurmctld", "slurmd", "srun"):
            if not shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin"):
                pytest.skip(f"{program} is not installed")
        super().__init__(stack, "127.0.0.1 login n1 n2\n")
        at = self.folder
        self.environment |= {**launcher_settings("lo"), "SLURM_CONF": str(at / "slurm.conf")}
        settings = f"""ClusterName=test SlurmctldHost=login SlurmUser=root MailProg=/bin/true
            AuthInfo=socket={at}/munge StateSaveLocation={at}/state SlurmdSpoolDir={at}/%n
            SlurmctldPidFile={at}/login.pid SlurmdPidFile={at}/%n.pid TmpFS={at}/%n.tmp
            ProctrackType=proctrack/linuxproc SelectType=select/cons_tres KillWait=5
            SlurmdParameters=config_overrides"""
        nodes = [f"NodeName=n{n} NodeAddr=127.0.0.1 Port={7000 + n} CPUs=8" for n in (1, 2)]
        lines = [*settings.split(), *nodes, "PartitionName=only Nodes=ALL Default=YES"]
        (at / "slurm.conf").write_text("\n".join(lines) + "\n")
        (at / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        (at / "key").write_bytes(os.urandom(64))
        (at / "key").chmod(0o400)
        # Names resolve only where there is an address besides 127.0.0.1.
        self.shell(f"""cd {at}; mkdir state n1 n2 n1.tmp n2.tmp; exec >daemons.log 2>&1
            ip address add 127.0.0.2/8 dev lo
            munged --force --key-file={at}/key --socket={at}/munge --pid-file={at}/munge.pid \\
                --log-file={at}/munge.log --seed-file={at}/munge.seed
            slurmctld -c -L {at}/login.log
            for node in n1 n2; do
                unshare --uts sh -c "hostname $node && slurmd -N $node -L {at}/$node.log"
            done""")
        wait_until(lambda: self.run("sinfo", "-ht", "idle", "-o%D", status=None).stdout == "2\n")


@contextmanager
def running(kind):
    with ExitStack() as stack:
        yield kind(stack)
