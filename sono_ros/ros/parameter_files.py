"""Make a parameter file that names a node apply to it in any namespace."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import yaml

from sono_ros.settings import read_yaml_nodes


def for_any_namespace(arguments: Sequence[str], node: str, scratch: Path) -> list[str]:
    """A command line in which each file keyed `node:` is a copy in `scratch`, keyed `/**/node:`.

    In a namespace, ROS would pass over that section without a word.
    """
    changed = list(arguments)
    for place, (option, name) in enumerate(pairwise(arguments), 1):
        if option == "--params-file" and Path(name).is_file():
            content = read_yaml_nodes(Path(name))
            sections = content.value if isinstance(content, yaml.MappingNode) else []
            own = [key for key, _ in sections if str(key.value).rsplit("/", 1)[-1] == node]
            if content and len(own) == 1 and own[0].value in (node, f"/{node}"):
                own[0].value = f"/**/{node}"
                changed[place] = str(path := scratch / f"{place}.yaml")
                path.write_text(yaml.serialize(content, allow_unicode=True), "utf-8")
    return changed
