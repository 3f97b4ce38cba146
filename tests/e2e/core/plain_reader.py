"""plain_reader.py FILE: prints a sound trace in the text form.

It follows format-spec/README.md and events.md and shares nothing with the C reader, so it tests both
that reader and the specification. It knows one host's clock only, and nothing of damage.
"""

import re
import struct
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

MASK = 2**64 - 1
TABLE = (Path(__file__).resolve().parents[3] / "format-spec/events.md").read_text()
EVENTS = {
    int(number): (name, re.findall(r"(\[?)`(\w+)`\]? ([\w ]+)<br>", fields))
    for number, name, fields in re.findall(r"^\| (\d+) \| `(\w+)` \| \w+ \| (.*?) \|", TABLE, re.M)
}
SETS = {
    name: {int(value): text for value, text in re.findall(r"(\d+) `(\w+)`", values)}
    for name, values in re.findall(r"^\| ([A-Z_]+) \| (.*) \|", TABLE, re.M)
}

Site = tuple[int, bytes, bytes, int]
Value = int | bytes | Site
Row = tuple[int, int, list[Value]]


class Body:
    def __init__(self, data: bytes) -> None:
        self.data, self.at = data, 0

    def take(self, count: int) -> bytes:
        self.at += count
        return self.data[self.at - count : self.at]

    def varint(self) -> int:
        byte = self.take(1)[0]
        return byte if byte < 128 else byte & 127 | self.varint() << 7

    def string(self) -> bytes:
        return self.take(self.data.index(0, self.at) + 1 - self.at)[:-1]

    def site(self) -> Site:
        return self.varint(), self.string(), self.string(), self.varint()

    def numbers(self, count: int) -> list[int]:
        if self.take(1) == b"\0":
            return [0] * count
        return [low if low < 128 else low & 127 | self.varint() << 7 for low in self.take(count)]


@dataclass
class Table:
    """A run's call stacks, by the numbers of its entries."""

    texts: dict[int, bytes] = field(default_factory=lambda: {0: b""})
    frames: dict[int, tuple[int, int, int, int, int]] = field(default_factory=dict)
    stacks: dict[int, tuple[int, int]] = field(default_factory=dict)

    def read(self, body: Body, number: int) -> None:
        def reference() -> int:
            code = body.varint()
            return number - 1 - code if code < 8 else code - 8

        while body.at < len(body.data):
            kind = body.varint()
            if kind == 0:
                self.texts[number] = body.string()
            elif kind == 1:
                texts = reference(), reference(), reference()
                self.frames[number] = *texts, body.varint(), body.varint()
            else:
                self.stacks[number] = reference(), reference()
            number += 1

    def show(self, number: int) -> list[str]:
        if number < 3:
            return [f"unwind={'broken' if number == 1 else 'cut'}"] * bool(number)
        caller, frame = self.stacks[number]
        name, file, module, flags, line = self.frames[frame]
        words = [f"frame={quote(self.texts[name])}"]
        words += [f"file={quote(self.texts[file])}"] * bool(file) + [f"line={line}"] * bool(line)
        words += [f"module={quote(self.texts[module])}"] * bool(module)
        words += ["inlined=true"] * (flags & 1) + ["system=true"] * (flags >> 1 & 1)
        return words + self.show(caller)


@dataclass
class Stream:
    table: Table = field(default_factory=Table)
    site_stacks: dict[int, int] = field(default_factory=dict)
    number: int = 0
    host_clock: bool = False
    names: dict[int, Site] = field(default_factory=dict)
    threads: dict[int, list[Row]] = field(default_factory=lambda: defaultdict(list))

    def start(self) -> int:
        return min(row[0] for rows in self.threads.values() for row in rows)


def crc32c(data: bytes) -> int:
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc ^ 0xFFFFFFFF


def signed(value: int) -> int:
    return (value + 2**63 & MASK) - 2**63


def zigzag(value: int) -> int:
    return 2 * signed(value) if signed(value) >= 0 else -2 * signed(value) - 1


def unzigzag(code: int) -> int:
    return -(code + 1) // 2 if code & 1 else code // 2


class Predictor:
    def __init__(self) -> None:
        self.last = dict.fromkeys(range(7, 12), 0)
        self.pooled, self.running = [0] * 256, [0] * 256

    def decode(self, kind: int, code: int) -> int:
        source = {8: self.pooled, 9: self.running, 10: self.pooled}.get(kind)
        guess = source[-1] if source else self.last[7] + 1 if kind == 7 else self.last[9]
        if code == 0 and source:
            source.insert(0, source.pop())
        distance = unzigzag(code - (code <= zigzag(guess - self.last[kind])))
        self.last[kind] = (guess if code == 0 else self.last[kind] + distance) & MASK
        if target := {7: self.pooled, 8: self.running}.get(kind):
            target[:] = target[1:] + [self.last[kind]]
        return self.last[kind]


def read_column(body: Body, kind: int, count: int, sites: list[Site]) -> list[Value]:
    if kind == 5:
        return [body.string() for _ in range(count)]
    entries = body.numbers(count)
    if kind in (1, 2):
        for i in range(count):
            entries[i] = (entries[i - 1] if i else 0) + unzigzag(entries[i]) & MASK
    return [sites[entry] if kind == 6 else entry for entry in entries]


def read_chunk(body: Body, time: int) -> list[Row]:
    context, types = body.varint(), {}
    while number := body.varint():
        types[number] = body.varint(), body.take(body.varint())
    sites: list[Site] = [(0, b"", b"", 0)] + [body.site() for _ in range(body.varint())]
    order = body.take(sum(count for count, _ in types.values()))
    columns = {
        number: zip(body.numbers(count), *[read_column(body, kind, count, sites) for kind in kinds])
        for number, (count, kinds) in types.items()
    }
    predictor, rows = Predictor(), []
    for number in order:
        step, *values = next(columns[number])
        time = time + step & MASK
        if values and 7 <= types[number][1][0] <= 11:
            values[0] = predictor.decode(types[number][1][0], values[0])
        rows.append((time, number, values))
    return rows[context:]


def read_streams(data: bytes) -> list[Stream]:
    streams: dict[bytes, Stream] = defaultdict(Stream)
    tables: dict[bytes, Table] = defaultdict(Table)
    while data:
        size = struct.unpack_from("<I", data, 4)[0] + 8
        _, kind, flags, name, _, length, _, crc, thread, _, first, time = struct.unpack_from(
            "<BBH16sQIIIIIQQ", data, 12
        )
        payload = data[size : size + length]
        assert data[8:12] == b"EMBR" and crc32c(payload) == crc
        assert struct.pack("<I", crc32c(data[: size - 4])) == data[size - 4 : size]
        body = Body(subprocess.check_output(["zstd", "-dc"], input=payload))
        stream = streams[name]
        stream.host_clock = bool(flags & 1)
        stream.table = tables[name[:8]]
        if kind in (1, 4) and body.varint() > 0:
            stream.number = body.varint()
        elif kind == 2:
            stream.threads[thread] += read_chunk(body, time)
        elif kind == 5:
            stream.table.read(body, first)
        while kind == 6 and body.at < len(body.data):
            number = body.varint()
            stream.site_stacks[number] = body.varint()
        while kind == 3 and body.at < len(body.data):
            site = body.site()
            stream.names[site[0]] = site
        data = data[size + length :]
    return list(streams.values())


def quote(text: bytes) -> str:
    short = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\t": "\\t", "\r": "\\r"}
    escaped = '["\\\\\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\udc80-\udcff]'
    characters = text.decode(errors="surrogateescape")

    def escape(found: re.Match[str]) -> str:
        return short.get(found[0], f"\\u{ord(found[0]):04x}")

    return f'"{re.sub(escaped, escape, characters)}"'


def show(row: Row, stream: Stream) -> str:
    words = [EVENTS[row[1]][0]]
    stack = 0
    for (optional, name, kind), value in zip(EVENTS[row[1]][1], row[2]):
        if isinstance(value, tuple):
            if any(kind == "stack" for _, _, kind in EVENTS[row[1]][1]):
                stack = stack or stream.site_stacks.get(value[0], 0)
            _, label, file, line = stream.names.get(value[0], value)
            words += [f"name={quote(label)}"] * bool(label or not optional)
            words += [f"file={quote(file)}"] * bool(file) + [f"line={line}"] * bool(line)
        elif isinstance(value, bytes):
            words += [f"{name}={quote(value)}"] * bool(value or not optional)
        elif kind == "stack":
            stack = value or stack
        elif value or not optional:
            number = signed(value) if kind == "signed" else value - (kind == "ordinal")
            words.append(f"{name}={SETS.get(kind, {}).get(value, number)}")
    return " ".join(words + stream.table.show(stack))


def main() -> None:
    streams = read_streams(Path(sys.argv[1]).read_bytes())
    origin = min((stream.start() for stream in streams if stream.host_clock), default=0)
    for stream in sorted(streams, key=Stream.start):
        if stream.number == 0:
            stream.number = min(set(range(1, len(streams) + 1)) - {s.number for s in streams})
    lines = []
    for stream in streams:
        process = stream.number % 0xFFFFFFFF
        prefix = f"{process}/" if len(streams) > 1 or process != 1 else ""
        for thread, rows in stream.threads.items():
            latest = 0
            for index, row in enumerate(row for row in rows if row[1] in EVENTS):
                time = row[0] - origin * stream.host_clock
                latest = max(latest, time)
                line = f"{time} {prefix}{'-' if thread == 0xFFFFFFFF else thread} "
                lines.append((latest, process, thread, index, line + show(row, stream)))
    text = "".join(f"{line[-1]}\n" for line in sorted(lines))
    sys.stdout.buffer.write(f"emberline-text 1\n{text}".encode())


main()
