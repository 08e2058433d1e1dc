// What the section of each analysis shows. One that is not listed here gets its tables.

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

const hasSizes = (map) => map.values.some((value) => value > 0);

function matrixPlots(tables, part) {
    return part.maps.filter(hasSizes).map((map) => {
        const size = map.labels.length;
        const known = map.values.filter((value) => value > 0);
        const labels = map.labels.map((label) => label.replace(/^rank(?=\d)/, "rank "));
        const name = (line) =>
            map.block > 1 && labels[line] !== "unknown"
                ? `${labels[line]} and the next ${map.block - 1}`
                : labels[line];
        return heatPlot({
            label: map.title + (map.estimated ? " (in part estimated)" : ""),
            across: labels,
            down: labels,
            axes: `from row to column${map.block > 1 ? `, in blocks of ${map.block}` : ""}`,
            low: map.log ? known.reduce((a, b) => Math.min(a, b), Infinity) : 0,
            high: largest(known),
            type: "size",
            isLog: map.log,
            isSquare: true,
            ramp: "cool",
            cellAt(column, row) {
                const value = map.values[row * size + column];
                const tip = () => ({
                    title: `${sentence(name(row))} → ${name(column)}`,
                    lines: [["sent", isKnown(value) ? show(value, "size") : "size unknown"]],
                });
                return value === 0 ? null : { value, tip };
            },
        });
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
            label: "The path of each rank, by kind",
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

/** Says so in a plot's label if the report holds only the first rows of its table. */
function ofTable(table, plots) {
    for (const plot of plots)
        if (plot && table.total > table.rows.length)
            plot.label += ` (the first ${show(table.rows.length, "count")} of ${show(table.total, "count")})`;
    return plots;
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
                lines: [
                    ["microbatch", row.microbatch, "id"],
                    ["chunk", row.chunk, "id"],
                    ["starts at", row.start_ns, "time"],
                    ["takes", row.end_ns - row.start_ns, "time"],
                ]
                    .filter(([, value]) => isKnown(value))
                    .map(([name, value, type]) => [name, show(value, type)]),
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

/**
 * In the order of the page. `tables` gives the options of TableView by table; the table named in
 * `open` is in view, beside the plot if `isPaired`, and the others are folded away.
 * `when` can refuse a section that has rows.
 */
const SECTIONS = {
    breakdown: {
        title: "Where the time went",
        menu: "Breakdown",
        when: ({ breakdown }) => breakdown?.rows.some((row) => isKnown(row.span_ns)),
        plots: (tables) => ofTable(tables.breakdown, breakdownPlots(tables)),
        tables: { breakdown: { title: "Times of each rank" } },
    },
    steps: {
        title: "Step times",
        command: "breakdown --per-step",
        when: ({ steps }) => steps?.rows.length > 1,
        plots: (tables) => ofTable(tables.steps, stepPlots(tables)),
        tables: { steps: { title: "Times of each step" } },
    },
    matrix: {
        title: "Who sent how much to whom",
        menu: "Traffic",
        when: (tables, part) => part.maps.some(hasSizes) || tables.accesses,
        plots: matrixPlots,
        isPaired: true,
        open: "matrix",
        tables: { matrix: { title: "Links" }, totals: { title: "Totals by kind" } },
    },
    pipeline: {
        title: "Pipeline",
        plots: ({ gantt, schedule }) => [gantt && schedulePlot(gantt, schedule.rows[0])],
        open: "pipeline",
        tables: { pipeline: { bar: "bubble_ratio" }, gantt: null, schedule: null },
    },
    launches: {
        title: "Why the device idles",
        menu: "Launches",
        when: ({ launches }) => launches?.rows.some((row) => row.launches > 0),
        plots: (tables) => ofTable(tables.launches, idlePlots(tables)),
        open: "holdups",
        tables: {
            launches: { title: "Idle time and launches of each device" },
            holdups: { bar: "idle_ns" },
        },
    },
    "critical-path": {
        title: "Critical path",
        when: ({ paths }) => paths,
        plots: (tables) => ofTable(tables.paths, pathPlots(tables)),
        tables: { "critical-path": { bar: "total_ns" } },
    },
    counters: {
        title: "Hardware counters",
        menu: "Counters",
        open: "counters",
        tables: {
            counters: { extra: { reason: "reason" }, flag: (row) => row.verdict === "anomalous" },
        },
    },
    tally: {
        title: "Time by name",
        menu: "Tally",
        open: "tally",
        tables: {
            tally: { bar: "total_ns" },
            traffic: { title: "Traffic" },
            details: { title: "Details" },
        },
    },
    info: { title: "Inputs" },
};

/** The section that backs a finding of each kind. Otherwise it is that of its next command. */
const EVIDENCE = {
    "slow-rank": "breakdown",
    "exposed-comm": "breakdown",
    idle: "breakdown",
    memory: "breakdown",
};
