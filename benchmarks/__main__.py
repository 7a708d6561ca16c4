"""Run the benchmarks: `python -m benchmarks [SUITE ...] [--only TEXT]`.

A suite is a module in `benchmarks/suites` with a generator `rows()`. R is timed if `Rscript` is
on the path, or named by the variable RSCRIPT.
"""

import argparse
import importlib
import os
import pkgutil
import platform

from threadpoolctl import threadpool_info

from benchmarks import suites
from benchmarks.harness import HEADER, measure


def main():
    names = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(names))
    parser.add_argument("--only", default="", help="run only the rows whose name has this text")
    arguments = parser.parse_args()
    kernels = {pool.get("architecture") for pool in threadpool_info()} - {None}
    print(f"Python {platform.python_version()}, {os.cpu_count()} cores, BLAS {', '.join(kernels)}")
    for name in arguments.suites or names:
        suite = importlib.import_module(f"benchmarks.suites.{name}")
        print(f"\n### {name}\n\n{suite.__doc__.strip()}\n\n{HEADER}")
        for row in suite.rows():
            if arguments.only in row.work:
                print(measure(row), flush=True)


if __name__ == "__main__":
    main()
