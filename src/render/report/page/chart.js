// What all charts share: axes, zoom, the tooltip and the keyboard.
//
// A plot (see plots.js) describes itself in its own coordinates:
//   label, legend       its name for screen readers; an element
//   extent              {x: [left, right], y: [top, bottom]}
//   least               {x, y}: the narrowest views; an axis without one does not zoom
//   size(width)         {left, width, height} of the drawing area, in pixels
//   draw(frame)         paints what is in view
//   at(x, y, frame)     the {column, row} there, or null
//   rows, columns(row)  how many there are to step through
//   cell(column, row)   {x, y, title, lines}: where it is, and its tooltip
//   find(rank)          optional: the {column, row} of a rank

const MARGIN = { top: 10, right: 16, bottom: 24, caption: 18 };
const LETTER_WIDTH = 7;
const DRAG_MIN = 6;

const holdsText = (width, text) => width > text.length * (LETTER_WIDTH - 0.5);

/** As much of a name as fits, or nothing where that would say too little. */
function cutText(text, width) {
    const room = Math.floor(width / LETTER_WIDTH);
    return holdsText(width, text) ? text : room < 6 ? "" : `${text.slice(0, room - 1)}…`;
}

/** Round values between two bounds, about `count` of them. */
function roundTicks([low, high], count, leastStep = 0) {
    const rough = Math.max((high - low) / Math.max(count, 1), leastStep);
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.999);
    const ticks = [];
    for (let i = Math.ceil(low / step); i * step <= high && ticks.length < 200; i++)
        ticks.push(i * step);
    return ticks;
}

/** One drawing of a chart. Rectangles of one class become one path, so thousands are cheap. */
class Frame {
    constructor(size, view) {
        Object.assign(this, size, {
            view,
            bottom: MARGIN.bottom,
            paths: new Map(),
            under: [],
            over: [],
            labels: [],
        });
    }

    x(value) {
        const [from, to] = this.view.x;
        return ((value - from) / (to - from)) * this.width;
    }

    y(value) {
        const [from, to] = this.view.y;
        return ((value - from) / (to - from)) * this.height;
    }

    /** A rectangle in pixels, cut to the drawing area, or null outside it. */
    box(xs, ys) {
        const [x0, x1] = xs.map((value) => clamp(this.x(value), 0, this.width));
        const [y0, y1] = ys
            .map((value) => clamp(this.y(value), 0, this.height))
            .sort((a, b) => a - b);
        return x1 > x0 && y1 > y0 ? { x: x0, y: y0, width: x1 - x0, height: y1 - y0 } : null;
    }

    paint(kind, box, text) {
        if (!box) return;
        const [x, y, width, height] = [box.x, box.y, box.width, box.height].map(
            (n) => +n.toFixed(2),
        );
        this.paths.set(
            kind,
            `${this.paths.get(kind) ?? ""}M${x} ${y}h${width}v${height}h${-width}z`,
        );
        if (text && holdsText(width, text) && height >= 14)
            this.over.push(
                svg(
                    "text",
                    { class: `inside on-${kind}`, x: x + width / 2, y: y + height / 2 },
                    text,
                ),
            );
    }

    tickX(value, text, hasLine) {
        const x = this.x(value);
        if (x < 0 || x > this.width) return;
        if (hasLine) this.under.push(svg("line", { class: "grid", x1: x, x2: x, y2: this.height }));
        this.labels.push(svg("text", { class: "below", x, y: this.height + 16 }, text));
    }

    tickY(value, text, hasLine, isFlagged) {
        const y = this.y(value);
        const room = Math.floor((this.left - 8) / (LETTER_WIDTH - 0.5));
        if (y < 0 || y > this.height) return;
        if (hasLine) this.under.push(svg("line", { class: "grid", x2: this.width, y1: y, y2: y }));
        this.labels.push(
            svg(
                "text",
                { class: isFlagged ? "beside culprit" : "beside", x: -8, y },
                text.length > room ? `${text.slice(0, room - 1)}…` : text,
            ),
        );
    }

    caption(text) {
        this.bottom += MARGIN.caption;
        this.labels.push(
            svg("text", { class: "below", x: this.width / 2, y: this.height + 35 }, text),
        );
    }

    nodes() {
        const paths = [...this.paths].map(([kind, d]) => svg("path", { class: kind, d }));
        return [...this.under, ...paths, ...this.over, ...this.labels];
    }
}

class Chart {
    constructor(plot) {
        this.plot = plot;
        this.view = { ...plot.extent };
        this.outline = svg("rect", { class: "cursor", visibility: "hidden" });
        this.band = svg("rect", { class: "band", visibility: "hidden" });
        this.area = svg("g");
        this.picture = svg("svg", { "aria-hidden": "true" }, this.area);
        this.tip = html("div", { class: "tip", role: "status", hidden: "" });
        this.stage = html(
            "div",
            {
                class: "stage",
                tabindex: 0,
                role: "application",
                "aria-label": `${plot.label}. Arrow keys read the values; plus, minus and 0 zoom.`,
                onkeydown: (event) => this.onKey(event),
                onblur: () => this.point(null),
                onpointerdown: (event) => this.onPress(event),
                onpointermove: (event) => this.onMove(event),
                onpointerup: (event) => this.onRelease(event),
                onpointercancel: () => this.endDrag(),
                onpointerleave: (event) => event.pointerType === "mouse" && this.point(null),
                ondblclick: () => this.look(plot.extent),
            },
            this.picture,
            this.tip,
        );
        const button = (text, label, onclick) =>
            html("button", { "aria-label": label, title: label, onclick }, text);
        this.reset = button("Reset", "Show all", () => this.look(plot.extent));
        this.element = html(
            "figure",
            { class: "chart" },
            html(
                "figcaption",
                {},
                html("b", {}, plot.label),
                plot.legend,
                html(
                    "span",
                    { class: "zoom" },
                    button("+", "Zoom in, or drag across the chart", () => this.zoom(0.5)),
                    button("−", "Zoom out", () => this.zoom(2)),
                    this.reset,
                ),
            ),
            this.stage,
        );
    }

    /** Draws it again if the room has changed. */
    fit(room) {
        if (room > 0 && room !== this.room) {
            this.room = room;
            this.draw();
        }
    }

    draw() {
        const size = this.plot.size(this.room - MARGIN.right);
        this.frame = new Frame(size, this.view);
        this.plot.draw(this.frame);
        this.picture.setAttribute(
            "viewBox",
            `0 0 ${this.room} ${MARGIN.top + size.height + this.frame.bottom}`,
        );
        this.area.setAttribute("transform", `translate(${size.left} ${MARGIN.top})`);
        this.area.replaceChildren(...this.frame.nodes(), this.band, this.outline);
        this.reset.disabled = ["x", "y"].every(
            (axis) => String(this.view[axis]) === String(this.plot.extent[axis]),
        );
        this.point(this.cursor);
    }

    /** Moves the view, as near to the wanted one as the plot allows. */
    look(wanted) {
        for (const [axis, least] of Object.entries(this.plot.least)) {
            const [low, high] = this.plot.extent[axis];
            const [from, to] = wanted[axis];
            const length = Math.min(Math.max(to - from, least), high - low);
            const start = clamp((from + to - length) / 2, low, high - length);
            this.view[axis] = [start, start + length];
        }
        this.draw();
    }

    /** Around the cursor, if there is one. A factor of 1 only moves the view there. */
    zoom(factor) {
        const around = this.cursor
            ? this.plot.cell(this.cursor.column, this.cursor.row)
            : this.view;
        const range = (axis) => {
            const middle = (around[axis][0] + around[axis][1]) / 2;
            const half = (factor * (this.view[axis][1] - this.view[axis][0])) / 2;
            return [middle - half, middle + half];
        };
        this.look({ x: range("x"), y: range("y") });
    }

    /** Outlines a cell and shows its values. */
    point(place) {
        const cell = place && this.plot.cell(place.column, place.row);
        const box = cell && this.frame.box(cell.x, cell.y);
        this.cursor = place;
        this.tip.hidden = !cell;
        this.outline.setAttribute("visibility", box ? "visible" : "hidden");
        if (!cell) return;
        this.tip.replaceChildren(
            html("b", {}, cell.title),
            ...cell.lines.map(([label, text, kind]) =>
                html("div", {}, kind && html("i", { class: kind }), html("span", {}, label), text),
            ),
        );
        if (!box) return;
        fill(this.outline, box, []);
        const left = this.frame.left + box.x;
        const right = left + box.width + 10;
        const fits = right + this.tip.offsetWidth <= this.room;
        const isWide = !fits && left < this.tip.offsetWidth + 10;
        this.tip.style.left = `${fits ? right : isWide ? left : left - this.tip.offsetWidth - 10}px`;
        this.tip.style.top = `${MARGIN.top + box.y + (isWide ? box.height + 6 : 0)}px`;
    }

    /** Points at a cell, and moves the view if it is out of sight. */
    visit(place) {
        const cell = this.plot.cell(place.column, place.row);
        this.point(place);
        if (!this.frame.box(cell.x, cell.y)) this.zoom(1);
    }

    /** Whether the chart has this rank. In a large job it zooms in on it. */
    reveal(rank) {
        const place = this.plot.find?.(rank);
        if (!place) return false;
        this.stage.focus({ preventScroll: true });
        this.visit(place);
        const cell = this.plot.cell(place.column, place.row);
        const width = this.frame.x(cell.x[1]) - this.frame.x(cell.x[0]);
        if (width > 0 && width < 8) this.zoom(width / 16);
        return true;
    }

    onKey(event) {
        const moves = {
            ArrowLeft: [-1, 0],
            ArrowRight: [1, 0],
            ArrowUp: [0, -1],
            ArrowDown: [0, 1],
            Home: [-Infinity, 0],
            End: [Infinity, 0],
        };
        const factors = { "+": 0.5, "=": 0.5, "-": 2 };
        if (event.ctrlKey || event.metaKey || event.altKey) return;
        if (event.key in moves) {
            const [across, down] =
                this.cursor || !event.key.startsWith("Arrow") ? moves[event.key] : [0, 0];
            const row = clamp((this.cursor?.row ?? 0) + down, 0, this.plot.rows - 1);
            this.visit({
                row,
                column: clamp((this.cursor?.column ?? 0) + across, 0, this.plot.columns(row) - 1),
            });
        } else if (event.key in factors) this.zoom(factors[event.key]);
        else if (event.key === "0") this.look(this.plot.extent);
        else if (event.key === "Escape") this.point(null);
        else return;
        event.preventDefault();
    }

    /** Where the pointer is, in the drawing area's pixels. */
    pixels(event) {
        const corner = this.picture.getBoundingClientRect();
        return {
            x: event.clientX - corner.left - this.frame.left,
            y: event.clientY - corner.top - MARGIN.top,
        };
    }

    value(axis, pixels) {
        const [from, to] = this.view[axis];
        return (
            from + (to - from) * (pixels / (axis === "x" ? this.frame.width : this.frame.height))
        );
    }

    dragged(event) {
        const now = this.pixels(event);
        const range = (axis) =>
            axis in this.plot.least && (axis === "x" || Math.abs(now.y - this.press.y) >= DRAG_MIN)
                ? [this.press[axis], now[axis]]
                      .map((at) => this.value(axis, at))
                      .sort((a, b) => a - b)
                : this.view[axis];
        return Math.abs(now.x - this.press.x) < DRAG_MIN ? null : { x: range("x"), y: range("y") };
    }

    onPress(event) {
        if (event.button !== 0) return;
        this.onMove(event);
        this.press = this.pixels(event);
        this.stage.setPointerCapture(event.pointerId);
    }

    onMove(event) {
        const range = this.press && this.dragged(event);
        const box = range && this.frame.box(range.x, range.y);
        const { x, y } = this.pixels(event);
        const isInside = x >= 0 && x < this.frame.width && y >= 0 && y < this.frame.height;
        fill(this.band, { ...box, visibility: box ? "visible" : "hidden" }, []);
        this.point(
            isInside && !box
                ? this.plot.at(this.value("x", x), this.value("y", y), this.frame)
                : null,
        );
    }

    onRelease(event) {
        const range = this.press && this.dragged(event);
        this.endDrag();
        if (range) this.look(range);
    }

    endDrag() {
        this.press = null;
        this.band.setAttribute("visibility", "hidden");
    }
}
