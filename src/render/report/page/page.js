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
        const picture = document.getElementById(`picture-${part.name}`)?.content.firstElementChild;
        const omitted = look.omits?.(part.tables) ?? [];
        const tables = Object.values(part.tables).filter(
            (table) => look.tables?.[table.name] !== null && !omitted.includes(table.name),
        );
        const open =
            look.isPaired && this.charts.length > 1
                ? []
                : [look.open ?? (look.title ? [] : part.name)].flat();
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
            picture && html("div", { class: "picture", role: "img" }, picture),
            html(
                "div",
                { class: look.isPaired && "pair" },
                this.charts.map((chart) => chart.element),
                tables
                    .filter((table) => open.includes(table.name))
                    .map((table) => this.addTable(table, look, true)),
            ),
            html(
                "div",
                { class: "folded" },
                tables
                    .filter((table) => !open.includes(table.name))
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

const FIRST_SECTION_PARTS = ["summary", "moments", "slices"];

function makeSections(parts) {
    const listed = Object.keys(SECTIONS);
    const others = Object.keys(parts).filter(
        (name) => !(name in SECTIONS) && !FIRST_SECTION_PARTS.includes(name),
    );
    const job = parts.summary.tables.job.rows[0];
    const told = new Set();
    const hasRows = (tables) => Object.keys(tables).length > 0;
    return [...listed.slice(0, -2), ...others, ...listed.slice(-2)]
        .filter(
            (name) =>
                name in parts &&
                (SECTIONS[name]?.when ?? hasRows)(parts[name].tables, parts[name], job),
        )
        .map((name) => new Section(parts[name], SECTIONS[name] ?? {}, told));
}

function makeTiles(parts) {
    const job = parts.summary.tables.job.rows[0];
    const mfus = parts.efficiency.tables.efficiency?.rows.map((row) => row.mfu) ?? [];
    const peak = largest(parts.memory.tables.memory?.rows.map((row) => row.peak_allocated_bytes) ?? []);
    const tiles = [
        job.steps ? [job.step_ns, "time", "a step"] : [job.time_ns || null, "time", "the job"],
        [median(mfus), "ratio", mfus.length > 1 ? "MFU, median device" : "MFU"],
        [parts.pipeline.tables.schedule?.rows[0].bubble_ratio, "ratio", "pipeline bubble"],
        [peak || null, "size", "peak memory"],
        [job.time_ns > 0 ? job.coverage : null, "ratio", "covered by the evidence"],
    ];
    return html(
        "dl",
        { class: "tiles" },
        tiles
            .filter(([value]) => isKnown(value))
            .map(([value, type, label]) =>
                html("div", {}, html("dt", {}, label), html("dd", {}, show(value, type))),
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
    );
}

function buildPage(data) {
    const parts = readParts(data);
    const sections = makeSections(parts);
    const findings = makeFindings(data, parts, sections);
    const charts = [findings, ...sections].flatMap((section) => section.charts);
    const links = [{ name: "findings", menu: "Findings" }, ...sections].map(({ name, menu }) =>
        html("a", { href: `#${name}` }, menu),
    );
    const main = html(
        "main",
        {},
        makeTitle(parts),
        findings.element,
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
