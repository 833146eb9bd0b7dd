"""What a benchmark needs to know of each perception node."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class BenchNode:
    name: str
    offline_command: str
    result_topic: str
    """Its arrival ends a frame's latency."""
    simulate_options: tuple[str, ...] = ()
    params: dict[str, Any] = field(default_factory=dict)
    """For every row but those of `variants`."""
    variants: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Other parameters that get rows of their own, by name."""
    has_plain_peer: bool = False
    """`plain_node.py` runs the same tracker."""


NEEDLE = BenchNode("mrtrack", "track", "tip", ("--protocol", "manual"), has_plain_peer=True)
TRACHEA = BenchNode(
    "trachea", "segment", "mask", (), {"segmenter": "unet"}, {"SAM2": {"segmenter": "sam2"}}
)
