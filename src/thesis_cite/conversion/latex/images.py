"""Finds the files of images, and keeps what no format can print: EPS files and drawings."""

import html
import re
from pathlib import Path

import panflute as pf

from thesis_cite.conversion.latex.reader import Handlers, Parts, Reader
from thesis_cite.conversion.latex.tokens import Token, Tokens, name_of, options_of, tex_of
from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import InputError
from thesis_cite.core.files import image_type
from thesis_cite.core.programs import PDFIUM
from thesis_cite.core.regex import regex
from thesis_cite.core.text import MAX_BYTES, read_limited

HANDLERS = Handlers()

_PRINTABLE = (".pdf", ".png", ".jpg", ".jpeg", ".svg", "-eps-converted-to.pdf")
_SHARE = regex(r"([\d.]*)\s*\\(text|line|column|paper|h)(?:width|size)\s*")
_LENGTH = regex(r"(\d*\.?\d+)\s*(cm|mm|in|pt)")
_MILLIMETRES = {"cm": 10, "mm": 1, "in": 25.4, "pt": 25.4 / 72}
_STAND_IN = (
    '<svg xmlns="http://www.w3.org/2000/svg" width="400" height="80">'
    '<rect x="1" y="1" width="398" height="78" fill="#fff3b0" stroke="#b00020"/>'
    '<text x="200" y="45" text-anchor="middle" font-size="13">Not converted: {}</text></svg>\n'
)
_USUAL_LINE = 150  # mm


def share_of(length: str) -> float | None:
    """Return the part of a line that a width such as `0.5\\textwidth` takes."""
    if found := _SHARE.fullmatch(length.strip()):
        return float(found[1]) if re.fullmatch(r"\d*\.?\d+\.?", found[1]) else 1.0
    found = _LENGTH.fullmatch(length.strip())
    return float(found[1]) * _MILLIMETRES[found[2]] / _USUAL_LINE if found else None


def keep_file(reader: Reader, name: str, data: bytes) -> str:
    """Put a file among the figures, under a name that no other has. Return its path."""
    stem, suffix = re.sub(r"[^\w.-]+", "-", Path(name).stem), Path(name).suffix
    path, count = f"figures/{stem}{suffix}", 1
    taken = {other.casefold(): (other, held) for other, held in reader.facts.files.items()}
    while taken.get(path.casefold(), (path, data)) != (path, data):
        path = f"figures/{stem}-{(count := count + 1)}{suffix}"
    reader.facts.files[path] = data
    return path


def _fetch(reader: Reader, written: str, token: Token) -> tuple[str, bytes | None]:
    """Copy an image. Return its path in the project, and its bytes if it exists."""
    name = re.sub(r'[{}"]', "", written)
    bare = re.sub(r"(?i)\.e?ps$", "", name)
    endings = (*_PRINTABLE, ".eps", ".ps")
    names = [*[name] * (bare == name), *(bare + ending for ending in endings)]
    folders = ["", *reader.facts.graphics_folders]
    found = reader.folder.find([folder + each for each in names for folder in folders], token)
    if found is None:
        hint = "Put it into the folder figures, and check its name in the chapter."
        reader.faults.add(token, f"there is no image {name}", hint, Code.MISSING_IMAGE)
        return f"figures/{Path(name).name}", None
    try:
        data = read_limited(found, token.place, MAX_BYTES, "Save the image smaller.")
    except InputError as error:
        reader.faults.extend(error.diagnostics)
        return f"figures/{found.name}", None
    return keep_file(reader, found.name, data), data


def _stand_in(reader: Reader, path: str) -> str:
    """Return an image that says which file has still to be made into a picture."""
    name = Path(path).name
    svg = _STAND_IN.format(html.escape(name)).encode()
    return reader.element(pf.Image(url=keep_file(reader, f"{Path(path).stem}-missing.svg", svg)))


@HANDLERS.command("includegraphics includesvg epsfig pgfimage")
def _image(reader: Reader, token: Token, tokens: Tokens) -> Parts:
    tokens.take("*")
    options = options_of(tex_of(tokens.optional()))
    name = name_of(tokens.argument())
    if token.name == "epsfig":
        options = options_of(name)
        name = options.get("file") or options.get("figure", "")
    path, data = _fetch(reader, name, token)
    if data is not None and not image_type(data):
        message = "an image in EPS or another old format cannot be printed, so a notice stands in"
        hint = "It is among the figures. Save it as PDF or PNG, and name that in the chapter."
        reader.faults.add(token, message, hint, Code.MISSING_IMAGE)
        return [_stand_in(reader, path)]
    if {"trim", "viewport"} & options.keys() or options.get("angle", "0") != "0":
        message = "an image was cropped or turned by LaTeX, and is now printed as its file has it"
        reader.faults.add(token, message, "Crop or turn the file.")
    attributes = _size(options, reader.share)
    if data is not None and image_type(data) == "pdf" and (options.get("page") or _is_long(data)):
        attributes["page"] = options.get("page", "1")
    return [reader.element(pf.Image(url=path, attributes=attributes))]


def _is_long(pdf: bytes) -> bool:
    """Tell whether a PDF has further pages, which LaTeX leaves out."""
    import pypdfium2

    try:
        with PDFIUM, pypdfium2.PdfDocument(pdf) as document:
            return len(document) > 1
    except pypdfium2.PdfiumError:
        return False


def _size(options: dict[str, str], line: float) -> dict[str, str]:
    width, height = options.get("width", ""), options.get("height", "")
    if share := share_of(width):
        share *= line if "\\" in width else 1
        return {"width": f"{min(round(share * 100), 100)}%"}
    if found := _LENGTH.fullmatch(height):
        return {"height": f"{float(found[1]):g}{found[2]}"}
    return {"width": f"{round(line * 100)}%"} if line < 1 else {}


@HANDLERS.command("graphicspath")
def _folders(reader: Reader, _: Token, tokens: Tokens) -> Parts:
    folders = re.findall(r"\{([^{}]*)\}", tex_of(tokens.argument()))
    reader.facts.graphics_folders = [folder.strip().rstrip("/") + "/" for folder in folders]
    return []


@HANDLERS.command("includepdf")
def _paper(reader: Reader, token: Token, tokens: Tokens) -> Parts:
    pages = options_of(tex_of(tokens.optional())).get("pages", "1")
    path, _ = _fetch(reader, name_of(tokens.argument()), token)
    pages = re.sub(r"\{\},?", "", pages).strip(", ")
    command = f"\\includepdf[pages={f'{{{pages}}}' if ',' in pages else pages}]{{{path}}}"
    return [lambda: [pf.RawBlock(command, "tex")]]


@HANDLERS.command("drawing@")
def _drawing(reader: Reader, token: Token, tokens: Tokens) -> Parts:
    code = "".join(each.code or "" for each in tokens.argument())
    return keep_drawing(reader, token, code)


def keep_drawing(reader: Reader, token: Token, code: str) -> Parts:
    """Save TeX that only TeX can draw. A notice stands in."""
    own = token.file.path
    if own.suffix == ".pdf_tex" and reader.folder.find([f"{own.stem}.svg"], token):
        message = "this drawing from Inkscape is now its SVG file, which prints any TeX as typed"
        reader.faults.add(token, message, "Check its labels.")
        image = pf.Image(url=_fetch(reader, f"{own.stem}.svg", token)[0])
        return [reader.element(image)]
    path = keep_file(reader, f"{own.stem}-drawing.tex", code.encode())
    message = "only TeX can draw this, so a notice stands in"
    hint = "Its code is among the figures. Make a PDF of that, and name the PDF in the chapter."
    reader.faults.add(token, message, hint, Code.MISSING_IMAGE)
    return [_stand_in(reader, path)]
