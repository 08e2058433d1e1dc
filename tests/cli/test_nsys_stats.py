"""The CSV reports of `nsys stats`. Those in data/ are by the real one; see their README."""

import shutil
import subprocess

import pytest
from harness import ROOT, pick, rows, run, tables, warnings
from nsys_profile import NSYS, REPORTS, write_export
from nvidia_files import totals

STORED = ROOT / "tests/cli/data/nsys_stats"


def reports(*names):
    return [STORED / f"job_{name}.csv" for name in names]


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    return write_export(tmp_path_factory.mktemp("nsys") / "job.sqlite")


def times(*paths):
    return pick(rows("breakdown", *paths), "rank", "device", "compute_ns", "comm_ns", "memory_ns")


def test_all_reports_together_say_what_their_export_says(export):
    assert totals(STORED) == totals(export)
    assert times(STORED) == times(export)
    for command in ["collectives", "launches", "matrix"]:
        assert rows(command, STORED) == rows(command, export)
    assert pick(rows("stragglers", STORED), "rank", "straggler")[0] == (1, True)
    assert warnings("summary", STORED) == ""


@pytest.mark.skipif(not NSYS, reason="needs Nsight Systems")
@pytest.mark.parametrize("form", ["csv", "csv:dur=us:ts=us:mem=KiB"])
def test_the_output_of_the_installed_nsys(export, tmp_path, form):
    with open(tmp_path / "stats.txt", "wb") as output:
        command = [NSYS, "stats", "--report", ",".join(REPORTS), "--format", form, export]
        subprocess.run(command, stdout=output, check=True)
    assert totals(tmp_path) == totals(export)
    assert times(tmp_path) == times(export)


@pytest.mark.parametrize(
    ("names", "domains"),
    [
        (["cuda_gpu_trace"], {"kernel", "copy"}),
        (["cuda_kern_exec_trace"], {"kernel"}),
        (["cuda_gpu_kern_sum", "cuda_gpu_sum"], {"kernel", "copy"}),
        (["cuda_api_gpu_sum", "nvtx_sum"], {"kernel", "copy", "api", "annotation"}),
        (["cuda_gpu_trace", "cuda_gpu_mem_time_sum", "cuda_api_sum"], {"kernel", "copy"}),
    ],
)
def test_each_thing_counts_once_whichever_reports_tell_of_it(export, names, domains):
    def of_domains(found):
        return {key: value for key, value in found.items() if key[0] in domains}

    assert of_domains(totals(*reports(*names))) == of_domains(totals(export))


def test_sums_of_copies_have_their_sizes():
    table = rows("tally", *reports("cuda_gpu_mem_time_sum", "cuda_gpu_mem_size_sum"))
    assert pick(table, "name", "bytes") == [("[CUDA memcpy HtoD]", 24 * 2_000_000)]


def test_gpus_go_to_their_processes_by_correlation_ids(export):
    both = reports("cuda_gpu_trace", "cuda_api_trace")
    assert pick(tables("info", *both)["ranks"], "rank", "pid") == [(0, 11), (1, 12)]


def test_reports_beside_their_export_are_passed_over(export, tmp_path):
    for path in [export, *reports("cuda_gpu_trace")]:
        shutil.copy(path, tmp_path)
    assert totals(tmp_path) == totals(export) and warnings("tally", tmp_path) == ""


def test_units_and_headings_of_old_versions(tmp_path):
    (tmp_path / "r_gputrace.csv").write_text(
        "Start(sec),Duration(nsec),CorrId,Bytes,Device,Ctx,Strm,Name\n"
        "0.250000001,1500,7,4096,V100 (2),1,7,[CUDA memcpy DtoH]\n"
    )
    assert pick(rows("tally", tmp_path), "name", "total_ns", "bytes") == [
        ("[CUDA memcpy DtoH]", 1500, 4096)
    ]


def test_a_cut_off_report_keeps_its_whole_rows_and_nonsense_is_named(tmp_path):
    lines = reports("cuda_gpu_trace")[0].read_text().splitlines(keepends=True)
    path = tmp_path / "cut.csv"
    path.write_text("".join(lines[:5]) + lines[5][:20])
    assert sum(pick(rows("tally", path), "calls")) == 4
    assert "line 6 is cut off" in warnings("tally", path)
    path.write_text(lines[0] + "soon" + lines[1])
    assert "line 2: its Start or Duration" in run("tally", path, status=1).stderr
