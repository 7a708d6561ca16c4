"""Every notebook runs, and prints its key numbers.

`python -m tests.test_notebooks` runs them in the same way, and saves their outputs in place.
"""

import os
import re
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
import pytest
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient

ROOT = Path(__file__).parent.parent
FOLDER = ROOT / "notebooks"
NOTEBOOKS = sorted(FOLDER.glob("*.ipynb"))

# The lectures' numbers, and those that the prose relies on. Runs of white space count as one space.
KEY_NUMBERS = {
    "1-ten-minute-start": [
        "Alcohol -1.080418005 1.650323927",
        "0.005431273 0.3558927 0.638676",
        "0.174",
        "studentYes -0.71488 0.14752 -4.846",
        "I(balance/100) 1.775018",
        "Did you mean 'Proline'?",
    ],
    "2-maity-generative-models": [
        "1 59 2 71 3 48",
        "0.4538462 0.5461538",
        "13.7447458 0.2135598",
        "0.9991123",
        "Roots: Alcohol = 13.0729556, 22.6722904",
        "7.875424e-82",
        "0.4949539",
        "Proline 36.9194944 49071.45",
        "0.027429 0.2898352 0.6827358",
        "0.8291667 0.7402777 0.1446417 0.2199071",
        "1 54 1 3 2 0 63 14 3 5 7 31",
        "Accuracy : 0.8315 95% CI : (0.7682, 0.8833)",
        "0.01007071 0.2884064 0.7015229",
        "1 0.0220829 0.0218609 2 0.2097631 0.2096325 3 0.7681540 0.7685067",
    ],
    "3-maity-logistic-regression": [
        "-69.027638 1.0511812e-30",
        "1.0137894",
        "-2.9200835",
        "0.9488304 0.05116964",
        "1.329346e-04 0.9998671",
        "1 0.949 0.051 0.051 2 0.042 0.958 0.042 -SUM- 0.500 0.500 0.046",
        "Proline 0.013695 0.004362 3.140 0.00169 **",
        "Number of Fisher Scoring iterations: 9",
        "notes 0.0051456 0.0222448 1.0051589 1.0224941",
        "exact 0.0051458 0.0222447 1.0051590 1.0224939",
        "Residual Deviance: 135.2567",
        "1:(Intercept) -45.5935500 -46.0048",
        "1:(Intercept) 0.0122610 0.0122925 14.7358",
        "1:Alcohol 12.09 2.501 1.199e-33 0.01238",
        "SeparationWarning: Complete separation by 'x1':",
        "Complete separation by 'x1' and 'x2' together",
        "AIC: 28 Number of Fisher Scoring iterations: 25",
    ],
    "4-maity-comparison-and-high-dimensions": [
        "4 0.371 0.337 0.358 0.359 0.369 0.302",
        "shrunken centroids 0.05",
        "1se 0.0025229 56 0.05101",
        "Mg . Phenol .",
        "(Intercept) -55.12014 -55.1058",
        "Standard deviation 2.169 1.5802 1.2025 0.9587",
        "1 58 3 0 2 1 67 0 3 0 1 48",
        "k = 2 0.63143",
        "The best is k = 10",
    ],
    "5-leemann-classification": [
        "Fitted values outside [0, 1]: 16 of 753",
        "kids -0.50349 0.19932 -2.526 0.01154 *",
        "Residual deviance: 993.53 on 749 degrees of freedom",
        "rounded: 1.14 unrounded: 1.09",
        "slide 0.5747 0.0257 here 0.5741 0.0270 fitted 0.5751",
        "0.3322148",
        "0 309 1 444",
        "0 197 112 1 128 316",
        "4 0.371 0.337 0.358 0.359 0.302",
    ],
    "6-islr-classification-lab": [
        "Lag1 -0.073074 0.050167 -1.457 0.145",
        "Down 145 141 Up 457 507",
        "Down 77 97 Up 34 44",
        "Down 35 35 Up 76 106",
        "Lag1 -0.6420190 Lag2 -0.5135293",
        "Down 30 20 Up 81 121",
        "Down 28 20 Up 83 121",
        "Down 43 58 Up 68 83",
        "studentYes 0.40489",
        "studentYes -6.468e-01",
        "No 9644 252 Yes 23 81",
    ],
    "7-islr-resampling": [
        "0.0254",
        "0 0.4286077 0.5713923",
        "leave-one-out 0.4500 always Up 0.4444",
        "The best is degree 2",
        "degree 1 0.007797 0.008064",
        "the chosen formula 0.64 the whole search 0.49",
        "(Intercept) 0.999 income 0.976 balance 1.011",
        "Area under the curve: 0.7865 95% CI: 0.754-0.819",
        "Z = 4.3226",
        "Intercept Slope 0.01776 0.92931",
        "1 76 0.1328 0.2368",
        "auc 0.7966 0.8052 0.7926 0.0125 0.7841",
        "slope 1.0000 1.0000 0.9336",
        "0.531 0.776 0.686",
    ],
    "8-categorical-data": [
        "Residual deviance: 184.03 on 28 degrees of freedom",
        "2 27 44.787 1 139.24",
        "25 0.7 0.7 0.8 35 2.1 1.8 2.3 45 31.5",
        "Dispersion: 3.83",
        "income -0.0112 0.0048 0.0191 -0.0112 0.0094 0.2313",
        "vote 1 4447.3 0.8376 0.3603",
        "crude 1.72 1.39 2.12 adjusted for age 1.43 1.15 1.76",
        "2 3 1.546 1 10.586",
        "40 0.19 0.58 3.11",
        "80 21.18 19.19 0.91",
        "educ 0.89158",
        "educ 25.8895 1",
        "proportional odds 2003.4, multinomial 1968.6",
        "moderate 1.626215 -0.3657240",
    ],
    "9-a-study-for-publication": [
        "{0: 265, 1: 80,",
        "8: 34}",
        "raceBlack 0.104 0.216 2.086",
        "2 5 54.899",
        "mcfadden 0.073",
        "3.0014 0.08319",
        "Public 0.563 0.0687",
        "raceBlack 2.26 2.20 2.10",
    ],
    "10-discriminant-analysis": [
        "LD1 0.02344 546.12 8",
        "LD2 0.77797 36.53 3",
        "Chi-Sq (approx.) = 140.94, df = 20",
        "Sepal.Length 0.43 -0.01 -0.22 -0.31",
        "70 17.9 79.0 80.08",
        "70 0.0 0.731 0.269",
        "lda 0.02 qda 0.027",
        "the chosen formula 0.25 the whole search 0.5",
    ],
}
DEBRIS = re.compile(r"\.py\b|ipykernel|(?<!\S)/\w+/|[A-Z]:\\|it/s|\r|\x1b|<Axes|<matplotlib| at 0x")

each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def read(path):
    return nbformat.read(path, as_version=4)


def executed(path):
    """Run a notebook on this interpreter, away from the user's kernels and settings."""
    notebook = read(path)
    kernel = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    client = NotebookClient(
        notebook, kernel, timeout=300, record_timing=False, coalesce_streams=True
    )
    with TemporaryDirectory() as scratch:
        settings = {
            "IPYTHONDIR": scratch,
            "MPLBACKEND": "module://matplotlib_inline.backend_inline",
            "PYTHONPATH": str(ROOT),
            "TQDM_DISABLE": "1",
        }
        return client.execute(cwd=scratch, env=os.environ | settings, cleanup_kc=True)


def has_figure(cell):
    return any("image/png" in output.get("data", {}) for output in cell.get("outputs", []))


def check_outputs(notebook, name):
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert [output for output in outputs if output.output_type == "error"] == []
    text = "\n".join(output.get("text") or output.data["text/plain"] for output in outputs)
    assert DEBRIS.findall(text) == []
    text = " ".join(text.split())
    assert [numbers for numbers in KEY_NUMBERS[name] if numbers not in text] == []


@each_notebook
def test_fresh_outputs(path):
    fresh = executed(path)
    check_outputs(fresh, path.stem)
    assert list(map(has_figure, fresh.cells)) == list(map(has_figure, read(path).cells))


@each_notebook
def test_saved_outputs(path):
    notebook = read(path)
    nbformat.validate(notebook)
    check_outputs(notebook, path.stem)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert not any("execution" in cell.metadata for cell in code)


def test_maitys_24_figures_follow_their_captions():
    cells = [cell for path in NOTEBOOKS if "maity" in path.name for cell in read(path).cells]
    drawn = [
        int(number)
        for caption, cell in pairwise(cells)
        for number in re.findall(r"\*\*Figure (\d+)\.", caption.source)
        if has_figure(cell)
    ]
    assert drawn == list(range(1, 25))


def test_links_lead_to_every_notebook():
    def links(path):
        return set(re.findall(r"\]\(([^)]+\.ipynb)\)", path.read_text(encoding="utf-8")))

    names = {f"{name}.ipynb" for name in KEY_NUMBERS}
    assert links(FOLDER / "README.md") == {path.name for path in NOTEBOOKS} == names
    assert all(links(path) <= names for path in NOTEBOOKS)


def test_together_they_are_small():
    assert sum(path.stat().st_size for path in NOTEBOOKS) < 10_000_000


if __name__ == "__main__":
    for path in NOTEBOOKS:
        nbformat.write(executed(path), path)
        print(path.name)
