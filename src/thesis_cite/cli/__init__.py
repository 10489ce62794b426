"""The command line: the only layer that prints, and that picks the exit status."""

import signal
import sys
from collections.abc import Callable
from importlib import import_module

import click

from thesis_cite._version import __version__
from thesis_cite.cli.output import FAILED, USAGE, show_error, show_report
from thesis_cite.diagnostics import InputError, Report, ThesisCiteError, ToolError
from thesis_cite.diagnostics.hints import did_you_mean

_INTERRUPTED = 130

#: Each command with the module and the name that it has there, in the order of `--help`.
COMMANDS = {
    "init": "init:command",
    "build": "build:command",
    "check": "check:command",
    "assemble": "assemble:command",
    "repair": "repair:command",
    "add": "add:command",
    "import": "imports:command",
    "extract": "extract:command",
    "adopt": "adopt:command",
    "list": "sources:list_sources",
    "show": "sources:show",
    "merge": "sources:merge",
    "remove": "sources:remove",
    "lock": "sources:lock",
    "verify": "verify:command",
    "outline": "draft:outline",
    "research": "research:command",
    "draft": "draft:draft",
    "edit": "rewrite:edit",
    "polish": "rewrite:polish",
    "generate": "generate:command",
    "declare": "draft:declare",
    "serve": "serve:command",
    "history": "history:history",
    "rollback": "history:rollback",
}


class _Commands(click.Group):
    """A command is imported only when it is asked for."""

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
    """The exit status of an action. No foreseeable failure ends in a traceback."""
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
