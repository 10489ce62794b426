"""What TeX's log says, in terms that a writer can act on."""

import re

from thesis_cite.diagnostics import ToolError

# PdfTeX names a character as a byte, which it may write as ^^e4.
_MISSING = re.compile(
    r"Missing character: (?:There is no (\S)\S* )?(?:\((?:U\+|\")([0-9A-F]+)\) )?in (?!font null)"
)
_ERROR = re.compile(r"(?m)^! ?(.*(?:\n\(\w+\) +.*)*)")
_OWN_WARNING = re.compile(r"Package thesis-cite Warning: (.*)\.")
_OVERFULL = re.compile(r"Overfull \\([hv])box \((\d+)\.\d+pt too (?:wide|high)\)")
_UNDEFINED = re.compile(r"LaTeX Warning: (?:Hyper r|R)eference [`'](.*?)' on page")
# An overhang of fewer points stays inside any margin.
_OVERHANG = 30


class Log:
    def __init__(self, data: bytes) -> None:
        self.text = data.decode(errors="replace").replace("\r\n", "\n")

    def missing_characters(self) -> list[str]:
        found = (chr(int(code, 16)) if code else char for char, code in _MISSING.findall(self.text))
        return list(dict.fromkeys(found))

    def warnings(self) -> list[str]:
        found = [f"{text}, so TeX's own is used" for text in _OWN_WARNING.findall(self.text)]
        found += [f"LaTeX knows no label {name}" for name in _UNDEFINED.findall(self.text)]
        for match in _OVERFULL.finditer(self.text):
            if int(match[2]) > _OVERHANG:
                pages = re.findall(r"\[(\d+)[]\s{<]", self.text[: match.start()])
                page = int(pages[-1]) + 1 if pages else 1
                margin = "right" if match[1] == "h" else "bottom"
                found.append(
                    f"something runs {match[2]} pt into the {margin} margin near page {page}"
                )
        return found

    def failure(self, engine: str, source: str, stderr: str) -> ToolError:
        error = _ERROR.search(self.text)
        if error is None:
            reason = stderr.strip() or self.text.strip()[-300:] or "it wrote no PDF"
            return ToolError(f"{engine} failed: {reason}", "Check that TeX is fully installed.")
        reason = " ".join(re.sub(r"\n\(\w+\)", " ", error[1]).split())
        if "module 'luaotfload-main' not found" in self.text:
            hint = "Install it (Debian: texlive-luatex), or use xelatex."
            return ToolError(f"{engine} lacks the package luaotfload", hint)
        if absent := re.search(r"File [`'](.*?)' not found|Unknown option [`'](.*?)'", reason):
            hint = (
                f"Install the TeX package that has {absent[1] or absent[2]}, or correct the name."
            )
            return ToolError(f"{engine} failed: {reason}", hint)
        rest = self.text[error.end() :]
        if reason.startswith("Undefined control") and (name := re.match(r"\n.*(\\\w+) *\n", rest)):
            reason = f"the command {name[1]} is not defined"
        if at := re.search(r"(?m)^l\.(\d+) (.*)", rest):
            near, number = at[2].strip(), int(at[1])
            if len(near) < 16:  # only the end of a formula or an environment
                near = " ".join(source.split("\n")[max(0, number - 3) : number])[-100:]
            reason += f", near: {near}"
        hint = (
            "Look at the math or TeX written there; header-includes can load a package for it. "
            "--to latex writes the file that TeX read."
        )
        return ToolError(f"{engine} failed: {reason}", hint)
