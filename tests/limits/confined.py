"""Runs the program on a system that is short of something."""

import os
import resource
import subprocess

import pytest
from harness import BUILD, PROGRAM
from sanitizers import IS_SANITIZED

DOUBLE = {"LD_PRELOAD": str(BUILD / "libfaults_double.so")}
unsanitized = pytest.mark.skipif(IS_SANITIZED, reason="sanitizers bring their own allocator")


def run(*args, memory_mib=None, file_bytes=None, env=None, stdout=subprocess.PIPE):
    """Whatever its status. A sanitizer needs terabytes of addresses, so it gets no memory cap."""

    def confine():
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60) if IS_SANITIZED else (10, 10))
        if memory_mib and not IS_SANITIZED:
            resource.setrlimit(resource.RLIMIT_AS, (memory_mib << 20,) * 2)
        if file_bytes:
            resource.setrlimit(resource.RLIMIT_FSIZE, (file_bytes,) * 2)

    return subprocess.run(
        [PROGRAM, *map(str, args)],
        stdout=stdout,
        stderr=subprocess.PIPE,
        env=os.environ | (env or {}),
        preexec_fn=confine,
        text=True,
        timeout=120,
    )
