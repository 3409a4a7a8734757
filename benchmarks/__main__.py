"""Run benchmark suites and print their tables; with --write, put them in docs/performance.md."""

import argparse
import importlib
import re
from pathlib import Path

from benchmarks.harness import HEADER, measure

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "performance.md"
SUITES = sorted(path.stem for path in (HERE / "suites").glob("[a-z]*.py"))


def run(suite, only):
    lines = [line(HEADER), line(["---"] * len(HEADER))]
    print(f"\n{suite}\n", *lines, sep="\n")
    for case in importlib.import_module(f"benchmarks.suites.{suite}").cases():
        if re.search(only, case.name):
            lines.append(line(measure(case).row()))
            print(lines[-1], flush=True)
    return "\n".join(lines)


def line(cells):
    return "| " + " | ".join(cells) + " |"


def write(suite, table):
    before, rest = PAGE.read_text().split(f"<!-- {suite} -->")
    _, after = rest.split("<!-- end -->", 1)
    PAGE.write_text(f"{before}<!-- {suite} -->\n\n{table}\n\n<!-- end -->{after}")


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
            write(suite, table)


if __name__ == "__main__":
    main()
