// The kinds of plot: lanes, columns and grids. chart.js says what a plot is.

const SHADES = 9;

function legendOf(series) {
    return html(
        "span",
        { class: "legend" },
        series.map(({ kind, label }) => html("span", {}, html("i", { class: kind }), label)),
    );
}

const labelRoom = (labels, room) =>
    Math.min(largest(labels.map((label) => label.length)) * (LETTER_WIDTH - 0.5) + 16, room * 0.42);

/** The indices to label on an axis of `count` items, given the pixels that a label needs. */
function labelledItems([from, to], pixels, needed, count) {
    const step = 2 ** Math.ceil(Math.log2(Math.max(((to - from) * needed) / pixels, 1)));
    const items = [];
    for (let i = Math.floor(from / step) * step; i < Math.min(to, count); i += step) items.push(i);
    return items;
}

/**
 * Lanes of bars along an axis. A lane is {label, rank, isFlagged, bars}, and a bar is
 * {from, to, kind, text, isName, tip}. A name is cut to fit; any other text is whole or absent.
 */
function lanePlot({ label, lanes, series, type = "time", end, laneHeight }) {
    end ??= largest(lanes.flatMap((lane) => lane.bars.map((bar) => bar.to))) || 1;
    laneHeight ??= lanes.length > 8 ? 24 : 32;
    const ys = (row) => [row + 0.12, row + 0.88];
    return {
        label,
        legend: legendOf(series),
        extent: { x: [0, end], y: [0, lanes.length] },
        least: { x: end / 1e4, ...(lanes.length > 32 && { y: 8 }) },
        rows: lanes.length,
        columns: (row) => lanes[row].bars.length,
        size(room) {
            const left = labelRoom(
                lanes.map((lane) => lane.label),
                room,
            );
            return {
                left,
                width: room - left,
                height: Math.min(lanes.length * laneHeight, 640),
            };
        },
        draw(frame) {
            // Far into a zoom, three digits would not tell the ticks apart.
            const ticks = roundTicks(frame.view.x, frame.width / 110, type === "time" ? 1 : 0);
            const isFine = ticks[0] > 50 * (ticks[1] - ticks[0]);
            for (const [i, tick] of ticks.entries())
                frame.tickX(
                    tick,
                    isFine && i > 0 ? `+${brief(tick - ticks[0], type)}` : brief(tick, type),
                    true,
                );
            for (const row of labelledItems(frame.view.y, frame.height, 15, lanes.length))
                frame.tickY(row + 0.5, lanes[row].label, false, lanes[row].isFlagged);
            for (const [row, lane] of lanes.entries()) {
                for (const bar of lane.bars) {
                    const box = frame.box([bar.from, bar.to], ys(row));
                    if (box?.width > 3) box.width -= 1;
                    if (box && bar.isName) box.width = Math.max(box.width, 0.5);
                    frame.paint(bar.kind, box, box && bar.isName ? cutText(bar.text, box.width) : bar.text);
                }
            }
        },
        at(x, y) {
            const row = Math.floor(y);
            const column = lanes[row].bars.findIndex((bar) => bar.from <= x && x < bar.to);
            return column < 0 ? null : { row, column };
        },
        cell(column, row) {
            const bar = lanes[row].bars[column];
            return { x: bar.whole ?? [bar.from, bar.to], y: ys(row), ...bar.tip() };
        },
        find(rank) {
            const row = isKnown(rank) ? lanes.findIndex((lane) => lane.rank === rank) : -1;
            return row < 0 ? null : { row, column: 0 };
        },
    };
}

/** The tooltip of a stack. An item is {label, rank, values, more}, with a value for each series. */
function stackTip(item, series, type) {
    const total = sum(item.values);
    const share = (value) =>
        series.length > 1 && total ? ` · ${show(value / total, "ratio")}` : "";
    const lines = series
        .map(({ label, kind }, i) => [
            label,
            show(item.values[i], type) + share(item.values[i]),
            kind,
        ])
        .filter((_, i) => item.values[i]);
    return { title: sentence(item.label), lines: [...lines, ...(item.more ?? [])] };
}

function stackedLanes({ label, items, series, type }) {
    const lanes = items.map((item) => {
        const total = sum(item.values);
        let end = 0;
        const bars = item.values.map((value, i) => ({
            from: end,
            to: (end += value ?? 0),
            whole: [0, total],
            kind: series[i].kind,
            text: value ? show(value, type) : "",
            tip: () => stackTip(item, series, type),
        }));
        return { label: item.label, rank: item.rank, bars };
    });
    const plot = lanePlot({ label, lanes, series, type });
    return {
        ...plot,
        columns: () => 1,
        at: (x, y) => ({ row: Math.floor(y), column: 0 }),
        draw(frame) {
            plot.draw(frame);
            // A stack too short to hold its figure has it beside.
            for (const [row, item] of items.entries()) {
                const x = frame.x(sum(item.values));
                const text = show(sum(item.values), type);
                if (x >= 0 && !holdsText(x - 1, text) && item.values.some(isKnown))
                    frame.over.push(
                        svg("text", { class: "after", x: x + 6, y: frame.y(row + 0.5) }, text),
                    );
            }
        },
    };
}

/**
 * A column for each item. Where several share a few pixels, the one least like the median is
 * drawn, so that one odd rank among thousands stays in sight. `item.mark` draws a line across it.
 */
function stackedColumns({ label, items, series, type, noun, mark }) {
    const usual = series.map((_, i) => median(items.map((item) => item.values[i])));
    const oddness = items.map((item) =>
        sum(item.values.map((value, i) => Math.abs(value - usual[i]))),
    );
    const top =
        1.04 * largest(items.map((item) => Math.max(sum(item.values), item.mark ?? 0))) || 1;
    const blockOf = (frame) =>
        2 **
        Math.ceil(Math.log2(Math.max((3 * (frame.view.x[1] - frame.view.x[0])) / frame.width, 1)));
    const oddest = (first, block) => {
        let best = first;
        for (let i = first; i < Math.min(first + block, items.length); i++)
            if (oddness[i] > oddness[best]) best = i;
        return best;
    };
    const paintStack = (frame, item, xs) => {
        let end = 0;
        for (const [i, value] of item.values.entries())
            frame.paint(series[i].kind, frame.box(xs, [end, (end += value ?? 0)]));
        const line = isKnown(item.mark) && frame.box(xs, [0, item.mark]);
        if (line) frame.paint("mark", { ...line, y: line.y - 1, height: 2 });
    };
    return {
        label,
        legend: legendOf(mark ? [...series, { kind: "mark", label: mark }] : series),
        extent: { x: [0, items.length], y: [top, 0] },
        least: { x: 4 },
        rows: 1,
        columns: () => items.length,
        size: (room) => ({
            left: 60,
            width: Math.min(room - 60, items.length * 200),
            height: 220,
        }),
        draw(frame) {
            const block = blockOf(frame);
            const gap = frame.x(block) - frame.x(0) > 6 ? 0.1 : 0;
            const needed = largest(items.map((item) => item.tick.length)) * LETTER_WIDTH + 22;
            for (const tick of roundTicks([0, top], 5, type === "time" ? 1 : 0))
                frame.tickY(tick, brief(tick, type), true);
            for (const i of labelledItems(frame.view.x, frame.width, needed, items.length))
                frame.tickX(i + 0.5, items[i].tick);
            for (
                let i = Math.floor(frame.view.x[0] / block) * block;
                i < frame.view.x[1] && i < items.length;
                i += block
            )
                paintStack(frame, items[oddest(i, block)], [i + gap, i + block - gap]);
            frame.caption(
                block > 1
                    ? `${noun} (a column shows the most unusual of ${block}; zoom in for each)`
                    : noun,
            );
        },
        at: (x, y, frame) => ({
            row: 0,
            column: oddest(Math.floor(x / blockOf(frame)) * blockOf(frame), blockOf(frame)),
        }),
        cell: (column) => ({
            x: [column, column + 1],
            y: [top, 0],
            ...stackTip(items[column], series, type),
        }),
        find(rank) {
            const column = isKnown(rank) ? items.findIndex((item) => item.rank === rank) : -1;
            return column < 0 ? null : { row: 0, column };
        },
    };
}

/** Stacks of `series`, each {kind, label, of(row)}; null if they are all empty. */
function stackPlot({
    label,
    rows,
    series,
    describe,
    type = "time",
    noun = "rank",
    mark,
    asColumns,
}) {
    series = series.filter(({ of }) => rows.some((row) => of(row) > 0));
    if (series.length === 0) return null;
    const items = rows.map((row) => ({
        ...describe(row),
        values: series.map(({ of }) => of(row)),
    }));
    const draw = (asColumns ?? items.length > 16) ? stackedColumns : stackedLanes;
    return draw({ label, items, series, type, noun, mark });
}

/** Colours for values from `low` to `high`, in the shades of a ramp. Null is unknown. */
function shading({ low, high, type, isLog, ramp }) {
    const stretch = isLog ? Math.log : (value) => value;
    const range = stretch(high) - stretch(low);
    const shadeOf = (value) =>
        range > 0 ? Math.floor(((stretch(value) - stretch(low)) / range) * SHADES) : SHADES - 1;
    const shades = Array.from({ length: SHADES }, (_, i) => html("i", { class: `${ramp}${i}` }));
    return {
        legend: html(
            "span",
            { class: "legend ramp" },
            range > 0 && show(low, type),
            html("span", {}, range > 0 ? shades : shades.at(-1)),
            show(high, type) + (isLog ? " (log scale)" : ""),
        ),
        lookOf: (value) =>
            isKnown(value)
                ? { kind: ramp + clamp(shadeOf(value), 0, SHADES - 1), text: show(value, type) }
                : { kind: "unknown", text: "?" },
    };
}

/** `cellAt(column, row)` gives {kind, text, tip, rank, flagged}, or null for an empty place. */
function gridPlot({ label, legend, across, down, axes, cellAt, isSquare }) {
    const place = (column, row) => ({ x: [column, column + 1], y: [row, row + 1] });
    const paintCell = (frame, column, row) => {
        const cell = cellAt(column, row);
        const { x, y } = place(column, row);
        const box = frame.box(x, y);
        if (!cell || !box) return;
        if (box.width > 8 && box.height > 8)
            Object.assign(box, { width: box.width - 1, height: box.height - 1 });
        frame.paint(cell.kind, box, cell.text);
        if (cell.flagged) frame.over.push(svg("rect", { class: "flag", ...box }));
    };
    return {
        label,
        legend,
        extent: { x: [0, across.length], y: [0, down.length] },
        least: { x: 2, y: isSquare ? 2 : 16 },
        rows: down.length,
        columns: () => across.length,
        size(room) {
            const left = labelRoom(down, room);
            const width = Math.min(
                room - left,
                across.length * (isSquare ? 110 : 260),
                isSquare ? 620 : Infinity,
            );
            const height = Math.min(down.length * (down.length > 8 ? 20 : 40), 520);
            return {
                left,
                width,
                height: isSquare
                    ? Math.min(width, down.length * (down.length > 4 ? 44 : 64))
                    : height,
            };
        },
        draw(frame) {
            const needed = largest(across.map((text) => text.length)) * LETTER_WIDTH + 10;
            for (const i of labelledItems(frame.view.x, frame.width, needed, across.length))
                frame.tickX(i + 0.5, across[i]);
            for (const i of labelledItems(frame.view.y, frame.height, 15, down.length))
                frame.tickY(i + 0.5, down[i]);
            frame.under.push(
                svg("rect", { class: "empty", width: frame.width, height: frame.height }),
            );
            for (
                let row = Math.floor(frame.view.y[0]);
                row < Math.min(frame.view.y[1], down.length);
                row++
            )
                for (
                    let column = Math.floor(frame.view.x[0]);
                    column < Math.min(frame.view.x[1], across.length);
                    column++
                )
                    paintCell(frame, column, row);
            if (axes) frame.caption(axes);
        },
        at: (x, y) => ({ column: Math.floor(x), row: Math.floor(y) }),
        cell: (column, row) => ({
            ...place(column, row),
            ...(cellAt(column, row)?.tip() ?? {
                title: "Nothing",
                lines: [],
            }),
        }),
        find(rank) {
            for (let row = 0; row < down.length && isKnown(rank); row++)
                for (let column = 0; column < across.length; column++)
                    if (cellAt(column, row)?.rank === rank) return { column, row };
            return null;
        },
    };
}

/** A grid of rows that are ranks, read like a text. Its lines are a power of two long. */
function rankGrid({ rows, cellOf, ...plot }) {
    const width = Math.min(
        rows.length,
        Math.max(8, 2 ** Math.floor(Math.log2(rows.length) / 2 + 1)),
    );
    const lines = Array.from({ length: Math.ceil(rows.length / width) }, (_, i) => i * width);
    const isOneLine = lines.length === 1;
    return gridPlot({
        ...plot,
        across: rows.slice(0, width).map((row, i) => (isOneLine ? `rank ${row.rank}` : "")),
        down: lines.map((first) => (isOneLine ? "" : `from rank ${rows[first].rank}`)),
        cellAt: (column, line) =>
            rows[line * width + column] && cellOf(rows[line * width + column]),
    });
}
