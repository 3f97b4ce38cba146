"""read_back.py FILE: reads an export with the usual tool for its form, and prints what it holds.

The result is JSON with sorted keys, in the same shape for every form and for `stats --json`
(a FILE that ends in .stats). Times are nanoseconds.

    states   for each state, the threads' times in it, sorted
    sites    for each name, how many tasks ran, or how many spans there were and for how long

`read_back.py FILE details` prints instead what `stats` does not tell: marks, counters, flows,
and the names of threads and processes. `read_back.py FILE.pftrace samples` prints a line for each
sample, and `read_back.py FILE.pftrace inflated` writes the bytes of its compressed packets.
"""

import csv
import json
import os
import re
import subprocess
import sys
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

STATES = ["running", "overhead", "idle", "waiting", "gc", "preempted", "tracing", "unknown"]
Message = dict[str, Any]


@dataclass
class Contents:
    states: dict[str, Counter[Any]] = field(default_factory=lambda: defaultdict(Counter))
    tasks: dict[str, set[Any]] = field(default_factory=lambda: defaultdict(set))
    spans: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    marks: list[tuple[int, str]] = field(default_factory=list)
    counters: list[tuple[int, str, int]] = field(default_factory=list)
    flows: list[list[int]] = field(default_factory=list)
    names: set[str] = field(default_factory=set)

    def add_slice(self, thread: Any, category: str, name: str, ns: int, args: Message) -> None:
        if category == "state":
            self.states[name][thread] += ns
        elif category == "task":
            self.tasks[name].add((thread[0], int(args["task"])))
        elif category == "span" or (category == "stretch" and args["kind"] == "user"):
            self.spans[name].append(ns)

    def totals(self) -> Message:
        sites = {name: [len(ids), 0] for name, ids in self.tasks.items()}
        for name, times in self.spans.items():
            sites[name] = [len(times), sum(times)]
        states = {state: sorted(times.values()) for state, times in self.states.items()}
        return {"states": states, "sites": sites}

    def details(self) -> Message:
        return {key: sorted(getattr(self, key)) for key in ("marks", "counters", "flows", "names")}


def output_of(*command: str, stdin: bytes = b"") -> str:
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, check=True).stdout.decode()


def check_nesting(slices: list[tuple[float, float]]) -> None:
    """In floating point, as a viewer would."""
    ends: list[float] = []
    for start, duration in sorted(slices, key=lambda one: (one[0], -one[1])):
        while ends and ends[-1] <= start:
            ends.pop()
        assert not ends or start + duration <= ends[-1], f"the slice at {start} does not nest"
        ends.append(start + duration)


def read_chrome(path: str) -> Contents:
    found = Contents()
    rows = defaultdict(list)
    begun = {}
    for line in output_of("jq", "-c", ".traceEvents[]", path).split("\n")[:-1]:
        event = json.loads(line)
        phase, name, args = event["ph"], event["name"], event["args"]
        thread, ns = (event["pid"], event["tid"]), round(event["ts"] * 1000)
        if phase == "X":
            rows[thread].append((event["ts"], event["dur"]))
            found.add_slice(thread, event["cat"], name, round(event["dur"] * 1000), args)
        elif phase in "bs":
            begun[event["id"]] = ns
        elif phase == "e":
            found.add_slice(thread, event["cat"], name, ns - begun.pop(event["id"]), args)
        elif phase == "f":
            found.flows.append([begun.pop(event["id"]), ns])
        elif phase == "C":
            found.counters.append((ns, name, args["value"]))
        elif phase == "M" and "name" in args and event["tid"] < 999:
            found.names.add(args["name"])
        elif event["cat"] == "mark":
            found.marks.append((ns, name))
    assert not begun
    for slices in rows.values():
        check_nesting(slices)
    return found


def parse_message(lines: Iterator[str]) -> Message:
    """protoc's text form. Every field is a list."""
    message = defaultdict(list)
    for line in map(str.strip, lines):
        if line == "}":
            break
        key, _, text = line.partition(": ")
        value: Any = text.removeprefix("TYPE_")
        if not text:
            key, value = line.removesuffix(" {"), parse_message(lines)
        elif text.startswith('"'):
            value = text[1:-1].encode().decode("unicode_escape").encode("latin-1")
            value = value if key == "compressed_packets" else value.decode()
        elif re.fullmatch(r"-?\d+", text):
            value = int(text)
        message[key].append(value)
    return message


def decode_trace(trace: bytes) -> list[Message]:
    """PERFETTO_SCHEMA may name a copy of Perfetto's perfetto_trace.proto, to read with that."""
    published = os.environ.get("PERFETTO_SCHEMA")
    schema = Path(published or f"{os.environ['SOURCE']}/analyzer/export/timeline/perfetto.proto")
    top = "perfetto.protos.Trace" if published else "pf.Trace"
    text = output_of("protoc", f"-I{schema.parent}", f"--decode={top}", schema.name, stdin=trace)
    assert not re.search(r"^ *\d+[: ]", text, re.MULTILINE), "a field is not in the schema"
    return list(parse_message(iter(text.splitlines()))["packet"])


def perfetto_packets(path: str) -> Iterator[Message]:
    """As in Perfetto, each run of compressed packets must decode by itself."""
    for packet in decode_trace(Path(path).read_bytes()):
        for compressed in packet["compressed_packets"]:
            assert len(compressed) < 500_000
            yield from decode_trace(zlib.decompress(compressed))
        if not packet["compressed_packets"]:
            yield packet


def perfetto_samples(path: str) -> Iterator[str]:
    """Each sample's time, thread, mode and stack. What it names must have come before it."""
    interned: dict[tuple[str, int], Message] = {}
    threads: dict[tuple[int, int], str] = {}
    for packet in perfetto_packets(path):
        for table, entries in (packet["interned_data"] or [{}])[0].items():
            interned.update({(table, one["iid"][0]): one for one in entries})
        for track in packet["track_descriptor"]:
            for one in track["thread"]:
                threads[one["pid"][0], one["tid"][0]] = one["thread_name"][0]
        for sample in packet["perf_sample"]:
            calls = []
            for number in interned["callstacks", sample["callstack_iid"][0]]["frame_ids"]:
                frame = interned["frames", number]
                assert ("mappings", frame["mapping_id"][0]) in interned
                name = interned["function_names", frame["function_name_id"][0]]["str"][0]
                calls.append(":".join([name, *map(str, frame["line_number"])]))
            thread = threads[sample["pid"][0], sample["tid"][0]]
            yield f"{packet['timestamp'][0]} {thread} {sample['cpu_mode'][0]} {' > '.join(calls)}"


def read_perfetto(path: str) -> Contents:
    found = Contents()
    texts, tracks, processes, events = {}, {}, {}, []
    for packet in perfetto_packets(path):
        for table, entries in (packet["interned_data"] or [{}])[0].items():
            texts.update({(table, one["iid"][0]): (one["name"] or [""])[0] for one in entries})
        for track in packet["track_descriptor"]:
            uuid = track["uuid"][0]
            tracks[uuid] = track
            for owner in track["process"] + track["thread"]:
                processes[uuid] = owner["pid"][0]
                found.names.update(owner["process_name"] + owner["thread_name"])
            for parent in track["parent_uuid"]:
                processes[uuid] = processes[parent]
        events += [(packet["timestamp"][0], event) for event in packet["track_event"]]

    stacks, flows = defaultdict(list), defaultdict(list)
    for ns, event in sorted(events, key=lambda one: int(one[0])):
        kind, uuid = event["type"][0], event["track_uuid"][0]
        for flow in event["flow_ids"]:
            flows[flow].append(ns)
        if kind == "SLICE_BEGIN":
            stacks[uuid].append((ns, event))
        elif kind == "SLICE_END":
            start_ns, begin = stacks[uuid].pop()
            args = {
                texts["debug_annotation_names", one["name_iid"][0]]: (
                    one["uint_value"] + one["string_value"] + one["bool_value"]
                )[0]
                for one in begin["debug_annotations"]
            }
            category = texts["event_categories", begin["category_iids"][0]]
            name = texts["event_names", begin["name_iid"][0]]
            found.add_slice((processes[uuid], uuid), category, name, ns - start_ns, args)
        elif kind == "COUNTER":
            found.counters.append((ns, tracks[uuid]["name"][0], event["counter_value"][0]))
        elif texts["event_categories", event["category_iids"][0]] == "mark":
            found.marks.append((ns, event["name"][0]))
    assert not any(stacks.values())
    found.flows = [times for times in flows.values() if len(times) > 1]
    return found


def read_rows(rows: Iterator[tuple[str, Message]]) -> Contents:
    found = Contents()
    for table, row in rows:
        thread = (row["process"], row["thread"]) if "thread" in row else None
        if table == "states":
            found.add_slice(thread, "state", row["state"], int(row["duration_ns"]), row)
        elif table == "runs":
            found.add_slice(thread, "task", row["name"] or "task", 0, row)
        elif table == "spans" and row["kind"] in ("span", "user"):
            found.add_slice(thread, "span", row["name"], int(row["duration_ns"]), row)
        elif table == "marks":
            found.marks.append((int(row["time_ns"]), row["text"]))
        elif table == "counters":
            found.counters.append((int(row["time_ns"]), row["name"], int(row["value"])))
    return found


def read_sqlite(path: str) -> Contents:
    assert output_of("sqlite3", path, "PRAGMA integrity_check") == "ok\n"
    return read_rows(
        (table, row)
        for table in ("states", "runs", "spans", "marks", "counters")
        for row in json.loads(output_of("sqlite3", "-json", path, f"SELECT * FROM {table}") or "[]")
    )


def read_csv(path: str) -> Contents:
    csv.field_size_limit(sys.maxsize)
    with open(path, newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file, strict=True))
    assert all(None not in row and None not in row.values() for row in rows), "a row's length"
    return read_rows((row["table"], row) for row in rows)


def totals_of_stats(path: str) -> Message:
    stats = json.loads(Path(path).read_text())
    states = {
        state: sorted(ns for one in stats["threads"] if (ns := round(one[f"{state}_s"] * 1e9)))
        for state in STATES
    }
    sites: dict[str, list[int]] = defaultdict(lambda: [0, 0])
    for site in stats["sites"]:
        sums = sites[site["name"] or "task"]
        sums[0] += site["count"]
        sums[1] += round(site["total_s"] * 1e9) if site["kind"] == "span" else 0
    return {"states": {state: times for state, times in states.items() if times}, "sites": sites}


READERS = {".json": read_chrome, ".pftrace": read_perfetto, ".sqlite": read_sqlite, ".csv": read_csv}


def main() -> None:
    path = sys.argv[1]
    if sys.argv[2:] == ["samples"]:
        print(*sorted(perfetto_samples(path)), sep="\n")
        return
    if sys.argv[2:] == ["inflated"]:
        for packet in decode_trace(Path(path).read_bytes()):
            sys.stdout.buffer.writelines(map(zlib.decompress, packet["compressed_packets"]))
        return
    if path.endswith(".stats"):
        result = totals_of_stats(path)
    else:
        found = READERS[Path(path).suffix](path)
        result = found.details() if sys.argv[2:] == ["details"] else found.totals()
    print(json.dumps(result, sort_keys=True, ensure_ascii=False))


if __name__ == "__main__":
    main()
