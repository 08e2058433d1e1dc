"""Hosts in network namespaces, on a bridge of their own with no route out. It needs root."""

import os
import shlex
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

HOSTS = 4
DEVICE = "link0"
PREFIX = f"rankscope-truth-{os.getpid()}"
SWITCH = f"{PREFIX}-switch"


def name(host: int) -> str:
    return f"node{host}"


def address(host: int) -> str:
    return f"10.78.0.{host + 1}"


def run(command: str) -> None:
    subprocess.run(command.split(), check=True)


def on(host: int) -> list[str]:
    """What goes before a command to run it there."""
    namespace = ["ip", "netns", "exec", f"{PREFIX}-{name(host)}", "unshare", "--uts"]
    return [*namespace, "sh", "-c", f'hostname {name(host)} && exec "$@"', "sh"]


def write_launcher(path: Path) -> None:
    """A stand-in for ssh, through which mpirun starts its daemons."""
    branches = [
        f'{address(host)}) shift; exec {shlex.join(on(host))} sh -c "$*" ;;'
        for host in range(HOSTS)
    ]
    path.write_text("\n".join(["#!/bin/sh", 'case "$1" in', *branches, "esac", "exit 1", ""]))
    path.chmod(0o755)


def throttle(mbits: Sequence[float]) -> None:
    """Limits each host's link, in both directions."""
    for host, rate in enumerate(mbits):
        limit = f"root tbf rate {rate}mbit burst 16k latency 2s"
        run(f"tc -n {PREFIX}-{name(host)} qdisc replace dev {DEVICE} {limit}")
        run(f"tc -n {SWITCH} qdisc replace dev {name(host)} {limit}")


@contextmanager
def cluster() -> Iterator[None]:
    with ExitStack() as stack:
        for namespace in (SWITCH, *(f"{PREFIX}-{name(host)}" for host in range(HOSTS))):
            run(f"ip netns add {namespace}")
            stack.callback(run, f"ip netns delete {namespace}")
            run(f"ip -n {namespace} link set lo up")
        run(f"ip -n {SWITCH} link add switch0 up type bridge")
        for host in range(HOSTS):
            port, namespace = name(host), f"{PREFIX}-{name(host)}"
            run(f"ip -n {SWITCH} link add {port} type veth peer name {DEVICE} netns {namespace}")
            run(f"ip -n {SWITCH} link set {port} master switch0 up")
            run(f"ip -n {namespace} address add {address(host)}/24 dev {DEVICE}")
            run(f"ip -n {namespace} link set {DEVICE} up")
        yield
