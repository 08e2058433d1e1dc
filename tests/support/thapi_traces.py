"""Generates CTF 1.8 traces with the events of THAPI's interval and aggreg models."""

import struct

ZE, MPI = 1, 7
TYPES = {
    "s": "string",
    "q": "integer { size = 64; align = 8; signed = true; }",
    "Q": "integer { size = 64; align = 8; }",
    "B": "integer { size = 8; align = 8; }",
}
# The common context, then each class of events, as name:type.
MODELS = {
    "lttng": (
        "hostname:s vpid:q vtid:Q ts:q backend:q",
        {
            "host": "name:s dur:Q err:B",
            "device": "name:s dur:Q did:Q sdid:Q err:B metadata:s",
            "traffic": "name:s size:Q metadata:s",
        },
    ),
    "aggreg": (
        "hostname:s vpid:q vtid:Q name:s min:Q max:Q total:Q count:Q",
        {
            "host": "backend:Q err_count:Q",
            "device": "did:Q sdid:Q metadata:s",
            "traffic": "backend:Q metadata:s",
        },
    ),
}


def fields(spec):
    return [field.split(":") for field in spec.split()]


def declare(spec):
    return "struct { " + " ".join(f"{TYPES[t]} _{name};" for name, t in fields(spec)) + " }"


def encode(spec, values):
    return b"".join(
        values.get(name, "").encode() + b"\0"
        if t == "s"
        else struct.pack("<" + t, values.get(name, 0))
        for name, t in fields(spec)
    )


def write(folder, model, events):
    """`events` are dicts of fields, with the class under "kind"."""
    context, classes = MODELS[model]
    text = f"""/* CTF 1.8 */
trace {{ major = 1; minor = 8; byte_order = le;
    packet.header := struct {{ integer {{ size = 32; align = 8; }} magic; }}; }};
stream {{ event.header := struct {{ {TYPES["Q"]} id; }}; event.context := {declare(context)}; }};
"""
    for number, (kind, spec) in enumerate(classes.items()):
        text += f'event {{ name = "{model}:{kind}"; id = {number}; fields := {declare(spec)}; }};\n'
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "metadata").write_text(text)
    (folder / "stream").write_bytes(
        struct.pack("<I", 0xC1FC1FC1)
        + b"".join(
            struct.pack("<Q", list(classes).index(event["kind"]))
            + encode(f"{context} {classes[event['kind']]}", event)
            for event in events
        )
    )


def aggregate(events):
    """As iprof sums intervals: a failure counts, but adds no time."""
    sums = {}
    for event in events:
        facts = {k: v for k, v in event.items() if k not in ("ts", "dur", "size", "err")}
        blank = {"min": 2**64 - 1, "max": 0, "total": 0, "count": 0, "err_count": 0}
        row = sums.setdefault(tuple(facts.items()), facts | blank)
        amount = event.get("dur", event.get("size"))
        row["count"] += 1
        if event.get("err"):
            row["err_count"] += 1
        else:
            row["total"] += amount
            row["min"], row["max"] = min(row["min"], amount), max(row["max"], amount)
    return list(sums.values())
