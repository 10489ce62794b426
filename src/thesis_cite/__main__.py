"""One program: pandoc's filter when pandoc calls it, else the command line."""

import atexit
import gc
import io
import os
import sys

from thesis_cite.ui.cli import COMMANDS, as_filter, cli, run

# For `pandoc -t json | thesis-cite FORMAT | pandoc -f json`, where no variable tells us.
_FORMATS = ("docx", "html", "html5", "json", "latex", "markdown", "odt", "plain", "typst")


def main() -> None:
    if sys.getfilesystemencoding() == "ascii":  # a C locale, in which no file can have an umlaut
        os.execv(sys.executable, [sys.executable, "-PXutf8", "-m", "thesis_cite", *sys.argv[1:]])
    # A document is millions of long-lived objects; by default, collecting takes most of the time.
    gc.set_threshold(1_000_000, 50, 50)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows gives a file or a pipe its code page, which lacks most letters.
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    first = sys.argv[1] if len(sys.argv) == 2 else "-"
    from_pandoc = "PANDOC_VERSION" in os.environ and not first.startswith("-")
    if first in _FORMATS or (from_pandoc and first not in COMMANDS):
        sys.exit(run(lambda: as_filter(first)))
    sys.exit(run(lambda: cli.main(prog_name="thesis-cite", standalone_mode=False)))


if __name__ == "__main__":
    main()
