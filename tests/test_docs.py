"""Every example in the README and the docs runs, and prints what the page shows."""

import doctest
import inspect
import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import classipy as cp
from tests.catalogue import MODELS

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^```(python|pycon)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    if BLOCK.search(page.read_text(encoding="utf-8"))
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
@pytest.mark.filterwarnings("ignore::classipy.ClassipyWarning")
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    for kind, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        if kind == "python":
            exec(compile(code, page.name, "exec"), namespace)
        else:
            code = re.sub(r"\n\n+", "\n", code)  # so that pages need no <BLANKLINE>
            example = doctest.DocTestParser().get_doctest(code, namespace, page.name, page.name, 0)
            runner.run(example, clear_globs=False)
            namespace = example.globs
        plt.close("all")
    assert runner.failures == 0


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.S)
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", prose):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_each_difference_from_r_names_a_test_that_exists():
    tests = " ".join(file.read_text(encoding="utf-8") for file in ROOT.glob("tests/**/test_*.py"))
    lines = (ROOT / "docs" / "differences.md").read_text(encoding="utf-8").splitlines()
    rows = [line for line in lines if line.startswith("| ") and not line.startswith("| case")]
    assert rows
    for row in rows:
        names = re.findall(r"`(test_\w+)`", row)
        assert names, row
        assert all(f"def {name}(" in tests for name in names), row


def test_the_reference_has_every_public_name_and_argument():
    page = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    words = set(re.findall(r"\w+", " ".join(re.findall(r"`[^`]*`", page))))
    wanted = set(cp.__all__)
    for function in filter(inspect.isfunction, map(vars(cp).get, cp.__all__)):
        wanted |= set(inspect.signature(function).parameters)
    for model in {model.name: model for model in MODELS}.values():
        fit = model("y ~ x + z", model.data())
        wanted |= {name for name in dir(fit) if not name.startswith("_")}
    assert wanted - words == set()
