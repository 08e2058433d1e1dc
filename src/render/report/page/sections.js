// What the section of each analysis shows. One that is not listed here gets its tables.

/** Says so in a plot's label if the report holds only the first rows of its table. */
function ofTable(table, plots) {
    for (const plot of plots)
        if (plot && table.total > table.rows.length)
            plot.label += ` (the first ${show(table.rows.length, "count")} of ${show(table.total, "count")})`;
    return plots;
}

/**
 * In the order of the page. `tables` gives the options of TableView by table; the table named in
 * `open` is in view, beside the plot if `isPaired`, and the others are folded away.
 * `when` can refuse a section that has rows.
 */
const SECTIONS = {
    hang: {
        title: "Who is stuck where",
        menu: "Hang",
        when: ({ hang }) =>
            hang?.rows.some((row) => row.state === "in-call" || row.state === "outside"),
        plots: (tables) => ofTable(tables.hang, hangPlots(tables)),
        open: "places",
        tables: { places: { flag: (row) => row.culprit }, hang: { flag: (row) => row.culprit } },
    },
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
    stragglers: {
        title: "Who holds the job back",
        menu: "Stragglers",
        when: ({ stragglers }) =>
            stragglers?.rows.length > 1 &&
            stragglers.rows.some((row) => isKnown(row.work_ns) || isKnown(row.slowdown)),
        plots: (tables) => ofTable(tables.stragglers, workPlots(tables)),
        open: "stragglers",
        tables: {
            stragglers: { bar: "caused_wait_ns", flag: (row) => row.straggler },
            whatif: { title: "Slowdown by stage and replica (estimated)", bar: "slowdown" },
            groups: { title: "Communication of the average rank" },
            clocks: { title: "Clock offsets (estimated)" },
        },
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
    collectives: {
        title: "Collectives",
        when: ({ operations }) => operations,
        plots: ({ operations, sizes }) => [
            ...ofTable(operations, [waitingPlot(operations)]),
            sizes && bandwidthPlot(sizes),
        ],
        tables: {
            collectives: { title: "By rank" },
            operations: { title: "By operation and group", bar: "total_ns" },
            sizes: { title: "By size" },
            instances: { title: "Calls with the most waiting" },
        },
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
        when: ({ paths }) => paths?.rows.some((row) => row.host_ns > 0 || row.launch_ns > 0),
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
    "slow-rank": ["stragglers", "breakdown"],
    "unbalanced-stage": ["stragglers", "pipeline"],
    "moving-straggler": "stragglers",
    "slow-link": "collectives",
    "exposed-comm": "breakdown",
    "shared-stall": "breakdown",
    idle: "breakdown",
    memory: "breakdown",
};
