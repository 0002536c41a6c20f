"""`make bench`: run every area in a process of its own, and write its tables into the docs."""

import argparse
import multiprocessing
import os
import secrets
from concurrent.futures import ProcessPoolExecutor

from benchmarks.areas import AREAS, STUDIES, run_area
from benchmarks.harness import Race
from benchmarks.tables import write_performance_page, write_study


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "areas", nargs="*", help=f"these only: timings, {', '.join(AREAS + STUDIES)}"
    )
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    options = parser.parse_args()
    # As a user has it. `timed_peer` also tries each peer on one thread.
    for library in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
        os.environ.pop(f"{library}_NUM_THREADS", None)
    print(f"Seed {options.seed}")
    asked = options.areas or ("timings", *STUDIES)
    rows = []
    for area in (area for name in asked for area in (AREAS if name == "timings" else [name])):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            found = pool.submit(run_area, area, options.seed).result()
        if area in STUDIES:
            write_study(area, found, options.seed)
        else:
            rows += found
    if "timings" in asked:
        write_performance_page(rows, options.seed)
    if wrong := [row.work for row in rows if isinstance(row, Race) and not row.agrees]:
        raise SystemExit(f"The answers disagree: {'; '.join(wrong)}")


if __name__ == "__main__":
    main()
