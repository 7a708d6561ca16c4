"""Print pip constraints that hold every dependency to the lowest version in pyproject.toml."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"]
for requirement in project["dependencies"] + extras["dask"] + extras["sklearn"]:
    bound = re.match(r"([\w.-]+).*?>=\s*([\w.]+)", requirement)
    if bound is None:
        raise SystemExit(f"{requirement!r} declares no lowest version.")
    print(f"{bound[1]}=={bound[2]}")
