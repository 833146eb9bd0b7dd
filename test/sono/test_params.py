import pytest

from mrtrack_ros.params import Params
from sono_ros.errors import SonoError
from sono_ros.ros.launch_arguments import PARAMETER_ARGUMENTS, parameter_overrides
from sono_ros.system.files import share_path
from trachea_ros.params import Params as TracheaParams

NODES = [("mrtrack", Params), ("trachea", TracheaParams)]


@pytest.mark.parametrize(("node", "settings"), NODES)
def test_the_config_and_the_manual_agree_with_the_declarations(node, settings):
    config = share_path("config", f"{node}.yaml")
    assert settings.load(config) == settings()
    manual = share_path("docs", "interfaces.md").read_text()
    for name, field in settings.model_fields.items():
        assert f" {name}: " in config.read_text()
        default = "" if field.default in ((), None) else field.default
        assert f"| `{name}` | {default} | {field.description} |".lower() in manual.lower()
    assert PARAMETER_ARGUMENTS.keys() - settings.model_fields.keys() == {"use_sim_time"}


@pytest.mark.parametrize("header", ["mrtrack:", "/**:", "/lab/mrtrack:", "lab:\n mrtrack:"])
def test_options_win_over_the_file(tmp_path, header):
    values = "{calibration: a.yaml, threads: 2, use_sim_time: true}"
    (tmp_path / "p.yaml").write_text(f"{header}\n  ros__parameters: {values}\nother: {{a: 1}}")
    params = Params.load(tmp_path / "p.yaml", mm_per_px=0.2, model=None)
    assert params == Params(mm_per_px=0.2, threads=2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("threads: 2", "no `mrtrack:`"),
        ("mrtrack: {ros__parameters: {thread: 2}}", "did you mean threads"),
        ("mrtrack: {ros__parameters: {roi: [1, 2]}}", "x, y, width, height"),
        ("mrtrack: {ros__parameters: {mm_per_px: .nan}}", "mm_per_px"),
        ("mrtrack: {ros__parameters: {mm_per_px: 0.1, calibration: a}}", "keep one"),
    ],
)
def test_a_bad_parameter_file_is_named(tmp_path, text, message):
    (tmp_path / "p.yaml").write_text(text)
    with pytest.raises(SonoError, match=message):
        Params.load(tmp_path / "p.yaml")


def test_launch_arguments_become_typed_parameters():
    assert parameter_overrides({"roi": "", "model": ""}) == {}
    given = {"mm_per_px": "0.2", "calibration": "", "initial_tip": "1,2.5", "model": "/m, 2"}
    overrides = parameter_overrides(given)
    assert overrides == given | {"mm_per_px": 0.2, "initial_tip": [1, 2.5], "model": "/m, 2"}
    assert isinstance(overrides["initial_tip"][0], float)
