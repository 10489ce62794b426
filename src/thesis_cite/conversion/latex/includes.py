"""Brings in the files that a thesis names: chapters, code, and its own classes and packages."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from thesis_cite.conversion.latex.folder import Faults, Folder
from thesis_cite.conversion.latex.listings import LISTED_FILES
from thesis_cite.conversion.latex.tokens import (
    Group,
    Token,
    Tokens,
    lex,
    name_of,
    names_of,
    tex_of,
)
from thesis_cite.conversion.latex.vocabulary import CODE
from thesis_cite.core.codes import Code
from thesis_cite.core.regex import regex
from thesis_cite.core.text import TextFile

_INPUTS = ("input", "include", "subfile", "subfileinclude", "InputIfFileExists", "loadglsentries")
_IMPORT = regex(r"(sub)?(?:import|inputfrom|includefrom)")
_PACKAGES = {"usepackage": "sty", "RequirePackage": "sty"}
_PACKAGES |= dict.fromkeys(("documentclass", "LoadClass", "LoadClassWithOptions"), "cls")
_PUBLIC = (
    "natbib algorithm algorithmic algorithmicx algpseudocode algorithm2e subfigure subfig caption "
    "booktabs multirow fancyhdr url cleveref siunitx mhchem acronym listings amsmath amsthm"
).split()


class Includes:
    def __init__(self, folder: Folder, faults: Faults, run: Callable[[Tokens], Group]) -> None:
        """`run` applies the macros to some tokens."""
        self.folder, self.faults, self._run = folder, faults, run
        #: The environments whose text is taken as it is.
        self.verbatim = {*CODE, "comment", "filecontents", "filecontents*"}
        #: The options that a class or a package was given.
        self.options: list[str] = []
        self.in_body = False
        self._reading: list[Path] = []
        self._packages: set[Path] = set()
        self._ended: set[TextFile] = set()

    def follow(self, token: Token, tokens: Tokens) -> Group | None:
        """Carry out a command that names a file, and return the tokens that it leaves, or None."""
        name = token.text[1:]
        if name in LISTED_FILES:
            return self._listed_file(token, tokens)
        if name in _PACKAGES:
            return self._load(token, tokens)
        if name in _INPUTS or _IMPORT.fullmatch(name):
            self._input(token, tokens)
        elif name == "endinput":
            self._ended.add(token.file)
        else:
            return None
        return []

    def _expanded(self, tokens: Group) -> str:
        return name_of(self._run(Tokens(tokens)))

    def opened(self, file: TextFile) -> Tokens:
        tokens = Tokens()
        tokens.open(self._lex(file))
        return tokens

    def _lex(self, file: TextFile) -> Iterator[Token]:
        self._reading.append(file.path.resolve())
        for token in lex(file, self.verbatim):
            if file in self._ended:
                break
            yield token
        # This space is read while the file still counts as open, so a last `\input` is no way in.
        yield Token(" ", file, len(file.text))
        self._reading.remove(file.path.resolve())

    def _input(self, token: Token, tokens: Tokens) -> None:
        tokens.skip("*o")
        written = tokens.group()
        name = self._expanded(tokens.until(" ", "\n", "\n\n") or [] if written is None else written)
        base = self.folder.bases.get(token.file.path)
        if imported := _IMPORT.fullmatch(token.name):
            base = (base if imported[1] and base else self.folder.start) / name
            name = str(Path(name, self._expanded(tokens.argument())))
        name = name.strip('"')
        names = [name] if name.endswith(".tex") else [f"{name}.tex", name]
        if token.name == "InputIfFileExists":
            tokens.skip("mm")
        if token.name == "InputIfFileExists" or not token.is_own:
            path = self.folder.find(names, token)
        elif not self.in_body and name in ("glyphtounicode", "xy", "epsf"):  # TeX's own
            path = None
        else:
            path = self.folder.require(names, token, Code.UNREADABLE_FILE)
        if path in self._reading:
            message = f"{name} includes itself, and was read only once"
            self.faults.add(token, message, "Remove this command.", Code.UNREADABLE_FILE)
        elif path and (file := self.folder.read(path)):
            if base := path.parent if token.name.startswith("subfile") else base:
                self.folder.bases[path] = base
            gap = token.made("\n\n" if "include" in token.name else "")
            tokens.push(gap)
            tokens.open(self._inner(file))
            tokens.push(gap)

    def _listed_file(self, token: Token, tokens: Tokens) -> Group:
        options = tex_of(tokens.optional())
        if token.name == "inputminted":
            options += f",language={name_of(tokens.argument())}"
        path = self.folder.require([self._expanded(tokens.argument())], token, Code.UNREADABLE_FILE)
        text = file.text if path and (file := self.folder.read(path)) else ""
        code = token._replace(text="", gap="", code=f"[{options}]\n{text}")
        return [*token.made("\\begin{lstlisting}"), code, *token.made("\\end{lstlisting}")]

    def _inner(self, file: TextFile) -> Iterator[Token]:
        """Yield a file's tokens. Of a document in its own right, yield only the text."""
        tokens = self._lex(file)
        if not self.in_body or not re.search(r"(?m)^[^%\n]*\\documentclass", file.text):
            yield from tokens
            return
        is_text = False
        for token in tokens:
            if token.name == "document":
                is_text = token.opens
            elif is_text or token.offset == len(file.text):
                yield token

    def _load(self, token: Token, tokens: Tokens) -> Group:
        """Read a class or a package that lies with the thesis."""
        options, names = tokens.optional() or [], tokens.argument()
        result = token.made(f"{token.text}[{self._expanded(options)}]{{{self._expanded(names)}}}")
        self.options += names_of(options)
        for name in names_of(names):
            path = self.folder.find([f"{name}.{_PACKAGES[token.name]}"], token)
            if path and path not in self._packages and (file := self.folder.read(path)):
                self._packages.add(path)
                # A copy of a public package would hide what we know of its commands.
                if path.stem not in _PUBLIC:
                    result += self._run(self.opened(file))
        return result
