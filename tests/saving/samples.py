"""Write the sample files, which every later release must open: `python -m tests.saving.samples`.

They go in a folder for the present format version. Those of a released version are never written
again. With a folder as its argument, this writes there; with `--check` too, it checks that folder.
"""

import json
import sys
import warnings
from pathlib import Path

import numpy as np

import classipy as cp
from classipy.saving.archive import VERSION
from tests.saving.cases import cases

SAMPLES = Path(__file__).parent / "samples"
N_PREDICTED = 4


def results(fit, data):
    predicted = fit.predict(data[:N_PREDICTED], type="response")
    printed = {"printout": str(fit), "summary": str(fit.summary())}
    lines = {name: text.splitlines() for name, text in printed.items()}
    return lines | {"response": predicted.to_numpy().ravel().tolist()}


def write(folder):
    folder.mkdir(parents=True, exist_ok=True)
    expected = {}
    for name, (fitter, data) in cases().items():
        fit = fitter(data)
        fit.save(folder / f"{name.replace(' ', '-')}.classipy", include_rows=True)
        expected[name] = results(fit, data)
    (folder / "expected.json").write_text(json.dumps(expected, indent=0) + "\n")


def check(folder):
    """Another machine's arithmetic may change the last digits of a prediction."""
    known = cases()
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        found = results(cp.load(folder / f"{name.replace(' ', '-')}.classipy"), known[name][1])
        np.testing.assert_allclose(
            found.pop("response"), expected.pop("response"), 1e-9, 1e-14, err_msg=name
        )
        assert found == expected, name


if __name__ == "__main__":
    warnings.simplefilter("ignore", cp.ClassipyWarning)
    work = check if "--check" in sys.argv else write
    work(Path(sys.argv[1]) if sys.argv[1:] else SAMPLES / f"v{VERSION}")
