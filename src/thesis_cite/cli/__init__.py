"""The command line: the only layer that prints, and that picks the exit status."""

import signal
import sys
from collections.abc import Callable

import click

from thesis_cite._version import __version__
from thesis_cite.cli import assemble, build, check, history, init, repair
from thesis_cite.cli.output import FAILED, USAGE, show_error, show_report
from thesis_cite.diagnostics import InputError, Report, ThesisCiteError, ToolError

_INTERRUPTED = 130


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="thesis-cite")
def cli() -> None:
    """Build long documents whose citations and footnotes cannot break unnoticed.

    With pandoc: pandoc text.md --filter thesis-cite --bibliography references.yaml
    """


for _module in (init, build, check, assemble, repair):
    cli.add_command(_module.command)
cli.add_command(history.history)
cli.add_command(history.rollback)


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
