"""Both JSON scanners against Python's parser and each other, on seeded random documents."""

import json
import random
from decimal import ROUND_HALF_UP, Decimal

import pytest
from harness import BUILD, run

LONG_KEY = "a key too long for the predictor to learn with its glue, by far"
OUTER, NESTED = ["ph", "name", "ts", "list"], ["name", "dims", LONG_KEY]
ALPHABET = 'ab c"\\/[]{},:\n\t\x01é漢😀'
SPACES = ["", "", " ", " ", "\n    ", "\r\n\t", " " * 70]


def number(rng):
    digits = "".join(rng.choices("0123456789", k=rng.randint(0, 18)))
    whole = rng.choice("123456789") + digits if rng.random() < 0.9 else "0"
    fraction = "." + "".join(rng.choices("0459", k=rng.randint(1, 6)))
    exponent = rng.choice("eE") + rng.choice(["", "+", "-"]) + str(rng.randint(0, 12))
    chance = [(0.1, "-"), (1, whole), (0.6, fraction), (0.1, exponent)]
    return "".join(part for odds, part in chance if rng.random() < odds)


def string(rng):
    alphabet = rng.choice([ALPHABET, "abc", "a[],{}"])
    text = "".join(rng.choices(alphabet, k=rng.choice([0, 1, 5, 31, 32, 33, 57, 200])))
    return json.dumps(text, ensure_ascii=rng.random() < 0.5)


def value(rng, space, depth=0):
    kind = rng.random()
    if kind < 0.2 and depth < 4:
        items = [value(rng, space, depth + 1) for _ in range(rng.randint(0, 6))]
        return "[" + ("," + space()).join(items) + space() + "]"
    if kind < 0.25 and depth < 4:
        return members([(string(rng), value(rng, space, depth + 1))], space)
    if kind < 0.3:
        return rng.choice(["true", "false", "null"])
    return number(rng) if kind < 0.65 else string(rng)


def members(pairs, space):
    spelt = [f"{space()}{key}:{space()}{text}" for key, text in pairs]
    return "{" + ",".join(spelt) + space() + "}"


def events(rng, count):
    """A few layouts that repeat, as in a real trace, or spacing that never does."""
    steady = rng.choice([None, *SPACES])

    def space():
        return rng.choice(SPACES) if steady is None else steady

    layouts = [
        (
            rng.sample([*OUTER[1:], "args", "other"], rng.randint(0, 5)),
            rng.sample([*NESTED, "x", "args"], 3),
        )
        for _ in range(rng.choice([1, 4, 40]))
    ]
    for _ in range(count):
        outer, nested = rng.choice(layouts)
        pairs = [('"ph"' if rng.random() < 0.95 else '"\\u0070h"', '"X"')]
        for key in outer:
            text = number(rng) if key == "ts" else value(rng, space)
            if key == "args" and rng.random() < 0.9:
                text = members([(json.dumps(k), value(rng, space)) for k in nested], space)
            pairs.append((json.dumps(key), text))
        yield members(pairs, space)


def document(lines):
    return '{"first": [1, "]"], "traceEvents": [\n' + ",\n".join(lines) + '\n], "last": "end"}'


def scan(path, scanner, window, spare_threads=0):
    output = run(scanner, window, path, spare_threads, program=BUILD / "dump_records").stdout
    return [json.loads(line) for line in output.split("\n")[:-1]]


def parse(text):
    return json.loads(text, parse_float=Decimal)


def expected_ns(event):
    if "ts" not in event:
        return None
    ns = int((Decimal(event["ts"]) * 1000).to_integral_value(ROUND_HALF_UP))
    return ns if abs(ns) < 2**63 else None


@pytest.mark.parametrize("seed", range(25))
def test_valid_documents_read_as_python_reads_them(tmp_path, seed):
    rng = random.Random(seed)
    path = tmp_path / "t.json"
    path.write_bytes(document(events(rng, 250)).encode())
    window = rng.choice([16, 100, 4096, 0])
    found = scan(path, "vector", window)
    assert found == scan(path, "scalar", window)
    assert found == scan(path, rng.choice(["vector", "scalar"]), 2000, rng.choice([1, 3]))
    assert found[-2:] == [{"last": "end"}, {"broken": 0, "repaired": 0, "cut": 0}]

    for event, (*slots, ns) in zip(
        parse(path.read_bytes())["traceEvents"], found[1:-2], strict=True
    ):
        args = event["args"] if isinstance(event.get("args"), dict) else {}
        wanted = [(event, key) for key in OUTER] + [(args, key) for key in NESTED]
        for (owner, key), slot in zip(wanted, slots, strict=True):
            assert (slot is not None) == (key in owner)
            if slot:
                assert (slot[1] if slot[0] == "string" else parse(slot[1])) == owner[key]
                assert (slot[0] == "string") == isinstance(owner[key], str)
        assert ns == expected_ns(event)


@pytest.mark.parametrize("seed", range(25))
def test_the_scanners_agree_on_damaged_documents(tmp_path, seed):
    rng = random.Random(seed)
    data = bytearray(document(events(rng, 150)).encode())
    for _ in range(30):
        at = rng.randrange(40, len(data))
        data[at : at + rng.choice([0, 1, 9])] = rng.choice([b"", b'"', b"{", b"]", b"\\", b"\0"])
    path = tmp_path / "t.json"
    path.write_bytes(data)
    window = rng.choice([64, 4096, 0])
    assert scan(path, "vector", window) == scan(path, "scalar", window)
    assert scan(path, "vector", 1500, spare_threads=3) == scan(path, "scalar", 1500)


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("victim", [0, 2, 4])
def test_an_event_cut_at_any_byte_costs_only_itself(tmp_path, indent, victim):
    lines = [
        json.dumps(
            {"ph": "X", "name": f"n{i}", "args": {"dims": [["a"], [1]]}, "ts": i}, indent=indent
        )
        for i in range(5)
    ]
    path = tmp_path / "t.json"
    for size in range(1, len(lines[victim].rstrip("}\n"))):
        path.write_text(document([*lines[:victim], lines[victim][:size], *lines[victim + 1 :]]))
        found = scan(path, "vector", 0)
        survivors = [record[-1] // 1000 for record in found if isinstance(record, list)]
        assert survivors == [i for i in range(5) if i != victim], lines[victim][:size]
        assert found[-2:] == [{"last": "end"}, {"broken": 1, "repaired": 0, "cut": 0}], lines[
            victim
        ][:size]
