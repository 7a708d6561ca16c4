"""The format is for ever: the committed files open, and the docs and the code use their names."""

import json
import re

import pytest

import classipy as cp
from classipy.saving.archive import VERSION
from classipy.saving.fits import MODELS
from classipy.saving.walker import KINDS
from tests.saving.cases import members_of
from tests.saving.samples import SAMPLES, check

LATEST = sorted((SAMPLES / f"v{VERSION}").glob("*.classipy"))


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_the_samples_print_and_predict_as_when_they_were_saved(version):
    check(SAMPLES / f"v{version}")


def test_the_samples_hold_every_model_and_kind():
    texts = [members_of(path)["model.json"].decode() for path in LATEST]
    assert {json.loads(text)["model"] for text in texts} == set(MODELS)
    assert set(re.findall(r'"kind":"(\w+)"', "".join(texts))) == {*KINDS, "array"}


def test_a_sample_saved_again_has_the_same_document(tmp_path):
    for path in LATEST:
        cp.load(path).save(tmp_path / "again", include_rows=True)
        assert members_of(tmp_path / "again")["model.json"] == members_of(path)["model.json"], path


def test_the_docs_name_every_kind_field_and_aggregate():
    page = (SAMPLES.parents[2] / "docs" / "saving.md").read_text(encoding="utf-8")
    for name, kind in KINDS.items():
        assert f"| `{name}` | {', '.join(f'`{field}`' for field in kind.fields)} |" in page
    for saved in MODELS.values():
        assert all(f"`{name}`" in page for name in saved.aggregates.split())
