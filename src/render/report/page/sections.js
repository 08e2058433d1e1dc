// What the section of each analysis shows. One that is not listed here gets its tables.

/** Says so in a plot's label if the report holds only the first rows of its table. */
function ofTable(table, plots) {
    for (const plot of plots)
        if (plot && table.total > table.rows.length)
            plot.label += ` (the first ${show(table.rows.length, "count")} of ${show(table.total, "count")})`;
    return plots;
}

/** What takes less than this share of the time is not worth a section or a bar. */
const TINY = 0.01;

/** Whether a column adds up to more than a tiny share of the ranks' time, or that is unknown. */
const matters = (rows, column, job) =>
    !(sum(rows.map((row) => row[column])) < TINY * job.time_ns * job.ranks);

const leversOf = ({ predict }) => predict?.rows.filter((row) => row.gain_ratio >= TINY) ?? [];
const modulesOf = ({ modules }) => modules?.rows.filter((row) => row.name && row.share >= TINY) ?? [];

const ratesRanks = ({ pop }) => pop?.rows[0].ranks > 1 && isKnown(pop.rows[0].parallel);
const ratesWork = ({ efficiency, classes }) =>
    efficiency?.rows.some((row) => isKnown(row.flops)) ||
    (efficiency?.rows.some((row) => isKnown(row.device)) && classes?.rows.length > 1);

/**
 * In the order of the page. `tables` gives the options of TableView by table; those named in
 * `open` are in view, beside the plot if `isPaired`, and the others are folded away.
 * `when(tables, part, job)` can refuse a section that has rows, and `omits(tables)` names tables
 * that would say nothing.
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
    predict: {
        title: "What a change would gain",
        menu: "Levers",
        when: (tables) => leversOf(tables).length > 0,
        plots: (tables) => [leverPlot(leversOf(tables))],
        tables: { predict: { bar: "gain_ratio" } },
    },
    efficiency: {
        title: "How far from the peak",
        menu: "Efficiency",
        when: (tables) => ratesRanks(tables) || ratesWork(tables),
        omits: (tables) => [
            ...(ratesRanks(tables) ? [] : ["pop"]),
            ...(tables.classes?.rows.length > 1 ? [] : ["classes"]),
        ],
        open: ["classes", "pop"],
        tables: {
            efficiency: { title: "Each device" },
            waterfall: null,
            classes: { bar: "total_ns" },
            roofline: { bar: "total_ns" },
        },
    },
    modules: {
        title: "Time by module",
        menu: "Modules",
        command: "tally --by module",
        when: (tables) => modulesOf(tables).length > 0,
        plots: (tables) => [modulePlot(modulesOf(tables))],
    },
    memory: {
        title: "Memory",
        when: ({ memory }) => memory,
        open: "memory",
        tables: { memory: { title: "Each device", flag: (row) => row.is_leaking } },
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
        when: ({ operations }, part, job) =>
            operations &&
            (!operations.rows.every((row) => isKnown(row.total_ns)) ||
                operations.total > operations.rows.length ||
                matters(operations.rows, "total_ns", job)),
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
        when: ({ launches }, part, job) =>
            launches?.rows.some((row) => row.launches > 0) && matters(launches.rows, "idle_ns", job),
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
    "memory-growth": "memory",
    "inefficient-kernels": "efficiency",
};
