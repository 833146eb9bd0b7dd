"""The paper's rule, which sees one frame and nothing else. It is kept for comparison."""

from collections.abc import Sequence

from trachea_ros.labels import CC, TC
from trachea_ros.numbering.sequence import Numbering, Part


def number_as_the_paper(parts: Sequence[Part]) -> Numbering:
    """The TC's half of the picture is cranial. Without a TC, the leftmost cartilage is T1.

    `parts` run from left to right, in shares of the picture's width.
    """
    anchors = [place for place, part in enumerate(parts) if part.tc_share > 0.5]
    rings = [place for place in range(len(parts)) if place not in anchors]
    if not anchors:
        return Numbering({place: label for label, place in enumerate(rings, CC + 1)})
    anchor = max(anchors, key=lambda place: parts[place].end - parts[place].start)
    left = parts[anchor].start + parts[anchor].end < 1
    order = [anchor, *(rings if left else reversed(rings))]
    return Numbering({place: label for label, place in enumerate(order, TC)}, cranial_left=left)
