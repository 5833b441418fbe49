import base64
import io
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pytest
from ensembles import LINEAR, ensemble
from PIL import Image

import partwise
from partwise import fitting
from partwise.evaluation.evaluate import evaluate
from partwise.report.page import render


@pytest.fixture
def evaluated(monkeypatch):
    def evaluated(data, outputs, **settings):
        found = []
        monkeypatch.setattr(fitting, "evaluate", lambda *a: found.append(evaluate(*a)) or found[0])
        partwise.fit(data, ["k", "rate"], outputs, training=LINEAR, **{"test": 4} | settings)
        return found[0]

    return evaluated


def test_every_shape_of_output_is_drawn(evaluated):
    data = ensemble(runs=50)
    data["cube"] = data.u.rename(time="z")
    data["line"], data["curve"], data["total"] = (
        data.u[:, 0, 0].drop_vars(["time", "y"]),
        data.u.mean(["x", "y"]),
        data.u.sum(["time", "x", "y"]),
    )
    data["flat"] = 0 * data.u
    page = render({"m": evaluated(data, ["u", "cube", "line", "curve", "total", "flat"], test=25)})
    images = re.findall(r'src="data:image/png;base64,([^"]+)"', page)
    assert len(images) == page.count("src=")
    assert (
        len(images) - page.count("<h3>Losses") == 6 * 4 - 2
    )  # a scalar has no section, and a constant no coverage
    for image in images:
        assert np.asarray(Image.open(io.BytesIO(base64.b64decode(image)))).std() > 5


def test_sections_hold_the_runs_own_values_through_its_most_unusual_cell(evaluated):
    data = ensemble()
    data["u"][-1, 3, 2, 5] += 50
    data["u"] = data.u.expand_dims(z=3, axis=2).copy()
    cuts = evaluated(data, "u", test=[123]).outputs["u"].groups[0].sections
    assert [(cut.dims, cut.at) for cut in cuts] == [
        (("y", "x"), {"time": 3, "z": 0}),
        (("z", "x"), {"time": 3, "y": 2}),
        (("z", "y"), {"time": 3, "x": 5}),
    ]
    np.testing.assert_array_equal(cuts[1].reference, data.u[-1, 3, :, 2])


def test_names_stay_text(evaluated):
    name = '<b x="1">$\\nope$ & ü'
    data = ensemble().rename(u=name).assign(kind=("run", ["<i>", "'"] * 12))
    data[name].attrs["units"] = "<script>"
    tags, texts, parser = set(), [], HTMLParser()
    parser.handle_starttag = lambda tag, attrs: tags.add(tag)
    parser.handle_data = texts.append
    parser.feed(render({"m": evaluated(data, [name], group_by="kind")}))
    assert not tags & {"script", "i"}
    assert {name, "<script>", f"{name} (kind = <i>)"} <= set(texts)


def test_a_sweep_is_ranked_and_only_the_best_of_many_is_pictured(evaluated):
    data = ensemble()
    ranked = {m: evaluated(data, "u", output_basis={"u": {"modes": m}}) for m in (1, 2, 6)}
    models = {f"s+{n}": ranked[modes] for n, modes in enumerate([1, 6, 2, 1, 1, 1, 1])}
    swept = {name: {"<k>": n, "joint": [["k"], ["rate"]]} for n, name in enumerate(models)}
    page = render(models, {"s": swept})
    table = page.partition("<h2>Sweep s: u</h2>")[2].partition("</table>")[0]
    assert re.findall(r">(s\+\d)<", table)[:3] == ["s+1", "s+2", "s+0"]
    assert "<th>&lt;k&gt;</th>" in table
    assert "<td>[[k], [rate]]</td>" in table
    assert re.findall(r'<h2 id="[\w-]+">(.*?): u', page) == ["s+1"]
    assert set(re.findall(r'href="#(.*?)"', page)) == set(re.findall(r' id="(.*?)"', page))


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_browser_shows_the_page_without_errors_or_requests(evaluated, tmp_path):
    name = "<img src=x onerror=alert(1)> & 'q\""
    data = ensemble().rename(u=name)
    study = partwise.monte_carlo(partwise.fit(data, "rate", name, training=LINEAR), draws=8)
    page = render({name: evaluated(data, [name])}, studies={name: study})
    # The page's own requests would be logged as violations, and the script counts what is shown.
    probe = """<meta http-equiv="Content-Security-Policy"
        content="default-src data:; style-src 'unsafe-inline'; script-src 'nonce-a'">
        <script nonce="a">onload = () => console.log("shown", [...document.images].filter(
        image => image.naturalWidth).length, document.querySelector("td").innerText)</script>"""
    (tmp_path / "report.html").write_text(page.replace("<head>", "<head>" + probe), "utf-8")
    options = "--headless --disable-gpu --disable-background-networking --dump-dom"
    options += " --no-sandbox" * (os.geteuid() == 0)  # it will not start as root otherwise
    done = subprocess.run(
        [
            "chromium",
            *options.split(),
            "--enable-logging=stderr",
            "--user-data-dir=profile",
            "report.html",
        ],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=120,
    )
    (message,) = (line for line in done.stderr.splitlines() if ":CONSOLE" in line)
    assert f"shown {page.count('data:image/png')} {name}" in message
