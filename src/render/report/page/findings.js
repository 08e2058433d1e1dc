// The first section: the ledger, and each finding with the timeline that shows it.

const FINDING_COLOURS = ["alarm", "comm", "memory", "rose", "olive", "overlap"];
const colourOf = (number) => FINDING_COLOURS[(number - 1) % FINDING_COLOURS.length];

/** One bar of the job's time: the work, what mending each finding saves, and the rest. */
function ledgerPlot(ledger, job) {
    const steps = job.steps || 1;
    const rows = [...ledger.rows].sort((a, b) => (b.part === "work") - (a.part === "work"));
    const series = rows.map((row) => ({
        kind: row.finding ? colourOf(row.finding) : row.part === "work" ? "compute" : "idle",
        label: `${row.finding ? `${row.finding}. ` : ""}${row.part.replaceAll("-", " ")} ${Math.round(100 * row.share)}%`,
        of: () => Math.round(row.time_ns / steps),
    }));
    const label = job.steps ? "a step" : "the job";
    return stackPlot({
        label: `Where ${label} goes`,
        rows: [job],
        series,
        describe: () => ({ label }),
    });
}

const SLICE_LOOKS = {
    kernel: { kind: "compute", label: "kernel" },
    op: { kind: "overlap", label: "operator" },
    comm: { kind: "comm", label: "communication" },
    copy: { kind: "memory", label: "copy" },
    api: { kind: "olive", label: "call" },
    annotation: { kind: "rose", label: "range" },
    python: { kind: "idle", label: "Python" },
};

function sliceBar(slice, length, texts) {
    const look = SLICE_LOOKS[slice.kind];
    const name = show(texts[slice.name]?.text, "name");
    const isOne = slice.events === 1;
    return {
        from: Math.max(slice.start_ns, 0),
        to: Math.min(slice.start_ns + slice.dur_ns, length),
        kind: look.kind + (isOne ? "" : " later"),
        text: isOne ? name : "",
        isName: true,
        tip: () => ({
            title: isOne ? name : `${counted(slice.events, "short event")}`,
            lines: knownLines(
                ["starts at", slice.start_ns, "time"],
                ["takes", slice.dur_ns, "time"],
                ["of that, in events", isOne ? null : slice.busy_ns, "time"],
            ),
        }),
    };
}

/** The ranks and the moment that show a finding; null if it has none. */
function momentPlot(number, parts) {
    const moments = parts.moments.tables.moments?.rows ?? [];
    const texts = parts.slices.tables.texts?.rows ?? [];
    const slices = (parts.slices.tables.slices?.rows ?? [])
        .filter((slice) => moments[slice.moment].finding === number)
        .sort((a, b) => a.moment - b.moment);
    if (slices.length === 0) return null;
    const { step, is_worst: isWorst, length_ns: end } = moments[slices[0].moment];
    const lanes = new Map();
    for (const slice of slices) {
        const key = `${slice.moment} ${slice.track} ${slice.depth}`;
        const { rank, is_culprit: isFlagged } = moments[slice.moment];
        const label = `rank ${rank}, ${show(texts[slice.track]?.text, "name")}`;
        if (!lanes.has(key))
            lanes.set(key, { label: slice.depth ? "" : label, rank, isFlagged, bars: [] });
        lanes.get(key).bars.push(sliceBar(slice, end, texts));
    }
    const moment = isKnown(step) ? `Step ${step}` : "A stretch of the run";
    return lanePlot({
        label: moment + (isWorst ? ", where it shows most" : parts.summary.tables.job.rows[0].steps > 1 ? ", of usual length" : ""),
        lanes: [...lanes.values()],
        series: [
            ...distinct(slices.map((slice) => SLICE_LOOKS[slice.kind])),
            { kind: "blank", label: "outside any recorded event" },
        ],
        end,
        laneHeight: 20,
    });
}

function evidenceLink(finding, sections) {
    const section = [EVIDENCE[finding.kind], finding.next?.split(" ")[1], "breakdown"]
        .flat()
        .map((name) => sections.find((candidate) => candidate.name === name))
        .find(Boolean);
    const follow = (event) => {
        event.preventDefault();
        section.reveal(
            finding.rank ?? finding.shown_rank,
            finding.next?.match(/--table (\S+)/)?.[1],
        );
    };
    return (
        section &&
        html(
            "a",
            { href: `#${section.name}`, onclick: follow },
            `More evidence: ${section.menu.toLowerCase()}`,
        )
    );
}

function makeFinding(finding, inLedger, steps, chart, sections) {
    const [, first, rest] = finding.message.match(/^(.*?(?:[.:](?=\s|$)|(?=\n)|$))\s*([^]*)$/);
    const line = (label, text) => text && html("p", {}, html("span", { class: "key" }, label), text);
    return html(
        "li",
        { class: inLedger && `priced ${colourOf(inLedger.finding)}` },
        html(
            "div",
            {},
            html("p", { class: "message" }, html("b", {}, first), rest && ` ${rest}`),
            line("Gain", finding.gain),
            line("Try", finding.advice),
            html(
                "p",
                { class: "next" },
                evidenceLink(finding, sections),
                finding.next && html("code", {}, finding.next),
            ),
        ),
        inLedger &&
            html(
                "div",
                { class: "cost", title: "What mending it saves, after the findings above it" },
                html("b", {}, show(Math.round(inLedger.time_ns / (steps || 1)), "time")),
                steps ? "a step" : "in all",
            ),
        chart?.element,
    );
}

function warningList(data) {
    const unlisted = data.warningCount - data.warnings.length;
    return (
        data.warningCount > 0 &&
        html(
            "details",
            { class: "warnings", open: data.warningCount <= 3 && "" },
            html("summary", {}, counted(data.warningCount, "warning")),
            listOf([...data.warnings.map(String), ...(unlisted ? [`and ${unlisted} more`] : [])]),
        )
    );
}

/** The section's element and its charts. */
function makeFindings(data, parts, sections) {
    const { summary, ledger, job } = parts.summary.tables;
    const findings = summary?.rows ?? [];
    const elsewhere = new Set(sections.flatMap((section) => parts[section.name].notes));
    const chartOf = (plot) => plot && new Chart(plot);
    const ledgerChart = chartOf(ledger && ledgerPlot(ledger, job.rows[0]));
    const timelines = findings.map((_, i) => chartOf(momentPlot(i + 1, parts)));
    const inLedger = (i) => ledger?.rows.find((row) => row.finding === i + 1);
    ledgerChart?.element.classList.add("ledger");
    const element = html(
        "section",
        { id: "findings", tabindex: -1, "aria-label": "Findings" },
        html("header", {}, html("h2", {}, "Findings"), html("code", {}, "rankscope summary")),
        ledgerChart?.element,
        parts.summary.headlines.slice(1).map((text) => html("p", { class: "verdict" }, text)),
        findings.length > 0 &&
            html(
                "ol",
                {},
                findings.map((finding, i) =>
                    makeFinding(finding, inLedger(i), job.rows[0].steps, timelines[i], sections),
                ),
            ),
        warningList(data),
        listOf(
            parts.summary.notes.filter((note) => !elsewhere.has(note)),
            "notes",
        ),
    );
    return { element, charts: [ledgerChart, ...timelines].filter(Boolean) };
}
