"""Each command in the manual is run here or by a named test, or is listed with what it needs."""

import csv
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from typer.main import get_command

from mrtrack_ros.cli import app as mrtrack
from rig_ros.cli import app as sono
from sono_ros.recordings.video import video_writer
from trachea_ros.cli import app as trachea

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "models/README.md", *sorted(ROOT.glob("docs/*.md"))]
APPS = {"mrtrack": mrtrack, "trachea": trachea, "sono": sono}

# A command's beginning, and the test that runs it on data of its own, and briefly.
RUN_BY = {
    "make demo": "test_the_demo_reports_what_arrived_and_writes_its_videos",
    "sono demo": "test_the_demo_reports_what_arrived_and_writes_its_videos",
    "mrtrack simulate --format rig": "test_projected_tips_are_true_and_leave_out_what_was_hidden",
    "mrtrack label": "test_projected_tips_are_true_and_leave_out_what_was_hidden",
    "mrtrack train": "test_the_card_says_what_was_learned_from",
    "mrtrack evaluate": "test_a_bag_scores_as_its_clip_does_and_thresholds_set_the_exit_code",
    "mrtrack track run1 --as-recorded": (
        "test_a_recorded_run_repeats_offline_with_its_clicks_and_skipped_frames"
    ),
    "mrtrack import": "test_the_engine_gives_the_reference_outputs",
    "mrtrack ablate": "test_ablate_compares_each_variant_with_the_baseline",
    "mrtrack bench": "test_the_needle_is_timed_beside_its_peer",
    "trachea label": "test_from_key_frames_to_a_scored_model",
    "trachea train": "test_from_key_frames_to_a_scored_model",
    "trachea evaluate": "test_simulate_segment_and_evaluate",
    "trachea compare": "test_compare_scores_each_method_in_each_domain",
    "trachea bench": "test_the_command_saves_its_figures_with_the_machine",
    "sono calibrate scale": "test_the_ruler_chooses_the_depth_or_withholds",
    "sono calibrate pivot": "test_the_published_calibrations_go_into_one_file",
    "sono calibrate delay": "test_the_published_calibrations_go_into_one_file",
    "sono calibrate probe": "test_one_bag_gives_the_image_and_the_arm",
    "sono calibrate hand-eye": "test_one_bag_gives_the_image_and_the_arm",
    "ros2 run sono_ros sono doctor": "test_tip_world_is_true_and_stops_while_the_marker_is_hidden",
    "sono play": "test_a_video_drives_the_node_with_present_stamps",
    "torchrun": "test_two_processes_fine_tune_under_torchrun",
    "python3 docs/follow_needle.py": "test_it_moves_only_while_fresh_results_come",
    "src/sono_ros/.venv/bin/python -m colcon": "test_both_nodes_and_both_commands_run",
    "pip install": "test_both_nodes_and_both_commands_run",
}
RUN_BY_CI = ("make setup", "make test", "make lint")


def commands(text):
    """The lines of `sh` blocks, and inline commands that have an argument."""
    blocks = re.findall(r"```sh\n(.*?)```", text, re.DOTALL)
    inline = re.findall(r"`((?:mrtrack|trachea|sono|ros2|make|hf|pip) [^`\n]+)`", text)
    lines = [line for block in blocks for line in block.splitlines()]
    lines += [line for line in inline if re.search(r" -|\.\w|=", line)]
    return [line for line in (re.sub(r"(^| +)#.*", "", line) for line in lines) if line]


def section(page, heading):
    return re.search(rf"(?s)# {heading}[^\n]*\n(.*?)(\n## |$)", (ROOT / page).read_text())[1]


def words(line):
    return shlex.split(line.removeprefix(".venv/bin/").removeprefix("ros2 run sono_ros "))


def block_commands(text):
    return commands("".join(re.findall(r"```sh\n.*?```", text, re.DOTALL)))


TUTORIAL = block_commands((ROOT / "docs/tutorial.md").read_text())
OFFLINE = [
    *block_commands(section("docs/recordings.md", "Track and segment")),
    *(line for line in block_commands(section("README.md", "Use")) if line.startswith(".venv")),
]


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_each_command_is_run_or_listed_with_what_it_needs():
    table = section("docs/limits.md", "What the tests cannot run")
    needs = [
        name for row in table.splitlines() for name in re.findall(r"`(.+?)`", row.split(" | ")[0])
    ]
    known = (*RUN_BY, *RUN_BY_CI, *needs)
    lines = {line for page in PAGES for line in commands(page.read_text())}
    assert not [x for x in lines - {*TUTORIAL, *OFFLINE} if not x.startswith(known)]
    tests = "".join(file.read_text() for file in ROOT.glob("test/**/test_*.py"))
    assert not [name for name in RUN_BY.values() if f"def {name}(" not in tests]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_each_option_exists_and_each_link_leads_somewhere(page):
    text = page.read_text()
    for name, *rest in map(words, commands(text)):
        if name in APPS:
            command = get_command(APPS[name])
            while hasattr(command, "commands"):
                command = command.commands[rest.pop(0)]
            declared = {option for p in command.params for option in (*p.opts, *p.secondary_opts)}
            assert {word for word in rest if word.startswith("--")} <= declared, (name, rest)
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.mark.usefixtures("engine", "trachea_engine")
def test_the_tutorial_ends_in_true_millimetres(command, tmp_path):
    said = "".join(command(*words(line), cwd=tmp_path) for line in TUTORIAL)
    assert "0.20000 mm/px" in said
    assert "no needle yet" not in said
    errors_mm = [
        np.hypot(*(1000 * float(row[f"{a}_m"]) - 0.2 * float(true[f"{a}_px"]) for a in "xy"))
        for row, true in zip(
            *map(rows, (tmp_path / "tips.csv", tmp_path / "practice/tips.csv")), strict=True
        )
        if row["state"] == "tracking"
    ]
    assert len(errors_mm) > 150
    assert max(errors_mm) < 3
    assert any(row["order"].startswith("TC CC T1") for row in rows(tmp_path / "rings/frames.csv"))
    assert {row["site"] for row in rows(tmp_path / "rings/sites.csv")} == {"T2-T3"}


@pytest.mark.usefixtures("engine", "trachea_engine")
def test_the_offline_examples_run_as_written(command, clip, tmp_path):
    for name in ("scan.mp4", "monday/run1.mp4", "monday/run2.mp4"):
        with video_writer(tmp_path / name, 30) as append:
            for image in clip.images[:20]:
                append(image)
    for line in OFFLINE:
        # A lower rate and fewer rows make the same clips quicker.
        small = ["--fps", "8", "--height", "200"] if " simulate " in line else []
        assert "Wrote" in command(*words(line), *small, cwd=tmp_path)
    assert (tmp_path / "tips/run1.overlay.mp4").exists()
