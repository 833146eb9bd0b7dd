"""Build and run a command-line tool whose subcommands each take one dataclass of options."""

import inspect
import os
import sys
from collections.abc import Callable
from typing import Any, TypeVar, get_type_hints

import typer

from sono_ros.errors import SonoError

Options = TypeVar("Options")


def application(help: str) -> typer.Typer:
    return typer.Typer(
        help=help, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )


def command(app: typer.Typer) -> Callable[[Callable[[Options], None]], None]:
    """Register a function as a subcommand. The fields of its `options` are the command's own."""

    def register(function: Callable[[Options], None]) -> None:
        kind = get_type_hints(function)["options"]
        declared = inspect.signature(kind).parameters
        # The help lists a command's own options before those that it inherits.
        names = dict.fromkeys(
            name for base in kind.__mro__ for name in inspect.get_annotations(base)
        )
        parameters = [declared[name] for name in names]

        def call(**values: Any) -> None:
            function(kind(**values))

        call.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        call.__annotations__ = {each.name: each.annotation for each in parameters}
        app.command(function.__name__, help=function.__doc__)(call)

    return register


def run(app: typer.Typer) -> None:
    """An expected failure ends in one line and exit code 1."""
    # Threads that spin while they wait make torch many times slower on a busy machine.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    try:
        app()
    except (SonoError, OSError) as error:
        sys.exit(f"Error: {error}")
