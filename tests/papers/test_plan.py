"""What the papers' two configs ask for, without running them."""

import pytest
from ruamel.yaml import YAML

from partwise import PartwiseError
from partwise.config.reading import parse_config, read_config
from partwise.config.validation import merged
from partwise.workflow import fingerprint
from partwise.workflow.layout import HOME, PAPERS
from partwise.workflow.plan import Plan

QUICK, FULL = HOME / "config/papers-quick.yaml", HOME / "config/papers.yaml"


@pytest.mark.parametrize("config", [QUICK, FULL])
def test_every_figure_and_table_is_a_target(config):
    files = {file for job in Plan(read_config([config])).jobs.values() for file in job.files}
    figures = [f"kl-dnn/figure{n:02d}" for n in range(2, 11)]
    figures += [f"deeponet/figure{n:02d}" for n in range(4, 15)]
    wanted = [f"{figure}.{form}" for figure in figures for form in ("png", "pdf", "csv")]
    wanted += ["index.html", "claims.csv", *(f"kl-dnn/table{n}.csv" for n in (1, 2, 3))]
    assert {f"{PAPERS}/{name}" for name in wanted} <= files


@pytest.mark.parametrize(
    ("figure", "trainings"),
    [
        ("kl-dnn/figure02", 0),
        ("kl-dnn/figure04", 2),
        ("deeponet/figure04", 20),
        ("deeponet/figure05", 4),
        ("deeponet/figure06", 4),
        ("deeponet/figure14", 3),
    ],
)
def test_a_figure_needs_only_the_models_that_it_shows(figure, trainings):
    jobs = Plan(read_config([FULL])).lineage(f"{PAPERS}/{figure}.png")
    assert sum(job.rule == "train" for job in jobs) == trainings


def test_restyling_draws_again_and_trains_and_times_nothing(monkeypatch):
    def keys():
        fingerprint.code_fingerprint.cache_clear()
        return {(job.rule, job.key) for job in Plan(read_config([QUICK])).jobs.values()}

    before, read = keys(), fingerprint._read
    styles = ("printing.py", "style.py")
    with monkeypatch.context() as patch:
        patch.setattr(
            fingerprint, "_read", lambda f: (b"", *read(f)[1:]) if f.name in styles else read(f)
        )
        changed = {rule for rule, _ in keys() - before}
    assert keys() == before
    assert changed == {"paper_figure", "paper_table", "paper_page", "report"}


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (
            {"papers": {"kl_dnn": {"model": "co3"}}},
            r"kl_dnn.model names no single model.\nDid you mean co2",
        ),
        ({"papers": {"kl_dnn": {"ranks": "co2"}}}, "kl_dnn.ranks names no model with a sweep"),
        ({"papers": {"kl_dnn": {"deeponet": "co2"}}}, "kl_dnn.deeponet needs kind: deeponet"),
        ({"datasets": {"co2": {"test": 0}}}, "needs the generated problem co2"),
        ({"papers": {"deeponet": {"heat": "spacing"}}}, "heat needs the generated problem heat"),
        ({"models": {"heat": {"sweep": {"points": [16]}}}}, "two or more values of each"),
    ],
)
def test_a_model_that_cannot_play_its_part_is_refused(edit, message):
    with pytest.raises(PartwiseError, match=message):
        parse_config(merged(YAML(typ="safe").load(QUICK), edit), "papers.yaml")
