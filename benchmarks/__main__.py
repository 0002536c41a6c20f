"""`make bench`: run every area in a process of its own, and write docs/performance.md."""

import argparse
import multiprocessing
import os
import secrets
from concurrent.futures import ProcessPoolExecutor

from benchmarks.areas import AREAS, run_area
from benchmarks.harness import Race
from benchmarks.tables import write_performance_page


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("areas", nargs="*", help=f"print these only: {', '.join(AREAS)}")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    options = parser.parse_args()
    # Ours and the peers get one thread each, as the server does.
    for library in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    print(f"Seed {options.seed}")
    rows = []
    for area in options.areas or AREAS:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            rows += pool.submit(run_area, area, options.seed).result()
    if not options.areas:
        write_performance_page(rows, options.seed)
    if wrong := [row.work for row in rows if isinstance(row, Race) and not row.agrees]:
        raise SystemExit(f"The answers disagree: {'; '.join(wrong)}")


if __name__ == "__main__":
    main()
