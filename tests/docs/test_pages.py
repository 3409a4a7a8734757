"""The manual's examples run, and print what it says that they print.

Each page runs from top to bottom in an empty folder: its `python` blocks in one namespace, and the
`coarsely` lines of its `sh` blocks. A `text` block right after one of those is its output.
`<!-- not run -->` on the line above a block skips it. COARSELY_UPDATE_DOCS=1 rewrites the outputs.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import coarsely
from coarsely.app.main import run

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(
    r"^(?P<skip><!-- not run -->\n+)?```(?P<language>python|sh)\n(?P<code>.*?)^```\n"
    r"(?:\n```text\n(?P<output>.*?)^```\n)?",
    re.MULTILINE | re.DOTALL,
)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def run_commands(script):
    for line in script.replace("\\\n", " ").splitlines():
        if line.startswith("coarsely "):
            assert run(shlex.split(line, comments=True)[1:]) == 0, line


@each_page
@pytest.mark.filterwarnings("error::coarsely.CoarselyWarning")
def test_examples(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    text, namespace = page.read_text("utf-8"), {"__name__": "__main__"}

    def with_real_output(block):
        if block["skip"]:
            return block[0]
        if block["language"] == "sh":
            run_commands(block["code"])
        else:  # padded, so that a traceback points at the page's own line
            padding = "\n" * text.count("\n", 0, block.start("code"))
            exec(compile(padding + block["code"], page, "exec"), namespace)
        printed = "".join(line.rstrip() + "\n" for line in capsys.readouterr().out.splitlines())
        if block["output"] is None:
            return block[0]
        return f"{text[block.start() : block.start('output')]}{printed}```\n"

    real = BLOCK.sub(with_real_output, text)
    if real != text and os.environ.get("COARSELY_UPDATE_DOCS"):
        page.write_text(real, "utf-8")
    else:
        assert real == text


@pytest.mark.parametrize("name", ["README.md", "CONTRIBUTING.md"])
def test_links_outside_the_site_lead_to_files(name):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", (ROOT / name).read_text("utf-8"))
    assert [link for link in links if not (ROOT / link).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == ["index.md"]


def test_the_site_builds_with_every_public_name(tmp_path):
    pytest.importorskip("mkdocs")
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    built = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert built.returncode == 0, built.stderr
    reference = (tmp_path / "api.html").read_text("utf-8")
    assert [name for name in coarsely.__all__ if f'id="coarsely.{name}"' not in reference] == []
