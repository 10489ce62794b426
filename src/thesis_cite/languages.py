"""Every word that we print, in each language that we know. Other languages get English."""

import re
from dataclasses import dataclass

_CODES = ("en", "de", "fr", "es")
_WORDS = {
    "name": ("english", "deutsch", "français", "español"),
    "references": ("References", "Literaturverzeichnis", "Bibliographie", "Bibliografía"),
    "and": ("and", "und", "et", "y"),
}
#: CSL's locators, with the abbreviation that citeproc recognises in each language first.
LOCATORS = {
    "page": ("p. pp. page pages", "S. Seite Seiten", "p. pp.", "p. pp. pág. págs. página"),
    "chapter": ("chap. chaps. chapter ch.", "Kap. Kapitel", "chap. chapitre", "cap. capítulo"),
    "section": ("sec. secs. section", "Abschn. Abschnitt", "sect.", "sec. sección"),
    "paragraph": ("para. paras. paragraph", "Abs. Absatz", "paragr. paragraphe", "párr. párrafo"),
    "volume": ("vol. vols. volume", "Bd. Bde. Band", "vol.", "vol. volumen"),
    "figure": ("fig. figs. figure", "Abb. Abbildung", "fig.", "fig. figura"),
    "column": ("col. cols. column", "Sp. Spalte", "col. colonne", "col. columna"),
    "line": ("l. ll. line lines", "Z. Zeile", "l. ligne", "l. línea"),
    "part": ("pt. part", "Teil", "part. partie", "pt. parte"),
}
_TAG = re.compile(r"[a-zA-Z]{2,3}(?:-[a-zA-Z0-9]{1,8})*")
_ENGLISH_NAMES = {"german": "de", "ngerman": "de", "french": "fr", "spanish": "es"}


@dataclass(frozen=True)
class Language:
    tag: str = "en-US"

    @property
    def code(self) -> str:
        return self.tag.partition("-")[0].lower()

    @property
    def is_known(self) -> bool:
        return self.code in _CODES

    def word(self, name: str) -> str:
        return _WORDS[name][self._column]

    def locator_labels(self, locator: str) -> list[str]:
        return LOCATORS[locator][self._column].split()

    @property
    def _column(self) -> int:
        return _CODES.index(self.code) if self.is_known else 0


def language(written: str) -> Language | None:
    """From `de`, `de-AT`, `de_DE` or `German`; None if it is no language."""
    names = _ENGLISH_NAMES | dict(zip(_WORDS["name"], _CODES, strict=True))
    tag = names.get(written.strip().lower(), written.strip().replace("_", "-"))
    first, dash, rest = tag.partition("-")
    return Language(first.lower() + dash + rest) if _TAG.fullmatch(tag) else None
