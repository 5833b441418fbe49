"""The manual's commands work, its links lead somewhere, and its references are current."""

import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
import xarray as xr

from partwise.references import api

ROOT = Path(__file__).parents[1]


@pytest.mark.skipif(not find_spec("opm"), reason="needs OPM Flow")
@pytest.mark.long
def test_the_tutorial_runs_as_it_is_written(tmp_path):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["bash", "-ec", "".join(blocks)],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Area of review".lower() in (tmp_path / "results/report.html").read_text().lower()
    with xr.open_dataset(tmp_path / "results/studies/fit/result.nc") as fit:
        before, after = (
            abs(fit[f"observed_{own}_mean"] - fit.observed_value) for own in ("prior", "posterior")
        )
        assert after.mean() < before.mean()


@pytest.mark.parametrize(
    "page", [*ROOT.glob("*.md"), *ROOT.glob("[cdr]*/*.md")], ids=lambda own: own.name
)
def test_links_lead_to_a_file_and_a_heading(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", own).replace(" ", "-") for own in headings]


def test_the_api_reference_is_current():
    assert api.PAGE.read_text() == api.page()
