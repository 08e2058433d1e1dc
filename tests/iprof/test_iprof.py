"""`rankscope compat iprof`. The expected layouts follow THAPI's source; iprof was not run."""

import json
import os
import random
import re
from pathlib import Path

import pytest
from made_up import CALL, COPY, KERNEL, OVERFLOW, TRAFFIC, Process
from pocl import FOLDER, environment, scenario
from recording import RANKSCOPE, analyze, mpiexec, run


def iprof(*arguments, **options):
    return run(RANKSCOPE, "compat", "iprof", *arguments, **options)


def replay(*flags):
    return iprof("-r", "out", *flags).stdout


def data(*flags):
    return json.loads(replay("-j", *flags))


def cells(text):
    return [[cell.strip() for cell in line.split("|")[:-1]] for line in text.splitlines() if line]


def headers(text):
    return [line for line in text.splitlines() if "Hostname" in line]


def calls(table):
    return {name: row["call"] for name, row in table["data"].items()}


def write_job():
    first = Process("a", 100).device(0).device(1).device(2, parent=1)
    first.total(CALL, "MPI_Send", [80, 4630]).total(CALL, "MPI_Init", [1_500_000_000])
    first.total(CALL, "clFinish", [2_000_000], errors=1).total(CALL, "clFlush", [], errors=2)
    first.total(CALL, "clFinish", [1_000_000], tid=101)
    first.total(KERNEL, "_Z4axpyPfi", [3000], device=0)
    first.total(COPY, "clEnqueueReadBuffer", [1000], device=2)
    first.total(TRAFFIC, "MPI_Send", [8, 4702]).total(TRAFFIC, "clEnqueueReadBuffer", [80])
    first.write()
    Process("b", 100).total(CALL, "MPI_Init", [500_000_000]).write()


# ---- Layout ----

TEXT = """\
BACKEND_MPI | 2 Hostnames | 2 Processes | 2 Threads |

    Name |   Time | Time(%) | Calls |  Average |      Min |    Max |
MPI_Init |  2.00s | 100.00% |     2 |    1.00s | 500.00ms |  1.50s |
MPI_Send | 4.71us |   0.00% |     2 |   2.35us |     80ns | 4.63us |
   Total |  2.00s | 100.00% |     4 |

BACKEND_OPENCL | 1 Hostnames | 1 Processes | 2 Threads |

    Name |   Time | Time(%) | Calls | Average |    Min |    Max | Error |
clFinish | 3.00ms | 100.00% |     3 |  1.50ms | 1.00ms | 2.00ms |     1 |
 clFlush |        |         |     2 |         |        |        |     2 |
   Total | 3.00ms | 100.00% |     5 |                                 3 |

Device profiling | 1 Hostnames | 1 Processes | 1 Threads | 2 Devices | 2 Subdevices |

               Name |   Time | Time(%) | Calls | Average |    Min |    Max |
  axpy(float*, int) | 3.00us |  75.00% |     1 |  3.00us | 3.00us | 3.00us |
clEnqueueReadBuffer | 1.00us |  25.00% |     1 |  1.00us | 1.00us | 1.00us |
              Total | 4.00us | 100.00% |     2 |

Explicit memory traffic (BACKEND_MPI) | 1 Hostnames | 1 Processes | 1 Threads |

    Name |   Byte | Byte(%) | Calls | Average | Min |    Max |
MPI_Send | 4.71kB | 100.00% |     2 |  2.35kB |  8B | 4.70kB |
   Total | 4.71kB | 100.00% |     2 |

Explicit memory traffic (BACKEND_OPENCL) | 1 Hostnames | 1 Processes | 1 Threads |

               Name | Byte | Byte(%) | Calls | Average | Min | Max |
clEnqueueReadBuffer |  80B | 100.00% |     1 |  80.00B | 80B | 80B |
              Total |  80B | 100.00% |     1 |

"""


def test_text():
    write_job()
    assert re.sub(" +\n", "\n", replay()) == TEXT
    assert headers(replay())[0].endswith("Threads | ")


def test_units():
    amounts = [999, 1000, 59 * 10**9, 90 * 10**9, 5400 * 10**9, 2 * 10**15]
    for measure, expected in [
        (CALL, ["999ns", "1.00us", "59.00s", "1.50min", "1.50h", "555.56h"]),
        (TRAFFIC, ["999B", "1.00kB", "59.00GB", "90.00GB", "5.40TB", "2.00PB"]),
    ]:
        process = Process()
        for amount in amounts:
            process.total(measure, str(amount), [amount])
        rows = cells(iprof("-r", process.write()).stdout)[2:-1]
        assert [row[1] for row in reversed(rows)] == expected


def test_json_is_one_sorted_line():
    write_job()
    found = data()
    assert replay("-j") == json.dumps(found, sort_keys=True, separators=(",", ":")) + "\n"
    assert found["units"] == {"size": "bytes", "time": "ns"}
    assert found["host"]["1"]["data"] == {
        "Total": {"call": 5, "error": 3, "max": 2_000_000, "min": 1_000_000, "time": 3_000_000},
        "clFinish": {"call": 3, "error": 1, "max": 2_000_000, "min": 1_000_000, "time": 3_000_000},
        "clFlush": {"call": 2, "error": 2, "max": None, "min": None, "time": 0},
    }
    assert calls(found["host"]["3"]) == {"MPI_Init": 2, "MPI_Send": 2, "Total": 4}
    assert found["device"]["data"]["axpy(float*, int)"]["time"] == 3000
    sent = found["traffic"]["3"]["data"]["MPI_Send"]
    assert sent == {"call": 2, "max": 4702, "min": 8, "time": 4710}


def test_extended():
    write_job()
    first = "Hostname: a | Process: 100 | Thread: 100 | "
    assert headers(replay("-e"))[:6] == [
        f"BACKEND_MPI | {first}",
        "BACKEND_MPI | Hostname: b | Process: 100 | Thread: 100 | ",
        f"BACKEND_OPENCL | {first}",
        "BACKEND_OPENCL | Hostname: a | Process: 100 | Thread: 101 | ",
        f"Device profiling | {first}Device pointer: 0 | Subdevice pointer: 0 | ",
        f"Device profiling | {first}Device pointer: 1 | Subdevice pointer: 2 | ",
    ]
    found = data("-e")
    assert replay("-e", "-j") == json.dumps(found, sort_keys=True, separators=(",", ":")) + "\n"
    assert [(one["Thread"], calls(one)["clFinish"]) for one in found["host"]["1"]] == [
        (100, 2),
        (101, 1),
    ]
    assert [one["Subdevice pointer"] for one in found["device"]] == [0, 2]


def test_back_ends_and_levels():
    write_job()
    Process().total(CALL, "ncclSend", [5], backend="nccl").write()
    assert calls(data()["host"]["0"]) == {"ncclSend": 1, "Total": 1}
    assert list(data("-b", "mpi")) == ["host", "traffic", "units"]
    assert list(data("-b", "mpi:7,cl")["host"]) == ["1", "7"]
    assert headers(replay("-b", "cl:2,mpi:2"))[0].startswith("BACKEND_MPI,BACKEND_OPENCL | 2 Host")
    assert "no calls of the chosen back ends" in iprof("-r", "out", "-b", "ze").stderr


def test_metadata():
    process = Process(details=True)
    process.total(TRAFFIC, "MPI_Send", [8, 8], detail="MPI_DOUBLE, 1")
    process.total(TRAFFIC, "MPI_Send", [8, 8, 30, 50])
    process.total(TRAFFIC, "MPI_Send", [30, 50], detail=OVERFLOW)
    process.total(CALL, "MPI_Send", [1] * 4).total(CALL, "MPI_Send", [1], detail="MPI_DOUBLE, 1")
    process.total(TRAFFIC, "MPI_Put", [7]).write()
    split = {"MPI_Send[MPI_DOUBLE, 1]": 2, "MPI_Send[overflow]": 2, "MPI_Put": 1}
    assert calls(data("-k")["traffic"]["3"]) == {**split, "Total": 5}
    assert calls(data("-k")["host"]["3"]) == {"MPI_Send": 4, "Total": 4}
    assert calls(data()["traffic"]["3"]) == {"MPI_Send": 4, "MPI_Put": 1, "Total": 5}
    assert data("-k")["traffic"]["3"]["data"]["Total"] == data()["traffic"]["3"]["data"]["Total"]


def test_discarded_metadata():
    write_job()
    assert "axpy(float*, int)[discarded_metadata]" in data("-k")["device"]["data"]
    assert "MPI_Send[discarded_metadata]" in data("-k")["traffic"]["3"]["data"]
    assert "MPI_Send" in data("-k")["host"]["3"]["data"]


@pytest.mark.parametrize(
    ("name", "size", "shown"),
    [
        ("a" * 50 + "b" * 50, None, "a" * 37 + "[...]" + "b" * 38),
        ("a" * 100, -1, "a" * 100),
        ("abcdefghij", 10, "abcdefghij"),
        ("äbcdefghiö", 8, "ä[...]iö"),
        ("abcdefghij", 3, "[.."),
        ("_ZTS6MyKern", None, "MyKern"),
        ("Total", None, "Total()"),
        ("\x1b[2J\n\udcff", None, r"\x1b[2J\x0a\xff"),
    ],
)
def test_names(name, size, shown):
    Process(host="\x1b[2J").total(KERNEL, name, [1], device=0).write()
    text = replay("-e", *(["--max-name-size", size] if size else []))
    assert cells(text)[2][0] == shown
    assert "\x1b" not in text + replay("-j", "-e")
    assert len(data()["device"]["data"]) == 2


# ---- Replaying ----


def test_the_newest_recording_is_the_default():
    assert "no folder rankscope-N here" in iprof("-r", status=1).stderr
    for number, age in [(1, 300), (2, 100), (3, 200)]:
        Process().total(CALL, f"call{number}", [1]).write(f"rankscope-{number}")
        os.utime(f"rankscope-{number}", (0, 10**9 - age))
    assert "call2" in iprof("-r").stdout
    assert "call2" in iprof("-r", "-j").stdout
    assert (
        iprof("-r", "-k", "rankscope-1", "-j").stdout == iprof("-jk", "--replay=rankscope-1").stdout
    )


def test_analysis_output():
    write_job()
    assert replay("--analysis-output", "tally.txt") == ""
    assert Path("tally.txt").read_text() == replay()
    assert "no/such" in iprof("-r", "out", "--analysis-output", "no/such", status=1).stderr
    refused = iprof("-r", "out", "--analysis-output", "out/0.rsrec", status=2)
    assert "would overwrite the recording" in refused.stderr


def test_bad_input():
    assert "gone: cannot open" in iprof("-r", "gone", status=1).stderr
    Path("ctf").mkdir()
    Path("ctf/metadata").write_text("/* CTF 1.8 */")
    assert "its raw traces cannot be replayed" in iprof("-r", "ctf", status=1).stderr
    assert "ctf/metadata: " in iprof("-r", "ctf/metadata", status=1).stderr
    write_job()
    whole = replay()
    Path("out/9.rsrec").write_text("text")
    done = iprof("-r", "out")
    assert done.stdout == whole
    assert "out/9.rsrec: left out" in done.stderr
    assert "only totals" in iprof("-r", "out", "-t", status=1).stderr


def test_damaged_records_never_crash():
    write_job()
    whole, choose = Path("out/0.rsrec").read_bytes(), random.Random(1)
    for number in range(300):
        damaged = bytearray(whole)
        for _ in range(6):
            at = choose.randrange(1344, len(whole) - 8, 4)
            damaged[at : at + 8] = choose.choice([b"\xff" * 8, bytes(8), choose.randbytes(8)])
        Path(f"out/damaged-{number}.rsrec").write_bytes(damaged)
    assert "Total" in replay("-k")
    assert data("-k", "-e")["host"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-s", "--sample (-s) has no meaning here"),
        ("--archive", "--archive has no meaning here"),
        ("--metadata", "--metadata has no meaning here"),
        ("--debug=3", "--debug has no meaning here"),
        ("-m minimal", "--tracing-mode (-m) minimal has no meaning here"),
        ("-x", "unknown option '-x'"),
        ("--frobnicate", "unknown option '--frobnicate'"),
        ("--json=yes", "--json takes no value"),
        ("--trace-output=", "--trace-output needs a value"),
        ("--max-name-size wide", "--max-name-size"),
        ("-b vulkan", "no back end 'vulkan'"),
        ("-b mpi:high", "the level in 'mpi:high' is no number"),
        ("-t -l", "--timeline has no meaning with --trace"),
        ("-r out", "runs nothing; what is 'touch'?"),
        ("-r --traced-ranks 0", "--traced-ranks has no meaning with --replay"),
        ("-l ./script", "would overwrite the program ./script"),
    ],
)
def test_refusals(flags, message):
    Path("script").touch(0o755)
    assert message in iprof(*flags.split(), "--", "touch", "ran", status=2).stderr
    assert not Path("ran").exists()


def test_help_and_version():
    assert "--kernel-verbose" in iprof("-h").stdout
    assert iprof("-v").stdout == run(RANKSCOPE, "--version").stdout
    assert "name a program" in iprof(status=2).stderr


# ---- Recording ----


def test_a_link_records_tallies_and_replays():
    Path("iprof").symlink_to(RANKSCOPE)
    done = run("./iprof", "-k", "-m", "full", "-b", "cl", *scenario("geometry"), env=environment())
    rows = {row[0]: row[3] for row in cells(done.stdout.split("Device profiling")[1])[2:7]}
    assert rows["add_one[{1024,1,1}, {16,1,1}]"] == "2"
    assert rows["clEnqueueFillBuffer"] == "1"
    assert run("./iprof", "-r", "-k").stdout == done.stdout


def test_numbers_agree_with_the_tally_command():
    done = iprof("-j", "--trace-output", "out", "--", *scenario("two_devices"), env=environment())
    found = json.loads(done.stdout)
    for row in analyze("tally")["tally"]:
        table = found["host"]["1"] if row["domain"] == "api" else found["device"]
        ours = table["data"][row["name"]]
        assert [ours[key] for key in ("call", "time", "min", "max")] == [
            row[key] for key in ("calls", "total_ns", "min_ns", "max_ns")
        ]
    assert found["traffic"]["1"]["data"]["clEnqueueCopyBuffer"]["time"] == 3584
    assert "twice[discarded_metadata]" in replay("-k")


def test_status_and_the_programs_own_flags_pass_through():
    script = '"$0" "$1"; echo "$2"; exit 7'
    command = ["sh", "-c", script, *scenario("geometry"), "-j"]
    done = iprof("--no-profile", *command, env=environment(), status=7)
    assert done.stdout.startswith("-j\nBACKEND_OPENCL | ")
    assert "Device profiling" not in done.stdout


def test_events():
    assert iprof("--no-analysis", "--", *scenario("forks"), env=environment()).stdout == ""
    pattern = (
        r"\d\d:\d\d:\d\d\.\d{9} - \S+ - vpid: (\d+), vtid: \1 - "
        r"lttng_ust_opencl:clGetPlatformIDs_(entry|exit): \{ \}"
    )
    lines = [re.fullmatch(pattern, line) for line in iprof("-r", "-t").stdout.splitlines()]
    assert [line[2] for line in lines] == ["entry", "exit"] * 25
    assert len({line[1] for line in lines}) == 2
    assert (
        "lttng:device: { name: twice"
        in iprof("-t", *scenario("two_devices"), env=environment()).stdout
    )


def test_timeline():
    assert "Total" not in iprof("-l", "--", *scenario("two_devices"), env=environment()).stdout
    assert b"add_one" in Path("out.pftrace").read_bytes()
    iprof("-r", "-l", "again.pftrace")
    assert Path("again.pftrace").read_bytes() == Path("out.pftrace").read_bytes()


@pytest.mark.parametrize(("ranks", "count"), [("-1", 3), ("0,2", 2)])
def test_under_mpirun_the_tally_comes_once(ranks, count):
    command = [RANKSCOPE, "compat", "iprof", "-b", "mpi", "--traced-ranks", ranks, "--"]
    done = run(*mpiexec("openmpi", 3), *command, FOLDER / "before-mpi-openmpi", env=environment())
    expected = f"BACKEND_MPI | 1 Hostnames | {count} Processes | {count} Threads | "
    assert headers(done.stdout) == [expected]
    assert [row[3] for row in cells(done.stdout) if row[0] == "MPI_Barrier"] == [str(count)]
