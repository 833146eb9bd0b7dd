"""Settings are declared once, as pydantic models, and are read from YAML here."""

import difflib
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from sono_ros.errors import SonoError

S = TypeVar("S", bound="Settings")
_LARGEST_BYTES, _DEEPEST, _MOST_VALUES = 2_000_000, 64, 100_000


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def parse(cls: type[S], values: Mapping[str, Any], source: object) -> S:
        """Validate `values`. An error names their `source` and every bad one."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problems = "; ".join(cls._explain(problem) for problem in error.errors())
            raise SonoError(f"{source}: {problems}") from None

    @classmethod
    def _explain(cls, problem: Mapping[str, Any]) -> str:
        name = ".".join(map(str, problem["loc"]))
        if problem["type"] == "extra_forbidden":
            close = difflib.get_close_matches(name, cls.model_fields, n=1)
            return f"{name} is not a setting" + (f" (did you mean {close[0]}?)" if close else "")
        if problem["type"] == "missing":
            return f"{name} is missing"
        message = problem["msg"].removeprefix("Value error, ")
        return f"{name} is {problem['input']!r:.200}: {message}" if name else message


class _StrictLoader(yaml.SafeLoader):
    """PyYAML lets the last of two equal keys win. Here, that would hide a typed value."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(
                    None, None, f"{key.value} is given twice", key.start_mark
                )
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


# No setting is a date, and a clip may be named like one.
_StrictLoader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


def read_yaml(path: Path) -> dict[str, Any]:
    """The `name: value` lines of a file. Raises SonoError if it is broken or too large."""
    content = _parse(path, yaml.load)
    if not isinstance(content, dict):
        raise SonoError(f"{path} should hold `name: value` lines.")
    return content


def read_yaml_nodes(path: Path) -> yaml.Node | None:
    """As `read_yaml`, for a file that another program reads: its values stay text."""
    nodes: yaml.Node | None = _parse(path, yaml.compose)
    return nodes


def _parse(path: Path, parser: Callable[[bytes, type[_StrictLoader]], Any]) -> Any:
    try:
        with path.open("rb") as stream:
            data = stream.read(_LARGEST_BYTES + 1)
        if len(data) > _LARGEST_BYTES:
            raise SonoError(f"{path} is larger than {_LARGEST_BYTES // 10**6} MB.")
        _check_extent(data, path)
        return parser(data, _StrictLoader)
    except OSError as error:
        raise SonoError(f"Cannot read {path}: {error.strerror}.") from error
    except (yaml.YAMLError, ValueError) as error:
        raise SonoError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error


def _check_extent(data: bytes, path: Path) -> None:
    """Count the values as they would be with every alias written out, before any is built."""
    sizes: dict[str | None, float] = {}
    unclosed: list[tuple[str | None, float]] = []
    count = 0.0
    for event in yaml.parse(data, _StrictLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            sizes[event.anchor] = math.inf
            unclosed.append((event.anchor, count))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, count_before = unclosed.pop()
            sizes[anchor] = count - count_before
        count += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if len(unclosed) > _DEEPEST:
            raise SonoError(f"{path} is nested more than {_DEEPEST} deep.")
        if count > _MOST_VALUES:
            raise SonoError(
                f"{path} refers to itself, or has over {_MOST_VALUES} values with its aliases."
            )
