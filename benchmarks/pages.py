"""Put a table of results between its two markers in a page of the manual."""

from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def line(cells):
    return "| " + " | ".join(cells) + " |"


def markdown(rows):
    header, *body = rows
    return "\n".join(map(line, [header, ["---"] * len(header), *body]))


def write_table(page, marker, rows):
    before, rest = (DOCS / page).read_text().split(f"<!-- {marker} -->")
    _, after = rest.split("<!-- end -->", 1)
    (DOCS / page).write_text(
        f"{before}<!-- {marker} -->\n\n{markdown(rows)}\n\n<!-- end -->{after}"
    )
