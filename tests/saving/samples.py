"""Write the sample files, which every later release must open: `python -m tests.saving.samples`.

They go in a folder for the present format version. Those of a released version are never written
again: when a printout changes on purpose, `FOLDER --expect` renews only what is expected of them.
`FOLDER` alone writes samples there, and `FOLDER --check` checks them.
"""

import json
import sys
import warnings
from pathlib import Path

import numpy as np

import classipy as cp
from classipy.saving.archive import VERSION
from tests.saving.cases import cases, rows

SAMPLES = Path(__file__).parent / "samples"
CASES = cases()
CASES["weights by row"] = (lambda data: cp.lm("amount ~ x", data, weights=data["w"]), rows())
CASES["short table"] = (lambda data: cp.glm("s ~ x", data, "poisson"), rows()[:6])
N_PREDICTED = 4


def results(fit, data):
    predicted = fit.predict(data[:N_PREDICTED], type="response")
    printed = {"printout": str(fit), "summary": str(fit.summary())}
    lines = {name: text.splitlines() for name, text in printed.items()}
    return lines | {"response": predicted.to_numpy().ravel().tolist()}


def file_of(folder, name):
    return folder / f"{name.replace(' ', '-')}.classipy"


def expected_in(folder):
    return json.loads((folder / "expected.json").read_text())


def _record(folder, expected):
    (folder / "expected.json").write_text(json.dumps(expected, indent=0) + "\n")


def write(folder):
    folder.mkdir(parents=True, exist_ok=True)
    expected = {}
    for name, (fitter, data) in CASES.items():
        fit = fitter(data)
        fit.save(file_of(folder, name), include_rows=True)
        expected[name] = results(fit, data)
    _record(folder, expected)


def _loaded_results(folder, name):
    return results(cp.load(file_of(folder, name)), CASES[name][1])


def renew_printouts(folder):
    old = expected_in(folder)
    _record(folder, {k: _loaded_results(folder, k) | {"response": old[k]["response"]} for k in old})


def check(folder):
    """Another machine's arithmetic may change the last digits of a prediction."""
    for name, expected in expected_in(folder).items():
        found = _loaded_results(folder, name)
        responses = found.pop("response"), expected.pop("response")
        np.testing.assert_allclose(*responses, 1e-9, 1e-14, err_msg=name)
        assert found == expected, name


if __name__ == "__main__":
    warnings.simplefilter("ignore", cp.ClassipyWarning)
    work = {"--check": check, "--expect": renew_printouts}.get(sys.argv[-1], write)
    work(Path(sys.argv[1]) if sys.argv[1:] else SAMPLES / f"v{VERSION}")
