"""Generates dumps in the layout of PyTorch's Flight Recorder."""

import json
import pickle

NOW_NS = 1_750_000_000_000_000_000


class Rank:
    """One rank's dump. `groups` maps a name to its ranks; "0" is the default group."""

    def __init__(self, number, groups, backend="nccl"):
        self.number, self.backend, self.entries = number, backend, []
        self.groups = {name: list(ranks) for name, ranks in groups.items() if number in ranks}
        self.collectives = dict.fromkeys(self.groups, 0)
        self.messages = dict.fromkeys(self.groups, 0)

    def entry(self, name, group, done, size=1024, **fields):
        is_gloo = self.backend == "gloo"
        sizes = [] if size is None else [[size]]
        self.entries.append(
            {
                "record_id": len(self.entries),
                "pg_id": list(self.groups).index(group),
                "process_group": (group, describe(group)),
                "collective_seq_id": self.collectives[group],
                "p2p_seq_id": self.messages[group],
                "profiling_name": f"{self.backend}:{name}",
                "time_created_ns": NOW_NS + 1000 * len(self.entries) + self.number,
                "input_sizes": sizes,
                "input_dtypes": ["Float"] * len(sizes),
                "output_sizes": sizes,
                "output_dtypes": ["Float"] * len(sizes),
                "state": "completed" if done and not is_gloo else "scheduled",
                "time_discovered_completed_ns": None,
                "retired": done or is_gloo,
                "is_p2p": False,
            }
            | fields
        )
        return self

    def call(self, name="all_reduce", group="0", done=False, **fields):
        self.collectives[group] += 1
        return self.entry(name, group, done, **fields)

    def _message(self, way, peer, group, done):
        own, other = (self.groups[group].index(rank) for rank in (self.number, peer))
        name = f"send {own}->{other}" if way == "send" else f"recv {own}<-{other}"
        return self.entry(name, group, done, is_p2p=True)

    def message(self, way, peer, group="0", done=False):
        self.messages[group] += 1
        return self._message(way, peer, group, done)

    def batch(self, messages, group="0", done=False):
        self.messages[group] += 1
        for way, peer in messages:
            self._message(way, peer, group, False)
        return self.entry("coalesced", group, done, size=None, is_p2p=True)

    def dump(self, only_active=False):
        config = {
            name: {"name": name, "desc": describe(name), "ranks": str(ranks)}
            for name, ranks in self.groups.items()
        }
        return {
            "version": "2.10",
            "pg_config": {"": config["0"]} if self.backend == "gloo" else config,
            "pg_status": {
                str(i): {"last_enqueued_collective": self.collectives[name]}
                for i, name in enumerate(self.groups)
            },
            "entries": [e for e in self.entries if not (only_active and e["state"] == "completed")],
        }


def describe(group):
    return "default_pg" if group == "0" else "undefined"


def job(size, backend="nccl", **groups):
    """Ranks that have all ended one all-reduce. A keyword g1=[...] makes group "1"."""
    groups = {"0": range(size)} | {name[1:]: ranks for name, ranks in groups.items()}
    return [Rank(number, groups, backend).call(done=True) for number in range(size)]


def write(folder, ranks, protocol=2, only_active=False):
    """With protocol None, as JSON."""
    for rank in ranks:
        dump = rank.dump(only_active)
        if protocol:
            (folder / f"trace_{rank.number}").write_bytes(pickle.dumps(dump, protocol))
        else:
            (folder / f"trace_{rank.number}.json").write_text(json.dumps(dump))
    return folder
