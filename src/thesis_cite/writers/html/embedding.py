"""Embeds the files that a page names. Unlike pandoc's `--embed-resources`, nothing is fetched.

This works on the finished page, so it also meets what a template, a filter or raw HTML names.
"""

import base64
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from urllib.parse import unquote

import panflute as pf

from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Place
from thesis_cite.core.files import image_type
from thesis_cite.core.regex import regex
from thesis_cite.core.text import read_text
from thesis_cite.markdown.nodes import read_tag
from thesis_cite.markdown.patterns import REMOTE
from thesis_cite.writers.job import Job, find_in_code

# No other file is read, so that a stray path cannot publish a private one with the page.
_TYPES = {"jpg": "image/jpeg", "svg": "image/svg+xml", "ico": "image/x-icon", "mp3": "audio/mpeg"}
_TYPES |= {"css": "text/css", "js": "text/javascript", "pdf": "application/pdf", "vtt": "text/vtt"}
_TYPES |= {name: f"image/{name}" for name in ("png", "gif", "webp", "avif")}
_TYPES |= {name: f"font/{name}" for name in ("woff", "woff2", "ttf", "otf")}
_TYPES |= {"mp4": "video/mp4", "webm": "video/webm", "ogg": "audio/ogg", "wav": "audio/wav"}

# These become a link to what they would have shown.
_PLAYERS = ("iframe", "video", "audio", "embed", "object")
_LINKABLE = regex(r"(?i)https?://|[^:]*$")
_INSIDE = regex(r"(?i)data:|about:|#|$")
_LOADER = regex(
    r"(?is)<(?:!--.*?-->"
    r"|style\b[^<>]*>(?P<css>.*?)</style>"
    r"|(?P<script>script\b[^<>]*>).*?</script>"
    r"|(?P<tag>(?:img|link|iframe|video|audio|source|track|embed|object)\s[^<>]*>"
    r"|[a-z][^<>]*?url\([^<>]*>))"
)
_VALUE = r"""\s*=\s*(?:"[^"]*"|'[^']*'|[^\s"'>]+)"""
_ADDRESS = regex(rf"(?i)\s(src|href|poster|data){_VALUE}")
_ADDRESSES = regex(rf"(?i)\s(srcset|style){_VALUE}")
_CANDIDATE = regex(r"(?P<url>[^\s,](?:\S*[^\s,])?)(?P<size>\s+[\d.]+[wx])?")
_LOADING = ("img", "link", "script", "source", "track", *_PLAYERS)
_STRING = r""""[^"\n]*"|'[^'\n]*'"""
_CSS_ADDRESS = regex(
    rf"(?is)/\*.*?\*/|{_STRING}"
    rf"|(?P<import>@import\s*)?(?:url\(\s*(?P<url>{_STRING}|[^()\s]*)\s*\)"
    rf"|(?(import)(?P<string>{_STRING})|(?!)))(?(import)(?P<rest>[^;]*;?))"
)


def embed(page: str, job: Job, *, keep_remote: bool) -> str:
    """Return the page with its files in it. `keep_remote` leaves what it would load from a host."""
    return _LOADER.sub(_Embedder(job, keep_remote).element, page)


@dataclass(frozen=True)
class _Embedder:
    job: Job
    keep_remote: bool
    reported: set[str] = field(default_factory=set)

    def element(self, match: re.Match[str]) -> str:
        if match["css"]:
            start, end = (offset - match.start() for offset in match.span("css"))
            return match[0][:start] + self._css(match["css"], self.job.root) + match[0][end:]
        if opener := match["script"] or match["tag"]:
            return self._tag(f"<{opener}") + match[0][len(opener) + 1 :]
        return match[0]

    def _tag(self, text: str) -> str:
        tag = read_tag(pf.RawInline(text, "html"))
        if tag is None:
            return text
        text = _ADDRESSES.sub(lambda found: self._addresses(found, tag.attributes), text)
        if tag.name not in _LOADING:
            return text
        relations = tag.attributes.get("rel", "").lower().split()
        if tag.name == "link" and "stylesheet" in relations:
            return self._sheet(text, tag.attributes)
        if tag.name == "link" and "icon" not in relations:
            return text
        links = []

        def replace(attribute: re.Match[str]) -> str:
            url = tag.attributes.get(attribute[1].lower(), "").strip()
            if self._stays(url):
                return attribute[0]
            if address := self._data_url(url, self.job.root):
                return f' {attribute[1]}="{address}"'
            if tag.name == "img":
                hint = "Save it in the project, and write it as ![caption](file.png)."
                self._report(Code.MISSING_IMAGE, url, f"cannot embed the image {url}", hint)
                return ""
            if tag.name in _PLAYERS and attribute[1] != "poster" and _LINKABLE.match(url):
                links.append(f'<a href="{escape(url)}">{escape(url)}</a>')
                return " hidden"
            self._warn(url)
            return ""

        text = _ADDRESS.sub(replace, text)
        return "".join(links) + text

    def _addresses(self, attribute: re.Match[str], values: Mapping[str, str]) -> str:
        """Embed the files of a `style` or `srcset` attribute."""
        name = attribute[1].lower()
        value = values.get(name, "")
        if name == "style":
            embedded = self._css(value, self.job.root)
        else:
            embedded = ", ".join(filter(None, map(self._candidate, _CANDIDATE.finditer(value))))
        return attribute[0] if embedded == value else f' {name}="{escape(embedded)}"'

    def _candidate(self, found: re.Match[str]) -> str:
        if self._stays(found["url"]):
            return found[0]
        if address := self._data_url(found["url"], self.job.root):
            return address + (found["size"] or "")
        self._warn(found["url"])
        return ""

    def _sheet(self, link: str, attributes: Mapping[str, str]) -> str:
        url = attributes.get("href", "").strip()
        if self._stays(url):
            return link
        if REMOTE.match(url):
            self._warn(url)
            return ""
        path = self._file(url, self.job.root)
        if path is None or path.suffix.lower() != ".css":
            hint = "Name a file that ends in .css. Its path starts at the project."
            self._report(Code.UNREADABLE_FILE, url, f"there is no style sheet {url}", hint)
            return ""
        media = f' media="{escape(attributes["media"])}"' if "media" in attributes else ""
        css = self._css(read_text(path).text, path.parent, (path,))
        return f"<style{media}>\n" + re.sub(r"(?i)</(?=style)", r"<\\/", css) + "\n</style>"

    def _css(self, css: str, folder: Path, importers: tuple[Path, ...] = ()) -> str:
        def replace(match: re.Match[str]) -> str:
            url = (match["url"] or match["string"] or "").strip("\"'")
            if self._stays(url):
                return match[0]
            if address := self._data_url(url, folder, importers):
                return f'{match["import"] or ""}url("{address}"){match["rest"] or ""}'
            in_sheet = read_text(importers[-1]).place(*match.span()) if importers else None
            self._warn(url, in_sheet)
            return "" if match["import"] else 'url("data:,")'

        return _CSS_ADDRESS.sub(replace, css)

    def _stays(self, url: str) -> bool:
        return bool(_INSIDE.match(url) or (self.keep_remote and REMOTE.match(url)))

    def _data_url(self, url: str, folder: Path, importers: tuple[Path, ...] = ()) -> str | None:
        if data := self.job.images.get(url):
            return _encoded(data, url.rpartition(".")[2])
        path = None if REMOTE.match(url) else self._file(url, folder)
        kind = path and (image_type(path) or path.suffix[1:].lower())
        if path is None or kind not in _TYPES:
            return None
        if kind == "css":
            text = "" if path in importers else read_text(path).text
            return _encoded(self._css(text, path.parent, (*importers, path)).encode(), kind)
        try:
            return _encoded(path.read_bytes(), kind)
        except OSError:
            return None

    def _warn(self, url: str, place: Place | None = None) -> None:
        remote = "the page loads nothing from a host, so save it in the project"
        reason = remote if REMOTE.match(url) else "it is no file that can be embedded"
        message = f"{url} is left out of the HTML output: {reason}"
        self._report(Code.TOOL_WARNING, url, message, "", place)

    def _report(
        self, code: Code, url: str, message: str, hint: str, at: Place | None = None
    ) -> None:
        if message not in self.reported:
            self.reported.add(message)
            for where in [at] if at else self._places(url):
                self.job.report(code, where, message, hint)

    def _places(self, url: str) -> list[Place]:
        """Return where raw HTML has an address. Else a setting or the template has it."""
        job, template = self.job, self.job.own_template("html")
        address = rf"(?<![\w./-])(?:{re.escape(url)}|{re.escape(escape(url))})(?![\w./-])"
        places = find_in_code(job.doc, address)
        if template and (match := re.search(address, (file := read_text(template)).text)):
            places.append(file.place(*match.span()))
        return places or [job.place_of_setting(url)]

    def _file(self, url: str, folder: Path) -> Path | None:
        plain = unquote(re.split("[?#]", url)[0])
        return self.job.find_input(url, folder) or self.job.find_input(plain, folder)


def _encoded(data: bytes, kind: str) -> str:
    charset = ";charset=utf-8" if kind in ("css", "js") else ""
    return f"data:{_TYPES[kind]}{charset};base64,{base64.b64encode(data).decode()}"
