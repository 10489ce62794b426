"""An editor for `thesis-cite lsp`: it holds texts, and applies edits as the protocol says."""

import contextlib
import json
import queue
import re
import subprocess
import threading
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

CAPABILITIES = {
    "general": {"positionEncodings": ["utf-8", "utf-16"]},
    "workspace": {
        "applyEdit": True,
        "workspaceEdit": {"documentChanges": True, "resourceOperations": ["create"]},
    },
    "textDocument": {"rename": {"prepareSupport": True}},
}


class Refused(Exception):
    """The server has answered with an error."""


def offset_of(text, position):
    starts = [0, *(end.end() for end in re.finditer(r"\r\n?|\n", text))]
    rest = text[starts[position["line"]] :].encode("utf-16-le", "surrogatepass")
    before = rest[: 2 * position["character"]].decode("utf-16-le", "surrogatepass")
    return starts[position["line"]] + len(before)


def position_of(text, offset):
    *above, line = re.split(r"\r\n?|\n", text[:offset])
    return {"line": len(above), "character": len(line.encode("utf-16-le", "surrogatepass")) // 2}


def edited(text, edits):
    spans = [(*(offset_of(text, e["range"][side]) for side in ("start", "end")), e) for e in edits]
    for start, end, edit in sorted(spans, key=lambda span: span[:2])[::-1]:
        text = text[:start] + edit["newText"] + text[end:]
    return text


class Editor:
    def __init__(self, work, capabilities=CAPABILITIES):
        self.work, self.texts, self.versions = work, {}, {}
        #: The newest diagnostics of each file, every publication, and what the writer was told.
        self.shown, self.published, self.told = {}, [], []
        #: Whether a closed file that an edit changes is opened, as most editors do.
        self.opens_edited = True
        self._count, self._inbox = 0, queue.Queue()
        self.log = work.folder.parent / "server.log"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                ["thesis-cite", "lsp"], cwd=work.folder, env=work.env, stderr=log, **pipes
            )
        threading.Thread(target=self._listen, daemon=True).start()
        root = work.folder.as_uri()
        self.server = self.ask(
            "initialize", processId=None, rootUri=root, capabilities=capabilities
        )
        self.notify("initialized")

    def stop(self):
        self.process.stdin.close()
        try:
            self.process.wait(20)
        finally:
            self.process.kill()

    def _listen(self):
        length = 0
        while line := self.process.stdout.readline():
            if line.startswith(b"Content-Length"):
                length = int(line.split(b":")[1])
            elif not line.strip():
                self._inbox.put(json.loads(self.process.stdout.read(length)))
        self._inbox.put(None)

    def _send(self, **message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def _receive(self):
        try:
            message = self._inbox.get(timeout=30)
        except queue.Empty:
            raise AssertionError(f"no more news: {self.shown} {self.told}") from None
        assert message, self.log.read_text()
        method, params = message.get("method"), message.get("params")
        if method == "textDocument/publishDiagnostics":
            self.published.append(params | {"name": self.name(params["uri"])})
            self.shown[self.name(params["uri"])] = params["diagnostics"]
        elif method == "window/showMessage":
            self.told.append(params["message"])
        elif method == "workspace/applyEdit":
            self.apply(params["edit"])
            self._send(id=message["id"], result={"applied": True})
        return message

    def wait(self, condition):
        while not condition():
            self._receive()

    def notify(self, method, **params):
        self._send(method=method, params=params)

    def request(self, method, **params):
        self._count += 1
        self._send(id=self._count, method=method, params=params or None)
        return self._count

    def ask(self, method, **params):
        number = self.request(method, **params)
        while (message := self._receive()).get("id") != number:
            pass
        if "error" in message:
            raise Refused(message["error"]["message"])
        return message["result"]

    def uri(self, name):
        return name if name.startswith("untitled:") else (self.work.folder / name).as_uri()

    def name(self, uri):
        if uri.startswith("untitled:"):
            return uri
        return Path(url2pathname(urlsplit(uri).path)).relative_to(self.work.folder).as_posix()

    def text(self, name):
        if name in self.texts:
            return self.texts[name]
        return (self.work.folder / name).read_bytes().decode("utf-8-sig")

    def type(self, name, text=None):
        """Open a file, or give it a new text, without saving it."""
        self.texts[name] = text = self.text(name) if text is None else text
        self.versions[name] = self.versions.get(name, 0) + 1
        document = {"uri": self.uri(name), "version": self.versions[name]}
        if self.versions[name] > 1:
            changes = [{"text": text}]
            self.notify("textDocument/didChange", textDocument=document, contentChanges=changes)
        else:
            language = "markdown" if name.endswith(".md") or ":" in name else "yaml"
            document |= {"languageId": language, "text": text}
            self.notify("textDocument/didOpen", textDocument=document)
        return self

    def close(self, name):
        del self.texts[name], self.versions[name]
        self.notify("textDocument/didClose", textDocument={"uri": self.uri(name)})

    def save(self):
        self.work.write(self.texts)
        for name in self.texts:
            self.notify("textDocument/didSave", textDocument={"uri": self.uri(name)})

    def checked(self, name):
        """The diagnostics of an open file's present text."""
        wanted = name, self.versions[name]
        self.wait(lambda: any((p["name"], p.get("version")) == wanted for p in self.published))
        return self.shown[name]

    def faults(self, name):
        """The code of each diagnostic that the editor shows, with the text that it underlines."""
        return [(d["code"], self.covered(name, d["range"])) for d in self.shown.get(name, ())]

    def expect(self, name, *faults):
        """Wait until a file shows just these faults."""
        if name in self.versions:
            self.checked(name)

        def is_so():
            with contextlib.suppress(IndexError, OSError):  # a range in a text that is gone
                return self.faults(name) == list(faults)

        self.wait(is_so)

    def covered(self, name, span):
        text = self.text(name)
        return text[offset_of(text, span["start"]) : offset_of(text, span["end"])]

    def position(self, name, before):
        """The position behind the first occurrence of some words."""
        return position_of(self.text(name), self.text(name).index(before) + len(before))

    def at(self, method, name, before, **params):
        params |= {"textDocument": {"uri": self.uri(name)}, "position": self.position(name, before)}
        return self.ask(f"textDocument/{method}", **params)

    def actions(self, name, before):
        """The quick fixes behind some words, by their titles."""
        here = self.position(name, before)
        faults = [d for d in self.checked(name) if d["range"]["start"]["line"] == here["line"]]
        found = self.ask(
            "textDocument/codeAction",
            textDocument={"uri": self.uri(name)},
            range={"start": here, "end": here},
            context={"diagnostics": faults},
        )
        return {action["title"]: action for action in found or ()}

    def pick(self, action):
        if "edit" in action:
            return self.apply(action["edit"])
        command = {part: action["command"][part] for part in ("command", "arguments")}
        return self.ask("workspace/executeCommand", **command)

    def apply(self, edit):
        plain = edit.get("changes", {}).items()
        changes = [{"textDocument": {"uri": uri}, "edits": edits} for uri, edits in plain]
        for change in edit.get("documentChanges", changes):
            if change.get("kind") == "create":
                self.work.write({self.name(change["uri"]): ""})
                continue
            name = self.name(change["textDocument"]["uri"])
            assert change["textDocument"].get("version") in (None, self.versions.get(name))
            if name in self.versions or self.opens_edited:
                self.type(name, edited(self.text(name), change["edits"]))
