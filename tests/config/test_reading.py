import pytest

from partwise import PartwiseError
from partwise.config.reading import read_config
from partwise.references import config as reference
from partwise.workflow.layout import HOME

DATA = """\
datasets:
  d:
    files: a.nc
    group_by: g
    inputs:
      k:
    outputs: [u]
"""


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "c.yaml").write_bytes(text.encode(encoding))
        return read_config([tmp_path / "c.yaml"])

    return read


def test_a_description_of_the_data_is_enough(read):
    config = read(DATA)
    assert list(config.models) == ["d"]
    assert config.models["d"].output_basis["u"].kle == "nested"


def test_a_file_from_windows_reads_the_same(read):
    assert read(DATA.replace("\n", "\r\n"), "utf-8-sig") == read(DATA)


def test_numbers_slices_and_names_mean_what_they_look_like(read):
    config = read(DATA.replace("k:", "no: {select: {x: 1:10}, floor: 1e-3}") + "    test: [2, a]\n")
    assert config.datasets["d"].inputs["no"].select == {"x": "1:10"}
    assert config.datasets["d"].inputs["no"].floor == 0.001
    assert config.datasets["d"].test == ("2", "a")


def test_a_group_overrides_the_model_which_overrides_the_preset(read):
    text = """\
models:
  m: {preset: paper, training: {epochs: 5, width: 9}, groups: {0: {training: {width: 7}}}}
"""
    model = read(DATA + text).models["m"]
    for label, width in (("0", 7), ("1", 9)):
        training = model.of_group(label).training
        assert (training.width, training.epochs, training.batch_size) == (width, 5, 4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no keys"),
        ("seed: 1", "datasets must be given"),
        ("datasets: {d: {inputs: [k]}}", "needs either files or generate"),
        ("datasets: {d: {files: a.nc, inputs: [k]}}", "datasets.d.outputs is empty"),
        ("datasets: {../d: {files: a.nc}}", "cannot name a folder"),
        (
            "datasets: {d: {generate: {problem: wave}}}",
            "problem is 'wave', which is not a known problem",
        ),
        ("datasets:\n\td: 1", "line 2"),
        (DATA + "    files: b.nc", "line 8: found duplicate key"),
        (DATA + "    tset: 3", r"datasets.d.tset is not a known key.\nDid you mean test\?"),
        (DATA + "    test: 1.5", "test must be a share below 1"),
        (DATA + "    test: true", "test cannot be true or false"),
        (DATA.replace("[u]", "[k]"), "k is both an input and an output"),
        (DATA.replace("[u]", "{u: {bounds: [1, 0]}}"), "the lower one first"),
        (DATA + "models: {m: {dataset: e}}", "models.m.dataset names no data set"),
        (DATA + "models: {m: {input_basis: 3}}", "input_basis is 3, but should be a mapping"),
        (
            DATA + "models: {m: {input_basis: {modes: 0}}}",
            "modes is 0, but should be greater than or equal to 1",
        ),
        (DATA + "models: {m: {input_basis: {joint: [[k, p]]}}}", "p is not an input"),
        (DATA + "models: {m: {output_basis: {v: {}}}}", "output_basis.v is not an output"),
        (DATA + "models: {m: {output_basis: {modes: 3}}}", "output_basis goes by output"),
        (
            DATA + "models: {m: {output_basis: {u: {kle: full, time_modes: 2}}}}",
            "has no time_modes",
        ),
        (DATA + "models: {m: {groups: {0: {training: {epoch: 1}}}}}", r"Did you mean epochs\?"),
    ],
)
def test_a_bad_config_gets_a_short_message_with_its_file_and_key(read, text, message):
    with pytest.raises(PartwiseError, match=message) as error:
        read(text)
    assert "c.yaml" in str(error.value)
    assert len(str(error.value).splitlines()) <= 2


def test_the_reference_is_that_of_the_schema():
    text = reference.README.read_text()
    assert text == reference.refreshed(text)


def test_every_example_is_valid(read):
    examples = [file.read_text() for file in (HOME / "config").glob("*.yaml")]
    for page in (HOME / "README.md", reference.README, *(HOME / "docs").glob("*.md")):
        examples += [block.partition("```")[0] for block in page.read_text().split("```yaml")[1:]]
    assert len(examples) >= 3
    data = "datasets: {d: {files: a.nc, inputs: [permx, permz, poro], outputs: [PRESSURE, SGAS]}}"
    for example in examples:
        assert read(example if "datasets:" in example else f"{data}\n{example}").models
