"""CPU time and peak memory of the dump reader on logs of two lengths."""

import time
import tracemalloc

from micro_rt.vectors.dumps import parse_dump

LINES = {
    "serial log": (lambda index: f"I ({index}) app: output[{index}] = {index % 256 - 128}\n", 1),
    "xxd": (lambda index: f"{16 * index:08x}: 80ff 0001 7fb3 2a9c 0563 fd40 0000 0000  ......*..c.@....\n", 16),
}


def main() -> None:
    for form, (line, values_per_line) in LINES.items():
        for length in (2_000, 20_000):
            data = "".join(map(line, range(length))).encode()
            start = time.process_time()
            parse_dump(data, "int8", length * values_per_line)
            seconds = time.process_time() - start
            tracemalloc.start()
            parse_dump(data, "int8", length * values_per_line)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            print(f"{form:12}{length:8,} lines {seconds:6.2f} s {peak / 1e6:6.1f} MB")


if __name__ == "__main__":
    main()
