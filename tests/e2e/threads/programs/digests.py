"""digests.py FILE: a pool of threads that work both with the interpreter's lock and without it."""

import hashlib
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

PART_BYTES = 1 << 18


def digest(part: bytes) -> str:
    total = sum(int(line) for line in part.split())
    return f"{hashlib.sha256(zlib.compress(part)).hexdigest()} {total}"


data = Path(sys.argv[1]).read_bytes()
with ThreadPoolExecutor(2) as pool:
    parts = (data[at : at + PART_BYTES] for at in range(0, len(data), PART_BYTES))
    print("\n".join(pool.map(digest, parts)))
