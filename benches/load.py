"""Holds many token-paced streams through the proxy, and prints what it adds as a Markdown table.

A token's delay runs from the endpoint's write to the caller's read. The added delay is a percentile
through the proxy, less the same percentile over a direct connection. CPU is the proxy's user and
system time over the number of tokens, opening and closing included.

It fails if a stream is lost or crossed, or if the proxy's memory keeps growing.
"""

import argparse
import asyncio
import gc
import platform
import resource
import statistics
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import psutil
import uvloop
from load_streams import APIS, Rig
from turn_workload import PATHS, request_body

COLUMNS = (
    "Streams",
    "Path",
    "Intact",
    "p50 ms",
    "p99 ms",
    "Added p50 ms",
    "Added p99 ms",
    "CPU µs a chunk",
)
# The first rounds fill the allocator's free lists, so growth is counted from the middle one.
ROUNDS, MOST_GROWTH = 8, 0.05
LARGE_A_SECOND = 5


class Proxy:
    def __init__(self, url: str, pid: int) -> None:
        self.url, self._parent = url, psutil.Process(pid)

    def _processes(self) -> list[psutil.Process]:
        return [self._parent, *self._parent.children()]

    def cpu_seconds(self) -> float:
        return sum(sum(process.cpu_times()[:2]) for process in self._processes())

    def mebibytes(self) -> float:
        return sum(process.memory_info().rss for process in self._processes()) / 2**20


@contextmanager
def serving(upstream: str, workers: int, *options: str) -> Iterator[Proxy]:
    flags = ["--upstream", upstream, "--port", "0", "--workers", str(workers), *options]
    command = [sys.executable, "-m", "tooladapter", "serve", *flags, "--drain-timeout", "5"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            banner = process.stderr.readline()
            if not banner.startswith("Serving "):
                sys.exit(banner + process.stderr.read())
            threading.Thread(target=sys.stderr.writelines, args=[process.stderr]).start()
            yield Proxy(banner.split()[1], process.pid)
        finally:
            process.terminate()
            process.wait()


async def measure(
    rig: Rig, proxy: Proxy, path: str, count: int, length: int
) -> tuple[int, list[float], float]:
    """How many streams came intact, their tokens' delays, and the proxy's CPU time for one."""
    gc.collect()
    before = proxy.cpu_seconds()
    streams = await rig.run(rig.base_url if path == "direct" else proxy.url, path, count, length)
    cpu = (proxy.cpu_seconds() - before) / (count * length)
    intact = [delays for stream in streams if (delays := stream.delays(path))]
    return len(intact), [delay for delays in intact for delay in delays], cpu


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


async def delay_table(rig: Rig, proxy: Proxy, arguments: argparse.Namespace) -> None:
    print_row(*COLUMNS)
    print_row("---:", "---", *["---:"] * (len(COLUMNS) - 2))
    for count in arguments.streams:
        for path in ("direct", *APIS):
            intact, delays, cpu = await measure(rig, proxy, path, count, arguments.tokens)
            if intact < count:
                sys.exit(f"{count - intact} of {count} {path} streams were lost or crossed")
            percentiles = statistics.quantiles(delays, n=100)
            times = [percentiles[49] * 1e3, percentiles[98] * 1e3]
            if path == "direct":
                direct, added = times, ["", "", ""]
            else:
                added = [f"{times[at] - direct[at]:.2f}" for at in (0, 1)] + [f"{cpu * 1e6:.0f}"]
            print_row(count, path, intact, *(f"{time:.2f}" for time in times), *added)


async def large_request_table(rig: Rig, proxy: Proxy, arguments: argparse.Namespace) -> None:
    """The delay of a few chat streams while requests with 1,000 past calls arrive."""
    count = min(50, *arguments.streams)
    print(f"\n{count} chat streams, beside {LARGE_A_SECOND} large requests a second:\n")
    print_row("Large requests", "p50 ms", "p99 ms")
    print_row("---", "---:", "---:")
    for path in ("direct", *APIS):
        base_url, api = (rig.base_url, "chat") if path == "direct" else (proxy.url, path)
        body = request_body(api, 1000)
        large = asyncio.create_task(
            rig.send_large(f"{base_url}/{PATHS[api]}", body, LARGE_A_SECOND)
        )
        own_path = "direct" if path == "direct" else "chat"
        intact, delays, _ = await measure(rig, proxy, own_path, count, arguments.tokens)
        if large.done() or intact < count:
            sys.exit(f"a request failed: {large.done() and large.exception()!r}")
        large.cancel()
        percentiles = statistics.quantiles(delays, n=100)
        print_row(path, *(f"{percentiles[at] * 1e3:.2f}" for at in (49, 98)))


async def memory_rounds(rig: Rig, proxy: Proxy, arguments: argparse.Namespace) -> None:
    count, sizes = max(arguments.streams), []
    for round in range(ROUNDS):
        path = APIS[round % len(APIS)]
        intact, _, _ = await measure(rig, proxy, path, count, max(arguments.tokens // 4, 1))
        if intact < count:
            sys.exit(f"{count - intact} of {count} {path} streams were lost or crossed")
        sizes.append(proxy.mebibytes())
    listed = ", ".join(f"{size:.1f}" for size in sizes)
    print(f"\nResident MiB after each of {ROUNDS} more rounds of {count} streams: {listed}.")
    if sizes[-1] > sizes[ROUNDS // 2 - 1] * (1 + MOST_GROWTH):
        sys.exit("the proxy's memory keeps growing")


async def main(arguments: argparse.Namespace) -> None:
    print(
        f"{arguments.tokens} tokens a stream at {arguments.rate:g} a second; "
        f"`--workers {arguments.workers}`; Python {platform.python_version()}; "
        f"{psutil.cpu_count()} {platform.machine()} cores.\n"
    )
    options = ["--stream-arguments"] if arguments.stream_arguments else []
    async with Rig(arguments.rate, in_calls=arguments.stream_arguments) as rig:
        with serving(rig.base_url, arguments.workers, *options) as proxy:
            for path in APIS:  # Imports and first calls are not measured.
                await rig.run(proxy.url, path, 10, 5)
            await delay_table(rig, proxy, arguments)
            await large_request_table(rig, proxy, arguments)
            await memory_rounds(rig, proxy, arguments)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--streams", type=int, nargs="+", default=[50, 500])
    parser.add_argument("--tokens", type=int, default=200, help="in each stream")
    parser.add_argument("--rate", type=float, default=20, help="tokens a second, in each stream")
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--stream-arguments", action="store_true", help="put the tokens in a call")
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 10240)), hard))
    gc.disable()  # The rig's own pauses would count as delay. The proxy's collector stays on.
    uvloop.run(main(parser.parse_args()))
