// A table that can be sorted and searched. Only the rows in view become elements.

const FIRST_ROWS = 10;
const MORE_ROWS = 100;

const isWords = (column) => column.type === "text" || column.type === "name";
const wholeText = (value) => (Array.isArray(value) ? value[1] : String(value ?? ""));
const collator = new Intl.Collator("en", { numeric: true });

function compareCells(column, sign) {
    return (left, right) => {
        const [a, b] = [left[column.name], right[column.name]];
        if (!isKnown(a) || !isKnown(b)) return isKnown(b) - isKnown(a);
        return (
            sign * (isWords(column) ? collator.compare(formats.name(a), formats.name(b)) : a - b)
        );
    };
}

class TableView {
    /**
     * Options: `bar` names a column whose cells also show their size, `extra` labels columns that
     * text output leaves out, and `flag` tells the rows to mark.
     */
    constructor(table, { title, bar, extra = {}, flag = () => false } = {}) {
        Object.assign(this, { table, bar, extra, flag, limit: FIRST_ROWS, search: "" });
        this.groupColumn = table.sections ? table.columns[0] : null;
        const groups = this.groupColumn
            ? distinct(table.rows.map((row) => row[this.groupColumn.name]))
            : [];
        this.group = groups[0];
        this.chips = groups.map((group) =>
            html("button", { onclick: () => this.change({ group }) }, String(group)),
        );
        this.input = html("input", {
            type: "search",
            placeholder: "Search",
            "aria-label": `Search the table ${table.name}`,
            oninput: () => this.change({ search: this.input.value.trim().toLowerCase() }),
        });
        this.head = html("tr");
        this.body = html("tbody");
        this.status = html("span", { role: "status" });
        this.more = html(
            "button",
            { onclick: () => this.change({ limit: this.limit + MORE_ROWS }) },
            "Show more",
        );
        this.element = html(
            "div",
            { class: "table", "data-table": table.name },
            html(
                "div",
                { class: "tools" },
                title && html("h3", {}, title),
                html("div", { class: "chips" }, this.chips),
                table.rows.length > FIRST_ROWS && this.input,
            ),
            html(
                "div",
                { class: "scroll" },
                html("table", {}, html("thead", {}, this.head), this.body),
            ),
            html("div", { class: "foot" }, this.status, this.more),
        );
        this.draw();
    }

    change(state) {
        Object.assign(this, { limit: FIRST_ROWS, marked: undefined }, state);
        this.draw();
    }

    /** Puts a rank's rows first, and marks them. */
    reveal(rank) {
        if (!this.table.rows.some((row) => row.rank === rank)) return;
        this.input.value = "";
        this.change({ search: "", marked: rank });
    }

    sortBy(column) {
        const first = isWords(column) || column.type === "id" ? 1 : -1;
        this.change({ sorted: column, sign: this.sorted === column ? -this.sign : first });
        this.head.querySelector("[aria-sort] button").focus();
    }

    matches(row) {
        return this.table.columns.some((column) =>
            isWords(column)
                ? wholeText(row[column.name]).toLowerCase().includes(this.search)
                : column.type === "id" && column.label && String(row[column.name]) === this.search,
        );
    }

    /** A search looks through every group. */
    chosenRows() {
        let rows = this.table.rows.filter((row) =>
            this.search
                ? this.matches(row)
                : !this.groupColumn || row[this.groupColumn.name] === this.group,
        );
        if (this.sorted) rows.sort(compareCells(this.sorted, this.sign));
        if (rows.findIndex((row) => this.isMarked(row)) >= this.limit)
            rows = [
                ...rows.filter((row) => this.isMarked(row)),
                ...rows.filter((row) => !this.isMarked(row)),
            ];
        return rows;
    }

    isMarked(row) {
        return isKnown(this.marked) && row.rank === this.marked;
    }

    heading(column) {
        const order = this.sign > 0 ? "ascending" : "descending";
        return html(
            "th",
            {
                scope: "col",
                class: column.type + (column.name === this.bar ? " bar" : ""),
                "aria-sort": this.sorted === column && order,
            },
            html(
                "button",
                { onclick: () => this.sortBy(column) },
                this.extra[column.name] ?? column.label,
            ),
        );
    }

    cell(row, column, most) {
        const value = row[column.name];
        const cell = html("td", { class: column.type }, show(value, column.type));
        if (column.type === "text" && value?.length > 40) cell.classList.add("long");
        if (isWords(column)) cell.title = wholeText(value);
        else if (isKnown(value) && (column.type === "time" || column.type === "size"))
            cell.title = `${show(value, "count")} ${column.type === "time" ? "ns" : "bytes"}`;
        if (column.name === this.bar && most > 0) {
            cell.classList.add("bar");
            cell.style.setProperty("--part", (value ?? 0) / most);
        }
        return cell;
    }

    draw() {
        const rows = this.chosenRows();
        const shown = rows.slice(0, this.limit);
        const columns = this.table.columns.filter(
            (column) =>
                (this.extra[column.name] ?? column.label) &&
                (column !== this.groupColumn || this.search) &&
                (column === this.sorted ||
                    !rows.length ||
                    rows.some((row) => isKnown(row[column.name]))),
        );
        const most = largest(rows.map((row) => row[this.bar]));
        const absent = this.table.total - this.table.rows.length;

        for (const chip of this.chips)
            chip.setAttribute(
                "aria-pressed",
                !this.search && chip.textContent === String(this.group),
            );
        this.head.replaceChildren(...columns.map((column) => this.heading(column)));
        this.body.replaceChildren(
            ...shown.map((row) =>
                html(
                    "tr",
                    { class: this.isMarked(row) ? "marked" : this.flag(row) && "flagged" },
                    columns.map((column) => this.cell(row, column, most)),
                ),
            ),
        );
        this.status.textContent = [
            rows.length === 0 && "Nothing matches.",
            shown.length < rows.length && `${shown.length} of ${counted(rows.length, "row")}.`,
            absent > 0 &&
                `The report leaves out ${counted(absent, "later row")}; the command gives them all.`,
        ]
            .filter(Boolean)
            .join(" ");
        this.more.hidden = shown.length === rows.length;
    }
}
