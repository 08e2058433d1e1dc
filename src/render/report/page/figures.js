// The plots of each analysis, made from its tables.

const knowsWork = (row) => isKnown(row.compute_ns) && isKnown(row.exposed_comm_ns);

/** What the known parts leave of a span, as a vendor's summary does. */
function restOf(row) {
    const parts = [row.compute_ns, row.exposed_comm_ns, row.memory_ns, row.idle_ns];
    return parts.every(isKnown) ? 0 : Math.max(row.span_ns - sum(parts), 0);
}

const TIME_SHARES = [
    {
        kind: "compute",
        label: "compute",
        of: (row) => row.compute_ns - (row.compute_ns && row.overlap_ns),
    },
    { kind: "overlap", label: "compute and comm", of: (row) => row.compute_ns && row.overlap_ns },
    { kind: "comm", label: "exposed comm", of: (row) => row.exposed_comm_ns },
    { kind: "memory", label: "copies", of: (row) => row.memory_ns },
    { kind: "idle", label: "idle", of: (row) => row.idle_ns },
    { kind: "free", label: "copies or idle", of: (row) => (knowsWork(row) ? restOf(row) : 0) },
    { kind: "unknown", label: "unknown", of: (row) => (knowsWork(row) ? 0 : restOf(row)) },
];

const seriesOf = (...entries) =>
    entries.map(([column, kind, label]) => ({ kind, label, of: (row) => row[column] }));

/** A tooltip's lines, from [label, value, type]. */
const knownLines = (...lines) =>
    lines
        .filter(([, value]) => isKnown(value))
        .map(([label, value, type]) => [label, show(value, type)]);

/** Describes rows that are ranks, or devices where a rank has several. */
function byRank(rows) {
    const withDevice = distinct(rows.map((row) => row.rank)).length < rows.length;
    return (row) => ({
        rank: row.rank,
        tick: String(row.rank),
        label: `rank ${row.rank}${withDevice ? (isKnown(row.device) ? `, device ${row.device}` : ", host") : ""}`,
        more: row.host ? [["host", row.host]] : [],
    });
}

function breakdownPlots({ breakdown }) {
    const rows = breakdown.rows.filter((row) => isKnown(row.span_ns));
    return [
        stackPlot({
            label: "Time on each rank",
            rows,
            series: TIME_SHARES,
            describe: byRank(rows),
        }),
    ];
}

function stepPlots({ steps }) {
    const hasShares = steps.rows.some((row) => row.span_ns > 0);
    return [
        stackPlot({
            label: hasShares ? "Each step, on the average rank" : "Each step",
            rows: steps.rows,
            series: hasShares ? TIME_SHARES : seriesOf(["step_ns", "compute", "step"]),
            noun: "step",
            mark: hasShares && "step time",
            asColumns: true,
            describe: (row) => ({
                label: `step ${row.step}`,
                tick: String(row.step),
                mark: hasShares ? row.step_ns : null,
                more: [
                    ["slowest rank's step", show(row.step_ns, "time")],
                    ["fastest rank's step", show(row.shortest_ns, "time")],
                ],
            }),
        }),
    ];
}

/** Whether a map has bytes between two known ends. */
function hasSizes({ labels, values }) {
    const isEnd = (line) => labels[line] !== "unknown";
    return values.some(
        (value, i) => value > 0 && isEnd(Math.floor(i / labels.length)) && isEnd(i % labels.length),
    );
}

function matrixPlots(tables, part) {
    return part.maps.filter(hasSizes).map((map) => {
        const size = map.labels.length;
        const known = map.values.filter((value) => value > 0);
        const labels = map.labels.map((label) => label.replace(/^rank(?=\d)/, "rank "));
        const name = (line) =>
            map.block > 1 && labels[line] !== "unknown"
                ? `${labels[line]} and the next ${map.block - 1}`
                : labels[line];
        const { legend, lookOf } = shading({
            low: map.log ? least(known) : 0,
            high: largest(known),
            type: "size",
            isLog: map.log,
            ramp: "cool",
        });
        return gridPlot({
            label: map.title,
            legend,
            across: labels,
            down: labels,
            axes: `from row to column${map.block > 1 ? `, in blocks of ${map.block}` : ""}${map.estimated ? "; in part estimated" : ""}`,
            isSquare: true,
            cellAt(column, row) {
                const value = map.values[row * size + column];
                const tip = () => ({
                    title: `${sentence(name(row))} → ${name(column)}`,
                    lines: [["sent", isKnown(value) ? show(value, "size") : "size unknown"]],
                });
                return value === 0 ? null : { ...lookOf(value), tip };
            },
        });
    });
}

function hangPlots({ hang }) {
    const states = {
        culprit: { kind: "alarm", label: "culprit" },
        "in-call": { kind: "comm", label: "in a call" },
        outside: { kind: "compute", label: "outside any call" },
        finished: { kind: "idle", label: "finished" },
        missing: { kind: "unknown", label: "missing" },
    };
    const lookOf = (row) => states[row.culprit ? "culprit" : row.state] ?? states.missing;
    const tipOf = (row) => ({
        title: `Rank ${row.rank}${row.culprit ? ", a culprit" : ""}`,
        lines: knownLines(
            ["state", row.state, "text"],
            ["call", row.call, "text"],
            ["peer", row.peer, "id"],
            ["group", row.group, "text"],
            ["for", row.waited_ns, "time"],
            ["held by rank", row.root, "id"],
            ["host", row.host, "text"],
        ),
    });
    return [
        rankGrid({
            label: "Each rank when the input ended",
            legend: legendOf(distinct(hang.rows.map(lookOf))),
            rows: hang.rows,
            cellOf: (row) => ({
                kind: lookOf(row).kind,
                text: String(row.rank),
                rank: row.rank,
                tip: () => tipOf(row),
            }),
        }),
    ];
}

/** Stages by replicas where the job has both; of several ranks in one place, the busiest. */
function workPlots({ stragglers, whatif }) {
    const rows = [...stragglers.rows].sort((a, b) => a.rank - b.rank);
    const work = rows.map((row) => row.work_ns).filter(isKnown);
    if (work.length < 2) return [];
    // Without a least range, ranks that differ by nothing would span all the shades.
    const high = Math.max(largest(work), 1.25 * least(work));
    const { legend, lookOf } = shading({ low: least(work), high, type: "time", ramp: "warm" });
    const span = whatif?.rows[0].steps > 1 ? " a step" : "";
    const label = `Own time${span}, without waiting${rows.some((row) => row.straggler) ? "; stragglers are outlined" : ""}`;
    const cellOf = (row) => ({
        ...lookOf(row.work_ns),
        rank: row.rank,
        flagged: row.straggler,
        tip: () => ({
            title: `Rank ${row.rank}${row.straggler ? ", a straggler" : ""}`,
            lines: knownLines(
                ["own time", row.work_ns, "time"],
                ["slows the job", row.slowdown, "factor"],
                ["makes others wait", row.caused_wait_ns, "time"],
                ["waits for rank", row.waits_for, "id"],
                ["cause", row.cause, "text"],
                ["stage", row.stage, "id"],
                ["replica", row.replica, "id"],
                ["host", row.host, "text"],
            ),
        }),
    });
    const [stages, replicas] = ["stage", "replica"].map((column) =>
        distinct(rows.map((row) => row[column])).sort((a, b) => a - b),
    );
    if (stages.length < 2 || replicas.length < 2 || ![...stages, ...replicas].every(isKnown))
        return [rankGrid({ label, legend, rows, cellOf })];
    const places = new Map(
        [...rows]
            .sort((a, b) => a.straggler - b.straggler || a.work_ns - b.work_ns)
            .map((row) => [`${row.stage} ${row.replica}`, row]),
    );
    return [
        gridPlot({
            label,
            legend,
            across: replicas.map(String),
            down: stages.map((stage) => `stage ${stage}`),
            axes: places.size < rows.length ? "replica (of several ranks, the busiest)" : "replica",
            cellAt(column, line) {
                const row = places.get(`${stages[line]} ${replicas[column]}`);
                return row && cellOf(row);
            },
        }),
    ];
}

const LANES_MAX = 12;
const longestOf = (rows) => [...rows].sort((a, b) => b.total_ns - a.total_ns).slice(0, LANES_MAX);
const operationOf = (row) => [row.op ?? "unknown", row.kind].filter(Boolean).join(", ");

/** A large job has hundreds of groups of one kind, which are summed here. */
function waitingPlot(operations) {
    const sums = new Map();
    for (const row of operations.rows) {
        const total = sums.get(operationOf(row)) ?? { op: row.op, kind: row.kind };
        for (const column of ["calls", "bytes", "total_ns", "wait_ns", "transfer_ns"])
            if (isKnown(row[column])) total[column] = (total[column] ?? 0) + row[column];
        sums.set(operationOf(row), total);
    }
    return stackPlot({
        label: "Time in each operation, summed over ranks",
        rows: longestOf([...sums.values()].filter((row) => row.total_ns > 0)),
        series: [
            ...seriesOf(
                ["transfer_ns", "overlap", "transfer"],
                ["wait_ns", "comm", "waiting for the last rank"],
            ),
            {
                kind: "unknown",
                label: "not matched",
                of: (row) => Math.max(row.total_ns - sum([row.transfer_ns, row.wait_ns]), 0),
            },
        ],
        describe: (row) => ({
            label: operationOf(row),
            more: knownLines(["calls", row.calls, "count"], ["input", row.bytes, "size"]),
        }),
    });
}

function bandwidthPlot(sizes) {
    const timed = sizes.rows.filter((row) => row.busbw_gbps > 0 || row.least_busbw_gbps > 0);
    // Each operation gets an equal part of the lanes, for the sizes that take it longest.
    const operations = distinct(timed.map((row) => row.op));
    const each = timed.length > LANES_MAX ? Math.ceil(LANES_MAX / operations.length) : LANES_MAX;
    const chosen = operations.flatMap((op) =>
        longestOf(timed.filter((row) => row.op === op)).slice(0, each),
    );
    const sizeOf = (row) =>
        distinct([row.min_bytes, row.max_bytes].map((bytes) => show(bytes, "size"))).join(" to ");
    return stackPlot({
        label: `Bus bandwidth by size${chosen.length < timed.length ? ", where most time goes" : ""}`,
        rows: timed.filter((row) => chosen.includes(row)),
        type: "rate",
        series: [
            { kind: "overlap", label: "while transferring", of: (row) => row.busbw_gbps },
            {
                kind: "idle",
                label: "at least (waiting included)",
                of: (row) => (isKnown(row.busbw_gbps) ? null : row.least_busbw_gbps),
            },
        ],
        describe: (row) => ({
            label: `${operationOf(row)}, ${sizeOf(row)}`,
            more: knownLines(
                ["algorithm bandwidth", row.algbw_gbps, "rate"],
                ["calls", row.calls, "count"],
                ["total", row.total_ns, "time"],
            ),
        }),
    });
}

function leverPlot(levers) {
    return stackPlot({
        label: "The time that each change would save on its own",
        rows: levers.slice(0, LANES_MAX),
        type: "ratio",
        series: [{ kind: "overlap", label: "gain", of: (row) => row.gain_ratio }],
        describe: (row) => ({
            label: row.change,
            more: knownLines(
                ["a step then takes", row.after_step_ns, "time"],
                ["then bound by", row.bound, "text"],
                ["note", row.note, "text"],
            ),
        }),
    });
}

function modulePlot(modules) {
    return stackPlot({
        label: "Forward and backward, summed over ranks",
        rows: longestOf(modules),
        series: [
            { kind: "compute", label: "its own", of: (row) => row.self_ns },
            { kind: "idle", label: "its children", of: (row) => row.total_ns - row.self_ns },
        ],
        describe: (row) => ({
            label: show(row.name, "name"),
            more: knownLines(["calls", row.calls, "count"]),
        }),
    });
}

function idlePlots({ launches }) {
    return [
        stackPlot({
            label: "Idle time by cause",
            rows: launches.rows,
            describe: byRank(launches.rows),
            series: seriesOf(
                ["host_late_ns", "memory", "host late"],
                ["slow_call_ns", "overlap", "slow call"],
                ["stream_wait_ns", "comm", "stream wait"],
                ["short_gaps_ns", "idle", "short gaps"],
                ["unknown_ns", "unknown", "unknown"],
            ),
        }),
    ];
}

function pathPlots({ paths }) {
    return [
        stackPlot({
            label: "Each rank's part of the job's path, by kind",
            rows: paths.rows,
            describe: byRank(paths.rows),
            series: seriesOf(
                ["kernel_ns", "compute", "kernel"],
                ["comm_ns", "comm", "comm"],
                ["copy_ns", "memory", "copy"],
                ["host_ns", "overlap", "host"],
                ["launch_ns", "rose", "launch"],
                ["sync_ns", "olive", "sync"],
                ["gap_ns", "idle", "gap"],
                ["unknown_ns", "unknown", "unknown"],
            ),
        }),
    ];
}

const ACTIONS = {
    F: { kind: "compute", label: "forward" },
    B: { kind: "comm", label: "backward" },
    W: { kind: "overlap", label: "weights" },
    "F+B": { kind: "memory", label: "forward and backward" },
};

function schedulePlot(gantt, schedule) {
    const rows = gantt.rows.filter((row) => row.action in ACTIONS);
    if (rows.length === 0) return null;
    const lanes = new Map();
    for (const row of rows) {
        const label = `stage ${row.stage}, rank ${row.rank}`;
        if (!lanes.has(label))
            lanes.set(label, { label, rank: row.rank, chunk: row.chunk, bars: [] });
        const lane = lanes.get(label);
        lane.bars.push({
            from: row.start_ns,
            to: row.end_ns,
            kind: ACTIONS[row.action].kind + (row.chunk > lane.chunk ? " later" : ""),
            text: isKnown(row.microbatch) ? String(row.microbatch) : "",
            tip: () => ({
                title: `${sentence(ACTIONS[row.action].label)} on ${label}`,
                lines: knownLines(
                    ["microbatch", row.microbatch, "id"],
                    ["chunk", row.chunk, "id"],
                    ["starts at", row.start_ns, "time"],
                    ["takes", row.end_ns - row.start_ns, "time"],
                ),
            }),
        });
    }
    const [{ step, replica }] = rows;
    return lanePlot({
        label:
            (isKnown(step) ? `Step ${step}` : "The whole trace") +
            (schedule.replicas > 1 ? ` of replica ${replica}` : "") +
            (gantt.total > gantt.rows.length ? ", first stages only" : ""),
        lanes: [...lanes.values()],
        series: distinct(rows.map((row) => row.action)).map((action) => ACTIONS[action]),
    });
}
