"""--mpi under real Open MPI and MPICH. A process in a folder of its own plays a node."""

import gzip
import os
import re
import shutil
import subprocess

import pytest
import traces
from harness import BUILD, PROGRAM, ROOT, run

SEEDS = ROOT / "tests" / "fuzz" / "seeds"
DDP = ROOT / "examples" / "ddp" / "traces"
ABIS = ["openmpi", "mpich"]

# One machine, shared memory and loopback only, more processes than cores, and perhaps root.
ENVIRONMENT = {
    **{name: value for name, value in os.environ.items() if name != "COLUMNS"},
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    "OMPI_MCA_plm": "isolated",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_osc": "^ucx",
    "UCX_TLS": "self,sm",
    "HYDRA_IFACE": "lo",
    "HYDRA_LAUNCHER": "fork",
    "HWLOC_COMPONENTS": "-opencl,-pci,-gl",
}


def launch(abi, *parts, stdin=b""):
    """Runs a process for each (folder, arguments, environment...)."""
    launcher = shutil.which(f"mpiexec.{abi}")
    if not launcher or not (BUILD / f"lib/rankscope/librankscope-team-{abi}.so").exists():
        pytest.skip(f"built without {abi}")
    words = []
    for folder, args, *variables in parts:
        words += [
            ":",
            "-n",
            1,
            "-wdir",
            folder,
            "env",
            *variables,
            PROGRAM.resolve(),
            *args,
            "--mpi",
        ]
    done = subprocess.run(
        [launcher, *map(str, words[1:])],
        input=stdin,
        capture_output=True,
        # Open MPI keeps memory in plug-ins that it unloads, so only MPICH shows our leaks.
        env=ENVIRONMENT | ({"ASAN_OPTIONS": "detect_leaks=0"} if abi == "openmpi" else {}),
        timeout=60,
    )
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert "Sanitizer" not in done.stderr and "runtime error" not in done.stderr, done.stderr
    return done


def assert_as_alone(abi, nodes, whole, *args, status=0):
    """Runs on `nodes`, and as one process in `whole`; returns the output."""
    alone = run(*args, cwd=whole, status=status, program=PROGRAM.resolve())
    team = launch(abi, *((node, args) for node in nodes))
    assert team.stdout == alone.stdout
    assert team.stderr == alone.stderr if status == 0 else alone.stderr in team.stderr
    assert team.returncode == status
    return alone.stdout


def analyses():
    """The registry's commands, so that a new one is tested without a word here."""
    registry = (ROOT / "src/analyze/analysis.h").read_text().split("#define RS_ANALYSES(X)")[1]
    names = re.findall(r"X\((\w+)\)", registry.split("clang-format on")[0])
    return [name.replace("_", "-") for name in names]


def scatter(whole, count):
    """Deals the files of whole/in out to the folders of `count` nodes, in turn."""
    nodes = [whole.parent / f"node{i}" for i in range(count)]
    for i, path in enumerate(sorted(p for p in (whole / "in").rglob("*") if p.is_file())):
        target = nodes[i % count] / path.relative_to(whole)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, target)
    return nodes


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """Real traces, a pipeline's log, counters and a hung recording, so every analysis has work."""
    whole = tmp_path_factory.mktemp("mixed") / "whole"
    shutil.copytree(DDP, whole / "in" / "ddp")
    shutil.copytree(ROOT / "tests/record/version-1/hang", whole / "in" / "hang")
    shutil.copy(SEEDS / "oplog/pipeline.csv", whole / "in")
    shutil.copy(SEEDS / "counters/ncu-raw.csv", whole / "in" / "rank5.csv")
    shutil.copy(SEEDS / "chrome/gpu.json", whole / "in")
    return whole


@pytest.fixture
def whole(tmp_path):
    (tmp_path / "whole" / "in").mkdir(parents=True)
    return tmp_path / "whole"


@pytest.mark.parametrize("name", analyses())
def test_every_analysis_prints_what_one_process_prints(mixed, name):
    abi = ABIS[analyses().index(name) % 2]
    assert '"tables"' in assert_as_alone(abi, [mixed] * 4, mixed, name, "in", "--format", "json")


@pytest.mark.parametrize("abi", ABIS)
def test_bad_files_and_wrong_plans_end_normally(whole, abi):
    for i in range(6):
        late = {"distributedInfo": {"rank": i // 2}}
        padding = [traces.op("x" * 70_000, 1, 1)]
        traces.write(whole / f"in/{i}.json", [*padding, traces.kernel("k", 9, 5 + i)], late=late)
    (whole / "in/rank7.json").write_text('{"traceEvents": [{"ph": "X", "na')
    (whole / "in/rank8.json.gz").write_bytes(gzip.compress(b"{" * 99)[:20])
    (whole / "in/rank9.json").symlink_to("gone")
    output = assert_as_alone(abi, [whole] * 3, whole, "info", "in", "--format", "json")
    assert output.count('"duplicate"') == 3 and output.count('"unreadable"') == 3


@pytest.mark.parametrize(
    ("args", "status"),
    [(["absent"], 1), (["in/empty.json"], 1), (["in", "--ranks", "x"], 2)],
    ids=["no-path", "no-trace", "usage"],
)
def test_a_failure_is_told_once_and_ends_the_job(whole, args, status):
    (whole / "in/empty.json").touch()
    assert_as_alone("mpich", [whole] * 3, whole, "tally", *args, status=status)


def test_tables_longer_than_a_chunk(whole):
    for rank in range(4):
        events = [traces.kernel(f"{rank % 2}é{i:0400}", 1 + i, 1) for i in range(800)]
        traces.write(whole / f"in/{rank}.json", events, rank=rank)
    args = ["tally", "in", "--per-rank", "--format", "csv"]
    assert assert_as_alone("openmpi", [whole] * 4, whole, *args).count("\n") == 3201


@pytest.mark.parametrize("abi", ABIS)
def test_files_on_each_nodes_disk(mixed, tmp_path, abi):
    """Ranks span nodes here, and the leader's node has no such folder."""
    nodes = [tmp_path, *scatter(mixed, 3)]
    assert_as_alone(abi, [*nodes, nodes[1]], mixed, "summary", "in")


def test_nccls_ranks_and_peers_are_found_across_nodes(whole):
    """No file here states its rank or its peers: only all four together do."""
    shutil.copytree(ROOT / "tests/record/version-1/nccl", whole / "in", dirs_exist_ok=True)
    args = ["matrix", "in", "--kind", "p2p", "--format", "csv"]
    rows = assert_as_alone("mpich", scatter(whole, 3), whole, *args).splitlines()[1:]
    assert {row.split(",")[1] for row in rows} == {"gpu0", "gpu1", "gpu2", "gpu3"}
    assert all(row.split(",")[2] for row in rows)


@pytest.mark.parametrize(
    ("abi", "command", "suffix"),
    [
        ("openmpi", ["timeline"], ".pftrace"),
        ("mpich", ["report"], ".html"),
        ("mpich", ["diff", "in", "--ranks-a", "0", "--ranks-b", "2"], ".json"),
        ("mpich", ["sql", "-e", "select rank, min(start_ns) from events group by 1"], ".csv"),
    ],
    ids=["timeline", "report", "diff", "sql"],
)
def test_commands_that_read_twice_write_the_same_file(whole, abi, command, suffix):
    shutil.copytree(DDP, whole / "in", dirs_exist_ok=True)
    nodes, name = scatter(whole, 3), f"out{suffix}"
    run(*command, "in", "-o", name, cwd=whole, program=PROGRAM.resolve())
    assert launch(abi, *((node, [*command, "in", "-o", name]) for node in nodes)).returncode == 0
    assert (nodes[0] / name).read_bytes() == (whole / name).read_bytes()
    assert not (nodes[1] / name).exists()


def test_one_name_on_two_nodes_is_two_files_unless_they_are_copies(tmp_path):
    for node, rank in enumerate([0, 1, 1]):
        traces.write(tmp_path / f"{node}/in/t.json", [traces.kernel("k", 1, 2 + rank)], rank=rank)
    args = ["info", "in", "--format", "csv"]
    done = launch("mpich", *((tmp_path / str(node), args) for node in range(3)))
    found = re.findall(r"#(\d):\./in/t\.json,(\w+),chrome,,\d+,(\d)", done.stdout)
    assert (found, done.stderr) == ([("0", "used", "0"), ("1", "used", "1")], "")


def test_standard_input_goes_to_the_leader(whole):
    traces.write(whole / "in/t.json", [traces.kernel("k", 100, 2)], rank=1)
    piped = traces.text([traces.kernel("k", 1, 3)], rank=0).encode()
    args = ["tally", "-", "in", "--format", "csv"]
    done = launch("openmpi", (whole, args), (whole, args), stdin=piped)
    assert "kernel,k,5000,1,2," in done.stdout


def test_different_paths_are_refused(whole):
    done = launch("mpich", (whole, ["tally", "a.json"]), (whole, ["tally", "b.json"]))
    assert done.returncode == 2 and "were given different paths" in done.stderr


@pytest.mark.parametrize("abi", ABIS)
def test_a_node_without_mpi_leaves_no_process_waiting(whole, abi):
    args = ["tally", DDP]
    done = launch(abi, (whole, args), (whole, args, "RANKSCOPE_MPI=/absent/libmpi.so"))
    assert done.returncode != 0 and "RANKSCOPE_MPI: /absent/libmpi.so" in done.stderr


def test_without_a_launcher_it_reads_alone():
    done = run("tally", DDP, "--mpi")
    assert done.stdout == run("tally", DDP).stdout and "reads alone" in done.stderr


def test_the_program_is_linked_to_no_mpi():
    assert "libmpi" not in subprocess.check_output(["ldd", PROGRAM], text=True)


def test_the_first_process_unpacks_an_archive_for_all(whole):
    shutil.make_archive(whole / "in" / "job", "gztar", DDP)
    assert '"rank": 3' in assert_as_alone(
        ABIS[0], [whole] * 3, whole, "breakdown", "in", "--format", "json"
    ).replace('"rank":3', '"rank": 3')
