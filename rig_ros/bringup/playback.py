"""The processes of a replay and of the demo. Both stay in a namespace of their own."""

import tempfile
from pathlib import Path
from typing import Any

from mrtrack_ros.simulation import export as needle
from mrtrack_ros.simulation.scene import Scene
from rig_ros.bringup.plan import Plan
from rig_ros.bringup.rig_file import NODES, Rig
from sono_ros.errors import SonoError
from sono_ros.params import PerceptionParams
from sono_ros.recordings.bag import COMPRESSED_IMAGE, STRING, Bag
from sono_ros.recordings.journal import Journal
from sono_ros.simulation.stills import split_rng
from trachea_ros.simulation import export as trachea
from trachea_ros.simulation.sweep import Sweep


def _apart(namespace: str) -> Plan:
    if not namespace.strip("/"):
        raise SonoError("This needs a namespace of its own, so that no live controller hears it.")
    return Plan(namespace)


def replay(path: Path, rig: Rig | None, namespace: str, view: bool, player: dict[str, str]) -> Plan:
    """The nodes are the `rig`'s, or else as recorded. `player` has options for `sono play`."""
    plan, bag = _apart(namespace), Bag(path)
    nodes: dict[Any, PerceptionParams] = (
        {node: rig.node_params(node) for node in rig.nodes} if rig else {}
    )
    for node, settings in NODES.items():
        if bag.find_topic(f"{node}/setup", STRING):
            journal = Journal.read(bag, settings)
            recorded = {
                "--topic": journal.topics["image"],
                "--pose-topic": journal.topics["probe_pose"],
            }
            player = {key: name for key, name in recorded.items() if bag.has(name)} | player
            if not rig:
                nodes[node] = journal.params.model_copy(update=_recorded_calibration(journal))
    if not nodes:
        raise SonoError(f"{path} does not say how its nodes were set up. Give rig:=FILE.")
    topic = bag.recording(player.get("--topic")).topic or ""
    compressed = bag.topics[topic][0] == COMPRESSED_IMAGE
    # The clock is remapped too: another node on simulated time must not follow ours.
    clock, image = {"/clock": plan.topic("clock")}, "image/compressed" if compressed else "image"
    for node, params in nodes.items():
        params = params.model_copy(
            update={"image_transport": "compressed" if compressed else "raw", "autostart": True}
        )
        plan.add_ours(node, params, clock, use_sim_time=True)
        if view:
            plan.add_viewer(node)
    options = [text for pair in (player | {"--topic": topic}).items() for text in pair if text]
    options += ["--clock", "--subscribers", str(len(nodes))]
    _add_player(plan, path, options, remappings=[*clock.items(), (topic, plan.topic(image))])
    return plan


def _add_player(plan: Plan, path: Path, options: list[str], **extra: Any) -> None:
    """It waits while the nodes load their models, and the launch ends when it does."""
    arguments = ["play", str(path), *options, "--wait", "300"]
    plan.add("sono_ros", "sono", arguments=arguments, last=True, **extra)


def _recorded_calibration(journal: Journal[Any]) -> dict[str, str]:
    """The file that the run named may have changed since, so the bag's copy is used."""
    if not journal.params.calibration:
        return {}
    path = Path(tempfile.mkdtemp(prefix="sono_replay_")) / "calibration.yaml"
    journal.calibration.file.write(path)
    return {"calibration": str(path)}


def demo(namespace: str, view: bool) -> Plan:
    """Each node on a simulated clip that plays in a loop."""
    plan = _apart(namespace)
    scene = Scene(split_rng("test", 0), "ipm", 400, depth_mm=100)
    sweep = Sweep(split_rng("test", 0), "controlled", 400)
    folder = Path(tempfile.mkdtemp(prefix="sono_demo_"))
    needle.export_clip(scene, folder / "mrtrack", 30, "mp4")
    trachea.export_clip(sweep, folder / "trachea", 30, "mp4")
    for node, own in (("mrtrack", {"initial_tip": scene.truth(0).tip.tolist()}), ("trachea", {})):
        params = NODES[node].parse(
            {"calibration": str(folder / node / "calibration.yaml")} | own, node
        )
        plan.add_ours(node, params, {"image": f"{node}_image"})
        options = ["--topic", f"{node}_image", "--loop"]
        _add_player(plan, folder / node, options, name=f"{node}_scanner")
        if view:
            plan.add_viewer(node)
    return plan
