"""`thesis-cite lsp`: the protocol's messages, each passed to the function that answers it."""

import asyncio
import contextlib
import logging
import os
import sys
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import psutil
from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.protocol import LanguageServerProtocol, lsp_method
from pygls.uris import to_fs_path

from thesis_cite._version import __version__
from thesis_cite.core.cache import stamp
from thesis_cite.core.diagnostics import ThesisCiteError, UsageError
from thesis_cite.core.workspace import collect_old_results
from thesis_cite.markdown.syntax import scan
from thesis_cite.sources.adopt.run import ask_for_metadata
from thesis_cite.ui.lsp import actions, completion, hints, navigation
from thesis_cite.ui.lsp.checking import NAME
from thesis_cite.ui.lsp.documents import Document, Documents, Lines, Locator
from thesis_cite.ui.lsp.projects import FORESEEN, load
from thesis_cite.ui.lsp.scheduling import Scheduler
from thesis_cite.ui.lsp.symbols import View

T = TypeVar("T")

LOCATE = f"{NAME}.locate"

_QUERIES: dict[str, tuple[Callable[[View, Any], object], object]] = {
    types.TEXT_DOCUMENT_COMPLETION: (
        completion.complete,
        types.CompletionOptions(trigger_characters=list(completion.TRIGGERS)),
    ),
    types.TEXT_DOCUMENT_HOVER: (hints.hover, None),
    types.TEXT_DOCUMENT_INLAY_HINT: (hints.inlay_hints, None),
    types.TEXT_DOCUMENT_DEFINITION: (navigation.definition, None),
    types.TEXT_DOCUMENT_REFERENCES: (navigation.references, None),
    types.TEXT_DOCUMENT_PREPARE_RENAME: (navigation.prepare_rename, None),
    types.TEXT_DOCUMENT_RENAME: (navigation.rename, None),
    types.TEXT_DOCUMENT_CODE_ACTION: (
        actions.code_actions,
        types.CodeActionOptions(code_action_kinds=[types.CodeActionKind.QuickFix]),
    ),
}
# The others are asked for all the time, and a diagnostic already says what is wrong.
_SAY_WHY_NOT = (types.TEXT_DOCUMENT_PREPARE_RENAME, types.TEXT_DOCUMENT_RENAME)
_GIVE_EDITS = (types.TEXT_DOCUMENT_RENAME, types.TEXT_DOCUMENT_CODE_ACTION)
# After each read of a file, a thread waits this long for one that computes. The default is 5 ms.
_SWITCH_SECONDS = 0.0005


class _Protocol(LanguageServerProtocol):
    @lsp_method(types.INITIALIZE)
    def lsp_initialize(
        self, params: types.InitializeParams
    ) -> Generator[Any, Any, types.InitializeResult]:
        """Settle on UTF-16, which every editor must know. Pygls would take the editor's choice."""
        if params.capabilities.general:
            params.capabilities.general.position_encodings = None
        return (yield from super().lsp_initialize(params))


class Server(LanguageServer):
    def __init__(self) -> None:
        # Whole texts, because pygls also ends a line at a form feed when it applies a change.
        super().__init__(NAME, __version__, types.TextDocumentSyncKind.Full, protocol_cls=_Protocol)
        self.documents = Documents()
        self.scheduler = Scheduler(self, self.documents)
        self._answering = ThreadPoolExecutor(4)
        self._checks: asyncio.Task[None] | None = None
        self._changing = asyncio.Lock()
        #: The closed files that we had the editor change, each with its state on the disk then.
        self._changed_unseen: dict[Path, object] = {}
        self._status = 1
        handlers: dict[str, Callable[[Any], object]] = {
            types.INITIALIZED: self._start,
            types.SHUTDOWN: self._stop,
            types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS: self._set_folders,
            types.TEXT_DOCUMENT_DID_OPEN: self._open,
            types.TEXT_DOCUMENT_DID_CHANGE: self._change,
            types.TEXT_DOCUMENT_DID_SAVE: self._save,
            types.TEXT_DOCUMENT_DID_CLOSE: self._close,
        }
        for method, handler in handlers.items():
            self._handle(method, handler)
        for method, (answer, options) in _QUERIES.items():
            self._answer(method, answer, options)
        self._register_others()

    def _handle(self, method: str, handler: Callable[[Any], object]) -> None:
        # Pygls sets attributes on a handler, which a bound method does not take.
        self.feature(method)(lambda params: handler(params))

    def _start(self, _: object) -> None:
        self._checks = asyncio.ensure_future(self.scheduler.run())
        self._set_folders(None)

    def _stop(self, _: object) -> None:
        self._status = 0
        if self._checks:
            self._checks.cancel()

    def _folders(self) -> list[Path]:
        uris = [folder.uri for folder in self.workspace.folders.values()]
        names = map(to_fs_path, filter(None, uris or [self.workspace.root_uri]))
        return [Path(name) for name in names if name]

    def _set_folders(self, _: object) -> None:
        self.scheduler.set_folders(self._folders())

    def _open(self, params: types.DidOpenTextDocumentParams) -> None:
        folder = next(iter(self._folders()), None) or Path.cwd()
        if document := self.documents.open(params.text_document, folder):
            self._changed_unseen.pop(document.resolved, None)
            self.scheduler.changed(document)

    def _change(self, params: types.DidChangeTextDocumentParams) -> None:
        name = params.text_document
        text = self.workspace.get_text_document(name.uri).source
        if document := self.documents.change(name.uri, name.version, text):
            self.scheduler.changed(document)

    def _save(self, params: types.DidSaveTextDocumentParams) -> None:
        if document := self.documents.by_uri.get(params.text_document.uri):
            document.was_saved = True
            self.scheduler.find_targets()

    def _close(self, params: types.DidCloseTextDocumentParams) -> None:
        if document := self.documents.close(params.text_document.uri):
            self.scheduler.changed(document)

    def _view(self, uri: str) -> View | None:
        """Load the project now, before a later keystroke moves what a request points at."""
        document = self.documents.by_uri.get(uri)
        target = self.scheduler.target_of(document) if document else None
        if not (document and target):
            return None
        project = load(target, self.documents)
        locator = Locator(self.documents, (chapter.file for chapter in project.chapters))
        return View(
            project, document, self.scheduler.last(target), locator, self.client_capabilities
        )

    async def _in_thread(self, work: Callable[..., T], *args: object) -> T:
        return await asyncio.wrap_future(self._answering.submit(work, *args))

    def _answer(self, method: str, answer: Callable[[View, Any], object], options: object) -> None:
        async def respond(params: Any) -> object:
            revision = self.documents.revision
            try:
                view = self._view(params.text_document.uri)
                result = await self._in_thread(answer, view, params) if view else None
            except FORESEEN as error:
                if method in _SAY_WHY_NOT:
                    raise JsonRpcException(
                        _told(error), types.LSPErrorCodes.RequestFailed
                    ) from None
                return None
            if method in _GIVE_EDITS and result and revision != self.documents.revision:
                raise JsonRpcException("The text has changed.", types.LSPErrorCodes.ContentModified)
            return result

        self.feature(method, options)(respond)

    def _register_others(self) -> None:
        @self.feature(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL)
        async def outline(params: types.DocumentSymbolParams) -> list[types.DocumentSymbol] | None:
            document = self.documents.by_uri.get(params.text_document.uri)
            return await self._in_thread(self._outline, document) if document else None

        @self.command(LOCATE)
        def locate(uri: str) -> str | None:
            """Return the path to give to `thesis-cite build` for an open document."""
            document = self.documents.by_uri.get(uri)
            target = self.scheduler.target_of(document) if document else None
            is_built = target and document and not document.is_untitled
            return str(target.file or target.root) if target and is_built else None

        @self.command(actions.ADD)
        async def add(uri: str, written: str, near: int) -> None:
            with self._telling_faults():
                work = await self._in_thread(actions.look_up, self._open_view(uri), written, near)
                await self._apply(uri, lambda view: actions.add(view, work, written, near))

        @self.command(actions.ADOPT)
        async def adopt(uri: str) -> None:
            with self._telling_faults():
                answers = await self._in_thread(ask_for_metadata, self._open_view(uri).project)
                await self._apply(uri, lambda view: actions.adopt_all(view, answers))

    def _outline(self, document: Document) -> list[types.DocumentSymbol] | None:
        """Return a document's outline, which needs no project that loads."""
        with contextlib.suppress(*FORESEEN):
            if document.is_markdown:
                chapter = self.documents.workspace.load(document.path, scan)
                return navigation.outline(chapter, Lines(chapter.file, self.documents))
        return None

    def _open_view(self, uri: str) -> View:
        if (view := self._view(uri)) is None:
            raise UsageError("this file is not open, or is no part of a manuscript")
        return view

    async def _apply(self, uri: str, propose: Callable[[View], actions.Proposal]) -> None:
        """Have the editor make a change. One at a time, or two new sources would get one ID."""
        async with self._changing:
            revision = None
            while revision != self.documents.revision:
                revision, view = self.documents.revision, self._open_view(uri)
                proposal = await self._in_thread(propose, view)
            closed = [file for file in proposal.texts if not self.documents.at(file.path)]
            for file in closed:
                if self._changed_unseen.get(file.path.resolve()) == stamp(file.path):
                    message = f"{file.name} has changes that the editor has not saved"
                    raise UsageError(message, "Save or open it, and try again.")
            if proposal.texts:
                stamps = {file.path.resolve(): stamp(file.path) for file in closed}
                change = types.ApplyWorkspaceEditParams(proposal.edit(view), NAME)
                answer = await self.workspace_apply_edit_async(change)
                if answer and not answer.applied:
                    raise UsageError(
                        "the editor did not make the change", answer.failure_reason or ""
                    )
                self._changed_unseen |= {
                    p: s for p, s in stamps.items() if not self.documents.at(p)
                }
            self._tell(types.MessageType.Info, proposal.message)

    @contextlib.contextmanager
    def _telling_faults(self) -> Iterator[None]:
        try:
            yield
        except FORESEEN as error:
            self._tell(types.MessageType.Error, _told(error))

    def _tell(self, kind: types.MessageType, message: str) -> None:
        self.window_show_message(types.ShowMessageParams(kind, message))

    def shutdown(self) -> None:
        """End at once, with our children. Pygls would wait for its threads, and so for pandoc."""
        for child in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error):
                child.kill()
        os._exit(self._status)


def _told(error: Exception) -> str:
    hints = [fault.hint for fault in getattr(error, "diagnostics", ())]
    hint = error.hint if isinstance(error, ThesisCiteError) else next(iter(hints), "")
    return f"{str(error).removesuffix('.')}. {hint}".strip()


def _is_no_refusal(record: logging.LogRecord) -> bool:
    """Keep a refused rename out of the log. Pygls would print it as a crash."""
    return not (record.exc_info and type(record.exc_info[1]) is JsonRpcException)


def serve() -> None:
    """Serve one editor on standard input and output, until it says `exit` or hangs up."""
    sys.setswitchinterval(_SWITCH_SECONDS)
    collect_old_results()
    logging.getLogger("pygls.protocol.json_rpc").addFilter(_is_no_refusal)
    output = sys.stdout.buffer
    # One stray line from a library would break the protocol.
    with contextlib.redirect_stdout(sys.stderr):
        Server().start_io(sys.stdin.buffer, output)
