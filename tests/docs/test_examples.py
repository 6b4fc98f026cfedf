"""Each tool's demo runs, and so does every example on its page of the manual."""

import re
import shlex
from pathlib import Path

import pytest

from gaspath.demo.tour import STAGES

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page):
    return re.findall(
        r"^```(sh|python)\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL
    )


@pytest.mark.parametrize("tool", STAGES)
def test_the_demo_and_the_examples_run(tool, run, tmp_path, monkeypatch, open_report):
    assert "(simulated)" in run("demo", tool, "-o", tmp_path).out
    index = open_report(tmp_path / "index.html")
    reports = [tmp_path / link.get_attribute("href") for link in index.locator("main a").all()]
    assert reports
    for report in reports:
        page = open_report(report, width=390)
        assert "simulated" in page.inner_text("body")
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        page.close()

    monkeypatch.chdir(tmp_path / tool)
    namespace = {}
    for language, code in blocks(ROOT / "docs" / f"{tool}.md"):
        if language == "python":
            exec(compile(code, f"{tool}.md", "exec"), namespace)
            continue
        for line in code.replace("\\\n", " ").splitlines():
            if words := shlex.split(line, comments=True):
                assert words[0] == "gaspath"
                run(*words[1:])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
