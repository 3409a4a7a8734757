"""Run benchmark suites and print their tables; with --write, put them in docs/performance.md."""

import argparse
import importlib
import re
from pathlib import Path

from benchmarks.harness import HEADER, measure
from benchmarks.pages import line, write_table

SUITES = sorted(path.stem for path in (Path(__file__).parent / "suites").glob("[a-z]*.py"))


def run(name, only):
    suite, measurements = importlib.import_module(f"benchmarks.suites.{name}"), []
    print(f"\n{name}\n\n{line([*HEADER, 'Target'])}")
    for case in suite.cases():
        if re.search(only, case.name):
            measurements.append(measure(case))
            print(line([*measurements[-1].row(), measurements[-1].verdict()]), flush=True)
    if hasattr(suite, "layout"):
        return suite.layout(measurements) if measurements else []
    return [HEADER, *(each.row() for each in measurements)]


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", default=SUITES, help=f"of {', '.join(SUITES)}")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--only", default="", help="a pattern that a case's name must match")
    choice.add_argument("--write", action="store_true")
    options = parser.parse_args()
    for suite in options.suites:
        table = run(suite, options.only)
        if options.write:
            write_table("performance.md", suite, table)


if __name__ == "__main__":
    main()
