"""Runs Typst in a process of its own, which can be timed out and kept off the network.

This is a script: it reads a request as JSON on stdin and answers on stdout. It imports nothing of
the package, so that it starts quickly. With `--stay` it answers one request a line, until its
input ends.
"""

import contextlib
import json
import os
import re
import shutil
import signal
import socket
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any

import typst

from thesis_cite.core.regex import regex

_NOT_FOUND = regex(r"(?m)^error: file not found \(searched at (.*)\)")
# Typst loses track of some links, such as one beside an underlined, displayed formula.
_UNTAGGABLE = regex(r"in (?:the tag|logical) tree")
_UNSHOWN = regex(r'(?m)^error: .*? the text `"(.*)"` could not be displayed')
# With the letter before them, which a combining mark needs.
_UNUSUAL = regex(r"[A-Za-z0-9]?[^\t-\r -~]+")


class Sandbox:
    """Compiles in `root`, all that Typst sees. A project's file is copied there on demand."""

    def __init__(self, request: dict[str, Any], kept: dict[object, Any]) -> None:
        """`kept` holds the fonts and the main file's compiler from one request to the next."""
        self.root, self.project, self.main = (
            Path(request[key]).resolve() for key in ("root", "project", "main")
        )
        self.timestamp = request["timestamp"]
        self.kept = kept
        self.fonts = kept.get("fonts") or typst.Fonts(font_paths=request["font_folders"])
        kept["fonts"] = self.fonts
        self.inputs: dict[str, str] = {}
        self.tagged = True

    def compile(self, source: Any, standard: Any = None) -> tuple[Any, list[typst.TypstWarning]]:
        nowhere = self.root / "no-packages"
        while True:
            options: dict[str, Any] = {"package_path": nowhere, "package_cache_path": nowhere}
            is_kept = source == self.main and not self.inputs
            compiler = (is_kept and self.kept.pop(source, None)) or typst.Compiler(
                source, self.root, self.fonts, sys_inputs=self.inputs, **options
            )
            try:
                result = compiler.compile_with_warnings(
                    pdf_standards=[standard] if standard else [],
                    timestamp=self.timestamp,
                    pdf_tags=self.tagged,
                )
            except BaseException as error:  # a panic in Rust is no Exception
                diagnostic = getattr(error, "diagnostic", "")
                if self.tagged and _UNTAGGABLE.search(str(error)):
                    self.tagged = False
                elif not sum(self._fetch(Path(p)) for p in _NOT_FOUND.findall(diagnostic)):
                    raise
            else:
                self.kept |= {source: compiler} if is_kept else {}
                return result

    def missing_glyphs(self, source: Path | bytes) -> str:
        """Return the characters that no font has. Typst reports them only for PDF/A."""
        try:
            self.compile(source, "a-2b")
        except typst.TypstError as error:
            text = "".join(_UNSHOWN.findall(error.diagnostic))
            text = re.sub(r"\\u\{(\w+)\}", lambda code: chr(int(code[1], 16)), text)
            return "".join(sorted(set(re.sub(r"[ -~]", "", text))))
        return ""

    def look_further(self, chars: str) -> str:
        """Try every font, where Typst tries one fallback. Return the characters that none has."""
        families = json.dumps(self.fonts.families(), ensure_ascii=False)
        probe = f'#text(font: ({families[1:-1]},), "{" ".join(chars)}")'
        missing = self.missing_glyphs(probe.encode()) if chars else ""
        found = "".join(char for char in chars if char not in missing)
        self.inputs = {"missing": missing, "found": found, "families": families}
        return missing

    def refusal(self, piece: str) -> str | None:
        try:
            self.compile(piece.encode())
        except typst.TypstError as error:
            return error.message
        return None

    def _fetch(self, wanted: Path) -> bool:
        """Copy a file in. Its path may start from the template's folder or from the project's."""
        wanted = wanted.resolve()
        for base in (self.root, self.main.parent):
            if wanted.is_relative_to(base) and not wanted.exists():
                original = (self.project / wanted.relative_to(base)).resolve()
                if original.is_relative_to(self.project) and original.is_file():
                    wanted.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(original, wanted)
                    return True
        return False


def answer(request: dict[str, Any], kept: dict[object, Any]) -> dict[str, Any]:
    sandbox = Sandbox(request, kept)
    reply: dict[str, Any] = {"families": sandbox.fonts.families(), "missing": ""}
    # Trying the unusual characters alone is quick. Only the whole tells which of them are printed.
    files = [sandbox.main, *sandbox.root.glob("*/*.json"), *sandbox.root.glob("*/*.svg")]
    texts = (file.read_text(encoding="utf-8", errors="replace") for file in files)
    words = sorted({word for text in texts for word in _UNUSUAL.findall(text)})
    if sandbox.missing_glyphs(f'#"{" ".join(words)}"'.encode()):
        reply["missing"] = sandbox.look_further(sandbox.missing_glyphs(sandbox.main))
    for standard in dict.fromkeys((request["standard"], None)):
        try:
            pdf, warnings = sandbox.compile(sandbox.main, standard)
            if any("did not converge" in warning.message for warning in warnings):
                sandbox.inputs["plain-floats"] = "true"  # see floats.typ
                pdf, warnings = sandbox.compile(sandbox.main, standard)
        except typst.TypstError as error:
            reply["not_standard" if standard else "error"] = error.diagnostic
        else:
            Path(request["output"]).write_bytes(pdf)
            untagged = [] if sandbox.tagged else ["the text cannot be tagged for screen readers"]
            return reply | {"warnings": [*(warning.diagnostic for warning in warnings), *untagged]}
    reasons = {name: sandbox.refusal(piece) for name, piece in request["pieces"].items()}
    return reply | {"refused": {name: reason for name, reason in reasons.items() if reason}}


def stay_offline() -> None:
    """Keep Typst from fetching packages. It has no switch, but obeys a proxy that hangs up."""
    server = socket.create_server(("127.0.0.1", 0))
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        del os.environ[name]
    os.environ["https_proxy"] = f"http://127.0.0.1:{server.getsockname()[1]}"

    def hang_up() -> None:
        with contextlib.suppress(OSError):
            while True:
                server.accept()[0].close()

    threading.Thread(target=hang_up, daemon=True).start()


def serve(folder: Path) -> None:
    """Answer each request on a copy of its files in `folder`, since a compiler has one root."""
    kept: dict[object, Any] = {}
    for line in sys.stdin:
        request = json.loads(line)
        root = Path(request["root"])
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(root, folder)
        own = {"root": folder, "main": folder / Path(request["main"]).relative_to(root)}
        ours, theirs = (json.dumps(str(path.resolve()))[1:-1] for path in (folder, root))
        print(json.dumps(answer(request | own, kept)).replace(ours, theirs), flush=True)
        # Typst keeps each layout for ten runs. These empty ones leave it the last two.
        for _ in range(6):
            typst.Compiler(b"", folder, kept["fonts"]).compile()


if __name__ == "__main__":
    if sys.argv[1:] == ["--stay"]:
        if hasattr(signal, "SIGHUP"):  # our input ends then too, which leaves time to tidy up
            signal.signal(signal.SIGHUP, signal.SIG_IGN)
        with tempfile.TemporaryDirectory(prefix="thesis-cite-") as scratch:
            serve(Path(scratch, "typst"))
    else:
        asked = json.load(sys.stdin)
        if asked["runs_foreign_code"]:
            stay_offline()
        json.dump(answer(asked, {}), sys.stdout)
