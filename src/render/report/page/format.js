// Elements, and quantities as people read them. Text only ever enters the page as text nodes.

/** An HTML element. Attributes named on... are listeners; null and false ones are left out. */
function html(tag, attributes, ...children) {
    return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes, ...children) {
    return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function fill(element, attributes, children) {
    for (const [name, value] of Object.entries(attributes ?? {})) {
        if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
        else if (value !== null && value !== false && value !== undefined)
            element.setAttribute(name, value);
    }
    element.append(...children.flat(Infinity).filter((child) => child || child === 0));
    return element;
}

const isKnown = (value) => value !== null && value !== undefined;
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const sum = (values) => values.reduce((total, value) => total + (value ?? 0), 0);
const largest = (values) => values.reduce((most, value) => Math.max(most, value ?? 0), 0);
const least = (values) => values.reduce((low, value) => Math.min(low, value), Infinity);
const distinct = (values) => [...new Set(values)];
const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

function median(values) {
    const sorted = values.filter(isKnown).sort((a, b) => a - b);
    return sorted[(sorted.length - 1) >> 1] ?? null;
}

/** Three significant digits in the largest unit that leaves at least 1, as in text output. */
function scaled(value, units) {
    if (value === 0) return "0";
    let unit = 0;
    for (; Math.abs(value) >= 999.5 && unit + 1 < units.length; unit++) value /= 1000;
    const size = Math.abs(value);
    return `${value.toFixed(unit === 0 || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2)} ${units[unit]}`;
}

const grouped = (digits) => digits.replace(/\B(?=(\d{3})+$)/g, ",");
const real = (value) =>
    value !== 0 && Math.abs(value) < 0.1 ? String(+value.toPrecision(3)) : value.toFixed(2);

const formats = {
    id: String,
    count: (value) => grouped(String(value)),
    time: (ns) => scaled(ns, ["ns", "µs", "ms", "s"]),
    size: (bytes) => scaled(bytes, ["B", "kB", "MB", "GB", "TB", "PB", "EB"]),
    bool: (value) => (value ? "yes" : "no"),
    real,
    ratio: (value) => `${(100 * value).toFixed(1)}%`,
    factor: (value) => `${value.toFixed(2)}×`,
    rate: (gbps) => scaled(gbps * 1e9, ["B/s", "kB/s", "MB/s", "GB/s", "TB/s"]),
    text: String,
    name: (value) => (Array.isArray(value) ? value[0] : value),
    numeral: (text) => (/^-?\d+$/.test(text) ? grouped(text) : real(Number(text))),
};

const show = (value, type) => (isKnown(value) ? formats[type](value) : "–");
const counted = (count, noun) => `${show(count, "count")} ${noun}${count === 1 ? "" : "s"}`;

/** For an axis, where 1.50 s would be 1.5 s. */
const brief = (value, type) =>
    show(value, type)
        .replace(/(\.\d*?)0+(?=\D|$)/, "$1")
        .replace(/\.(?=\D|$)/, "");
