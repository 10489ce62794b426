"""The command line: the only layer that prints, and that picks the exit status."""

import signal
import sys
from collections.abc import Callable
from importlib import import_module

import click

from thesis_cite._version import __version__
from thesis_cite.core.diagnostics import (
    InputError,
    Report,
    ThesisCiteError,
    ToolError,
    did_you_mean,
)
from thesis_cite.ui.cli.terminal import FAILED, USAGE, show_error, show_report

_INTERRUPTED = 130

#: Each command with the module and the name that it has there, in the order of `--help`.
COMMANDS = {
    "init": "building:init",
    "build": "building:build",
    "check": "building:check",
    "assemble": "editing:assemble_command",
    "repair": "editing:repair_command",
    "add": "sources:add",
    "import": "sources:import_command",
    "extract": "sources:extract_command",
    "adopt": "sources:adopt_command",
    "list": "sources:list_sources",
    "show": "sources:show",
    "merge": "sources:merge",
    "remove": "sources:remove",
    "lock": "sources:lock",
    "verify": "verifying:verify_command",
    "outline": "drafting:outline",
    "research": "drafting:research_command",
    "draft": "drafting:draft",
    "edit": "drafting:edit",
    "polish": "drafting:polish",
    "generate": "drafting:generate",
    "declare": "drafting:declare",
    "serve": "building:serve_command",
    "history": "editing:history",
    "rollback": "editing:rollback",
}


class _Commands(click.Group):
    """Imports a command only when it is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            ctx.fail(f"No such command: {cmd_name}. {did_you_mean(cmd_name, COMMANDS)}".strip())
        module, _, name = COMMANDS[cmd_name].partition(":")
        command: click.Command = getattr(import_module(f"{__package__}.{module}"), name)
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="thesis-cite")
def cli() -> None:
    """Build long documents whose citations and footnotes cannot break unnoticed.

    With pandoc: pandoc text.md --filter thesis-cite --bibliography references.yaml
    """


def run(action: Callable[[], int | None]) -> int:
    """Run an action and return its exit status. No foreseeable failure ends in a traceback."""
    # A CI job is cancelled with SIGTERM; unwinding ends our children and removes our scratch files.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        return action() or 0
    except click.ClickException as error:
        error.show()
    except InputError as error:
        show_report(Report(error.diagnostics))
        return FAILED
    except ThesisCiteError as error:
        show_error(error)
    except (click.Abort, KeyboardInterrupt):
        return _INTERRUPTED
    except OSError as error:
        show_error(ToolError(str(error), "Check the file's name and rights, and the free space."))
    return USAGE
