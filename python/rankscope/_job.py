"""An open job, with a method for each command."""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from . import _native
from ._call import Handle, call, someone_watches
from ._errors import BadUsage, TraceWarning
from ._program import options_of, run_program
from ._result import Result, Table

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]
Numbers = str | int | Iterable[int]
Texts = str | Iterable[str]
Layout = str | Mapping[str, int]


def _quarter_of_the_memory_mb() -> int:
    sizes = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    # A container or a Slurm job has less than its host.
    groups = Path("/proc/self/cgroup").read_text().partition("0::/")[2].strip()
    for group in (Path(groups), *Path(groups).parents):
        limit = Path("/sys/fs/cgroup", group, "memory.max")
        if os.access(limit, os.R_OK) and (text := limit.read_text().strip()).isdigit():
            sizes.append(int(text))
    return min(sizes) // 4 // 10**6


def _given(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """A method's keywords, from its locals()."""
    return {name: value for name, value in arguments.items() if name != "self"}


def _listed(paths: Paths) -> tuple[bytes, ...]:
    given = [paths] if isinstance(paths, str | os.PathLike) else paths
    return tuple(os.fsencode(os.path.expanduser(path)) for path in given)


class Job:
    """See open(). A method's keywords are the options of the command of its name."""

    def __init__(
        self, paths: Paths, keywords: dict[str, Any], keep_mb: int | None, progress: bool | None
    ) -> None:
        self._paths, self._folder = _listed(paths), os.getcwd()
        self._vocabulary = _listed(keywords.pop("vocabulary") or ())
        self._options = options_of(keywords)
        self._keep_mb = _quarter_of_the_memory_mb() if keep_mb is None else keep_mb
        self._shows_progress = someone_watches() if progress is None else progress
        self._told: set[str] = set()
        self._open: Handle | None = self._opened()

    def _opened(self) -> Handle:
        options = self._options + options_of(
            {"vocabulary": self._vocabulary, "keep": self._keep_mb}
        )
        return Handle(call(lambda: _native.open(self._paths, options), [], self._shows_progress))

    def close(self) -> None:
        """Frees what was kept. Results stay valid."""
        self._open = None

    def __enter__(self) -> "Job":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"rankscope.open({[os.fsdecode(path) for path in self._paths]})"

    @property
    def _handle(self) -> Handle:
        if self._open is None:
            raise BadUsage("the job is closed")
        are_relative = not all(map(os.path.isabs, self._paths + self._vocabulary))
        if are_relative and os.getcwd() != self._folder:
            folder = os.fsencode(self._folder)
            self._paths = tuple(os.path.join(folder, path) for path in self._paths)
            self._vocabulary = tuple(os.path.join(folder, path) for path in self._vocabulary)
            self._open = self._opened()
        return self._open

    def _ask(self, question: Callable[..., Any], subject: PathLike, keywords: Any) -> Any:
        handle, options = self._handle, options_of(keywords)
        return call(
            lambda: question(handle.job, os.fsencode(subject), options),
            [handle],
            self._shows_progress,
        )

    def _result(self, answer: object, depth: int = 3) -> Result:
        """Gives each warning once for a job."""
        result = Result(answer)
        for text in result.warnings:
            if text not in self._told:
                self._told.add(text)
                warnings.warn(text, TraceWarning, stacklevel=depth)
        return result

    def _run_program(self, command: str, keywords: Mapping[str, Any]) -> None:
        options = self._options + options_of({**keywords, "vocabulary": self._vocabulary})
        run_program(command, options, self._paths, self._folder)

    def _analyse(self, command: str, arguments: Mapping[str, Any]) -> Result:
        keywords = _given(arguments)
        if plot := keywords.pop("plot", None):
            self._run_program(command, keywords | {"plot": os.path.abspath(plot)})
        return self._result(self._ask(_native.run, command, keywords), depth=4)

    def summary(self, *, layout: Layout | None = None) -> Result:
        """The findings in order of time lost, the job, and its ledger."""
        return self._analyse("summary", locals())

    def info(self) -> Result:
        """The files, runs, ranks and devices that were found."""
        return self._analyse("info", {})

    def tally(
        self,
        *,
        domain: Texts | None = None,
        name: Texts | None = None,
        per_rank: bool = False,
        by: str | None = None,
        percentiles: bool = False,
        memory: bool = False,
    ) -> Result:
        """Time, calls and bytes by name."""
        return self._analyse("tally", locals())

    def breakdown(self, *, per_step: bool = False, model: int | None = None) -> Result:
        """Computation, communication and idle time of each rank."""
        return self._analyse("breakdown", locals())

    def matrix(
        self,
        *,
        kind: Texts | None = None,
        op: Texts | None = None,
        counts: bool = False,
        by: str | None = None,
        scale: str | None = None,
        plot: PathLike | None = None,
    ) -> Result:
        """Who sent how much to whom."""
        return self._analyse("matrix", locals())

    def collectives(self, *, layout: Layout | None = None) -> Result:
        """Each collective's waiting, transfer and bandwidth."""
        return self._analyse("collectives", locals())

    def stragglers(self, *, layout: Layout | None = None, plot: PathLike | None = None) -> Result:
        """Who holds the job back, and why."""
        return self._analyse("stragglers", locals())

    def predict(
        self,
        *,
        faster: Texts | Mapping[str, float] | None = None,
        without: Texts | None = None,
        overlap: str | None = None,
        balance: str | None = None,
        microbatches: int | None = None,
        schedule: str | None = None,
        layout: Layout | None = None,
        plot: PathLike | None = None,
    ) -> Result:
        """What changes would gain, as in faster={"network": 2}. With none, the usual levers."""
        return self._analyse("predict", locals())

    def pipeline(
        self, *, per_step: bool = False, layout: Layout | None = None, plot: PathLike | None = None
    ) -> Result:
        """A pipeline's schedule and its bubbles."""
        return self._analyse("pipeline", locals())

    def launches(self, *, per_rank: bool = False, short_gap: str | None = None) -> Result:
        """Why the device idles."""
        return self._analyse("launches", locals())

    def critical_path(
        self, *, per_rank: bool = False, per_step: bool = False, chain: bool = False
    ) -> Result:
        """The chain of events that bounds the job."""
        return self._analyse("critical-path", locals())

    def efficiency(
        self,
        *,
        flops_per_step: float | None = None,
        peak: Texts | Mapping[str, float] | None = None,
        plot: PathLike | None = None,
    ) -> Result:
        """MFU, and each operator against the roofline."""
        return self._analyse("efficiency", locals())

    def memory(
        self,
        *,
        by: str | None = None,
        per_step: bool = False,
        host: bool = False,
        plot: PathLike | None = None,
    ) -> Result:
        """Each device's peak, what is alive then, and whether it grows."""
        return self._analyse("memory", locals())

    def hang(self) -> Result:
        """Who is stuck where, from one look at the files."""
        return self._analyse("hang", {})

    def counters(
        self,
        *,
        counter: Texts | None = None,
        kernel: Texts | None = None,
        per_dispatch: bool = False,
        expect: Texts | Mapping[str, int] | None = None,
        tolerance: str | int | None = None,
        plot: PathLike | None = None,
    ) -> Result:
        """Hardware counters, and whether they can be trusted."""
        return self._analyse("counters", locals())

    def events(self, *, python: bool = False, no_align: bool = False) -> Table:
        """Every event of every rank, with its parent, its launch and its arguments."""
        answer, frame = self._ask(_native.events, "", _given(locals()))
        self._result(answer)
        return Table("events", frame)

    def sql(self, query: str, **options: object) -> Table:
        """The rows of the last statement that has any. Options go to the analyses it names."""
        return list(self._result(self._ask(_native.sql, query, options)).values())[-1]

    def report(
        self, output: PathLike, *, layout: Layout | None = None, anonymise: bool = False
    ) -> None:
        """Writes the HTML report."""
        self._result(self._ask(_native.report, output, {"layout": layout, "anonymise": anonymise}))

    def timeline(
        self,
        output: PathLike,
        *,
        schedule: bool = False,
        critical_path: bool = False,
        finding: int | None = None,
        no_align: bool = False,
        layout: Layout | None = None,
        from_: str | None = None,
        to: str | None = None,
        domain: Texts | None = None,
        name: Texts | None = None,
        anonymise: bool = False,
    ) -> None:
        """Writes a timeline for Perfetto, Chrome's viewer or Vampir."""
        self._run_program("timeline", _given(locals()) | {"output": os.path.abspath(output)})


def open(
    paths: Paths,
    *,
    run: int | None = None,
    ranks: Numbers | None = None,
    steps: Numbers | None = None,
    time: str | None = None,
    comm_kernel: Texts | None = None,
    vocabulary: Paths | None = None,
    pattern: Texts | Mapping[str, str] | None = None,
    jobs: int | None = None,
    keep_mb: int | None = None,
    progress: bool | None = None,
) -> Job:
    """Opens files, folders or archives. The first question reads them.

    What was read is kept for later questions, up to `keep_mb`: by default a quarter of the memory.
    Progress shows on a terminal and in a notebook, unless `progress` says otherwise.
    """
    keywords = _given(locals())
    for name in ("paths", "keep_mb", "progress"):
        del keywords[name]
    return Job(paths, keywords, keep_mb, progress)


def diff(
    a: Job | Paths,
    b: Job | Paths,
    *,
    whole: bool = False,
    by: str | None = None,
    domain: Texts | None = None,
) -> Result:
    """What changed from a to b. To compare ranks or steps, open each side with its own."""
    options = options_of({"whole": whole, "by": by, "domain": domain})
    return _compare([a, b], lambda jobs: _native.diff(jobs[0], jobs[1], options))


def scaling(runs: Iterable[Job | Paths], *, weak: bool = False) -> Result:
    """Speed-up and efficiency over runs of several sizes, and what stops them."""
    return _compare(runs, lambda jobs: _native.scaling(jobs, options_of({"weak": weak})))


def _compare(
    runs: Iterable[Job | Paths], question: Callable[[tuple[object, ...]], object]
) -> Result:
    jobs = [run if isinstance(run, Job) else open(run, keep_mb=0) for run in runs]
    if len(jobs) < 2:
        raise BadUsage("give two or more runs")
    handles = [job._handle for job in jobs]
    natives = tuple(handle.job for handle in handles)
    answer = call(lambda: question(natives), handles, jobs[0]._shows_progress)
    return jobs[0]._result(answer, depth=4)
