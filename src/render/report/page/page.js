// Builds the page: the job at a glance, the findings, and a section for each analysis with data.

/** The analyses by name, each with its tables by name, whose rows become objects. */
function readParts(data) {
    for (const part of data.parts) {
        for (const table of part.tables)
            table.rows = table.rows.map((cells) => {
                const row = {};
                table.columns.forEach((column, i) => (row[column.name] = cells[i]));
                return row;
            });
        part.tables = Object.fromEntries(part.tables.map((table) => [table.name, table]));
    }
    return Object.fromEntries(data.parts.map((part) => [part.name, part]));
}

const listOf = (texts, kind) =>
    texts.length > 0 &&
    html(
        "ul",
        { class: kind },
        texts.map((text) => html("li", {}, text)),
    );

class Section {
    /** `told` has the notes of earlier sections, which an analysis that they share may repeat. */
    constructor(part, look, told) {
        this.name = part.name;
        this.title = look.title ?? sentence(part.name);
        this.menu = look.menu ?? this.title;
        this.charts = (look.plots?.(part.tables, part) ?? [])
            .filter(Boolean)
            .map((plot) => new Chart(plot));
        this.views = [];
        const tables = Object.values(part.tables).filter(
            (table) => look.tables?.[table.name] !== null,
        );
        const open =
            look.isPaired && this.charts.length > 1
                ? null
                : (look.open ?? (look.title ? null : part.name));
        this.element = html(
            "section",
            { id: part.name, tabindex: -1, "aria-label": this.title },
            html(
                "header",
                {},
                html("h2", {}, this.title),
                html("code", {}, `rankscope ${look.command ?? part.name}`),
            ),
            part.headlines.map((text) => html("p", {}, text)),
            html(
                "div",
                { class: look.isPaired && "pair" },
                this.charts.map((chart) => chart.element),
                tables
                    .filter((table) => table.name === open)
                    .map((table) => this.addTable(table, look, true)),
            ),
            html(
                "div",
                { class: "folded" },
                tables
                    .filter((table) => table.name !== open)
                    .map((table) => this.addTable(table, look, false)),
            ),
            listOf(
                part.notes.filter((note) => !told.has(note)),
                "notes",
            ),
        );
        for (const note of part.notes) told.add(note);
    }

    addTable(table, look, isOpen) {
        const options = look.tables?.[table.name] ?? {};
        const title = options.title ?? table.title;
        const view = new TableView(table, { ...options, title: isOpen && title });
        this.views.push(view);
        if (isOpen) return view.element;
        return html(
            "details",
            {},
            html(
                "summary",
                {},
                title ?? sentence(table.name),
                html("span", {}, counted(table.total, "row")),
            ),
            view.element,
        );
    }

    /** Brings the section into view, with a table unfolded and a rank's part marked. */
    reveal(rank, table) {
        const folded = this.views
            .find((view) => view.table.name === table)
            ?.element.closest("details");
        if (folded) folded.open = true;
        this.element.scrollIntoView();
        this.element.focus({ preventScroll: true });
        if (!isKnown(rank)) return;
        for (const view of this.views) view.reveal(rank);
        this.charts.some((chart) => chart.reveal(rank));
    }
}

function makeSections(parts) {
    const listed = Object.keys(SECTIONS);
    const others = Object.keys(parts).filter((name) => !(name in SECTIONS) && name !== "summary");
    const told = new Set();
    const hasRows = (tables) => Object.keys(tables).length > 0;
    return [...listed.slice(0, -2), ...others, ...listed.slice(-2)]
        .filter(
            (name) =>
                name in parts && (SECTIONS[name]?.when ?? hasRows)(parts[name].tables, parts[name]),
        )
        .map((name) => new Section(parts[name], SECTIONS[name] ?? {}, told));
}

/** Shares of the span, over the rows of the breakdown that know them, devices before hosts. */
function shareTiles(breakdown) {
    if (!breakdown || breakdown.total > breakdown.rows.length) return [];
    const onDevices = breakdown.rows.some((row) => isKnown(row.device));
    const rows = breakdown.rows.filter((row) => isKnown(row.device) === onDevices);
    return [
        ["compute_ns", "computing", "compute"],
        ["exposed_comm_ns", "exposed communication", "comm"],
        ["idle_ns", "idle", "idle"],
    ].map(([column, label, kind]) => {
        const known = rows.filter((row) => isKnown(row[column]) && row.span_ns > 0);
        const share = sum(known.map((row) => row[column])) / sum(known.map((row) => row.span_ns));
        return known.length > 0 && [show(share, "ratio"), label, kind];
    });
}

/** The mean of each step's slowest rank. Without step marks, the longest span. */
function meanStep({ steps: { tables } }) {
    const times =
        tables.steps && tables.steps.total === tables.steps.rows.length
            ? tables.steps.rows.map((row) => row.step_ns).filter(isKnown)
            : [];
    if (times.length === 0) return null;
    return {
        text: show(Math.round(sum(times) / times.length), "time"),
        hasSteps: isKnown(tables.steps.rows[0].step),
    };
}

const replayOf = (parts) => parts.stragglers.tables.whatif?.rows.find((row) => row.scope === "job");

/** The findings take their step from the replay, which measures it across the ranks. */
function explainStep(parts) {
    const [step, replay] = [meanStep(parts), replayOf(parts)];
    if (!step || !(replay?.real_ns > 0)) return [];
    const other = show(Math.round(replay.real_ns / (replay.steps ?? 1)), "time");
    if (other === step.text) return [];
    return [
        step.hasSteps
            ? `${step.text} times each step on its slowest rank. The findings take ${other}: from when the last ` +
              "rank begins until the last one ends, over the steps that all ranks have."
            : `${step.text} is one rank's span, as in the breakdown, which leaves out starting and ending MPI. The findings ` +
              `take ${other}: from when the last rank begins until the last one ends.`,
    ];
}

function makeTiles(parts) {
    const step = meanStep(parts);
    const bubble = parts.pipeline.tables.schedule?.rows[0].bubble_ratio;
    const slowdown = replayOf(parts)?.slowdown;
    const tiles = [
        step && [step.text, step.hasSteps ? "mean step, slowest rank" : "longest span"],
        ...shareTiles(parts.breakdown.tables.breakdown),
        isKnown(slowdown) && [show(slowdown, "factor"), "slowdown, estimated"],
        isKnown(bubble) && [show(bubble, "ratio"), "pipeline bubble"],
    ];
    return html(
        "dl",
        { class: "tiles" },
        tiles
            .filter(Boolean)
            .map(([value, label, kind]) =>
                html(
                    "div",
                    {},
                    html("dt", {}, kind && html("i", { class: kind }), label),
                    html("dd", {}, value),
                ),
            ),
    );
}

function makeFinding(finding, sections) {
    const command = finding.next?.split(" ")[1];
    const section = [EVIDENCE[finding.kind], command, "breakdown"]
        .flat()
        .map((name) => sections.find((candidate) => candidate.name === name))
        .find(Boolean);
    const [, first, rest] = finding.message.match(/^(.*?(?:[.:](?=\s|$)|(?=\n)|$))\s*([^]*)$/);
    const follow = (event) => {
        event.preventDefault();
        section.reveal(
            finding.rank ?? finding.shown_rank,
            finding.next?.match(/--table (\S+)/)?.[1],
        );
    };
    return html(
        "li",
        {},
        html(
            "div",
            {},
            html("p", {}, html("b", {}, first), " ", rest),
            html(
                "p",
                { class: "next" },
                section &&
                    html(
                        "a",
                        { href: `#${section.name}`, onclick: follow },
                        `See the evidence: ${section.menu.toLowerCase()}`,
                    ),
                finding.next && html("code", {}, finding.next),
            ),
        ),
        isKnown(finding.cost_ns) &&
            html(
                "div",
                { class: "cost", title: "Time lost on a rank, over the whole input" },
                html("b", {}, show(finding.cost_ns, "time")),
                "lost in all",
            ),
    );
}

function makeFindings(data, parts, sections) {
    const findings = parts.summary.tables.summary?.rows ?? [];
    const elsewhere = new Set(data.parts.slice(1).flatMap((part) => part.notes));
    const unlisted = data.warningCount - data.warnings.length;
    return html(
        "section",
        { id: "findings", tabindex: -1, "aria-label": "Findings" },
        html("header", {}, html("h2", {}, "Findings"), html("code", {}, "rankscope summary")),
        parts.summary.headlines.slice(1).map((text) => html("p", { class: "verdict" }, text)),
        findings.length > 0 &&
            html(
                "ol",
                {},
                findings.map((finding) => makeFinding(finding, sections)),
            ),
        data.warningCount > 0 &&
            html(
                "details",
                { class: "warnings", open: data.warningCount <= 3 && "" },
                html("summary", {}, counted(data.warningCount, "warning")),
                listOf([
                    ...data.warnings.map(String),
                    ...(unlisted ? [`and ${unlisted} more`] : []),
                ]),
            ),
        listOf(
            parts.summary.notes.filter((note) => !elsewhere.has(note)),
            "notes",
        ),
    );
}

function makeThemeButton() {
    const system = matchMedia("(prefers-color-scheme: dark)");
    const button = html("button", {
        id: "theme",
        onclick: () => use(document.documentElement.dataset.theme !== "dark"),
    });
    const use = (isDark) => {
        document.documentElement.dataset.theme = isDark ? "dark" : "light";
        button.textContent = isDark ? "Light theme" : "Dark theme";
    };
    system.addEventListener("change", () => use(system.matches));
    use(system.matches);
    return button;
}

function makeTitle(parts) {
    const [, job, size] = (parts.summary.headlines[0] ?? "").match(/^(?:([^]*): )?([^]*)$/);
    const devices = distinct(
        parts.info.tables.devices?.rows.map((row) => row.name).filter(Boolean) ?? [],
    );
    return html(
        "header",
        {},
        html("h1", {}, job ?? "Report"),
        html("p", {}, [size, ...devices.slice(0, 3)].join(" · ")),
        makeTiles(parts),
        listOf(explainStep(parts), "notes"),
    );
}

function buildPage(data) {
    const parts = readParts(data);
    const sections = makeSections(parts);
    const charts = sections.flatMap((section) => section.charts);
    const links = [{ name: "findings", menu: "Findings" }, ...sections].map(({ name, menu }) =>
        html("a", { href: `#${name}` }, menu),
    );
    const main = html(
        "main",
        {},
        makeTitle(parts),
        makeFindings(data, parts, sections),
        sections.map((section) => section.element),
        html(
            "footer",
            {},
            `Made by rankscope ${data.version}. `,
            html(
                "span",
                {},
                "Hover over a chart for values, drag across it to zoom, and double-click to go back.",
            ),
        ),
    );
    document.body.append(
        html(
            "nav",
            { "aria-label": "Sections" },
            html("b", {}, "rankscope"),
            links,
            makeThemeButton(),
        ),
        main,
    );

    // Measuring all before drawing any spares a layout for each chart.
    const fit = () => {
        const rooms = charts.map((chart) => chart.stage.clientWidth);
        charts.forEach((chart, i) => chart.fit(rooms[i]));
    };
    fit();
    new ResizeObserver(() => requestAnimationFrame(fit)).observe(main);
}

buildPage(JSON.parse(document.getElementById("data").textContent));
