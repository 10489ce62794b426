"""Every word that we print, in each language that we know. Other languages get English."""

import datetime
import re
from dataclasses import dataclass
from string import ascii_lowercase

from thesis_cite.core.regex import regex

#: The first value of a counter, in a pattern of numbers.
COUNTER = regex("1|[iI]|a{1,3}|A{1,3}")

_CODES = ("en", "de", "fr", "es")
_WORDS = {
    "name": ("english", "deutsch", "français", "español"),
    "references": ("References", "Literaturverzeichnis", "Bibliographie", "Bibliografía"),
    "and": ("and", "und", "et", "y"),
    "to": ("to", "bis", "à", "a"),
    "contents": ("Contents", "Inhaltsverzeichnis", "Table des matières", "Índice"),
    "figures": (
        "List of Figures",
        "Abbildungsverzeichnis",
        "Table des figures",
        "Índice de figuras",
    ),
    "tables": ("List of Tables", "Tabellenverzeichnis", "Liste des tableaux", "Índice de tablas"),
    "abstract": ("Abstract", "Zusammenfassung", "Résumé", "Resumen"),
    "keywords": ("Keywords", "Schlagwörter", "Mots-clés", "Palabras clave"),
    "acknowledgements": ("Acknowledgements", "Danksagung", "Remerciements", "Agradecimientos"),
    "notes": ("Notes", "Anmerkungen", "Notes", "Notas"),
    "fig": ("Figure", "Abbildung", "Figure", "Figura"),
    "tbl": ("Table", "Tabelle", "Tableau", "Tabla"),
    "eq": ("Equation", "Gleichung", "Équation", "Ecuación"),
    "lst": ("Listing", "Listing", "Listing", "Listado"),
    "alg": ("Algorithm", "Algorithmus", "Algorithme", "Algoritmo"),
    "thm": ("Theorem", "Satz", "Théorème", "Teorema"),
    "lem": ("Lemma", "Lemma", "Lemme", "Lema"),
    "cor": ("Corollary", "Korollar", "Corollaire", "Corolario"),
    "prp": ("Proposition", "Proposition", "Proposition", "Proposición"),
    "cnj": ("Conjecture", "Vermutung", "Conjecture", "Conjetura"),
    "def": ("Definition", "Definition", "Définition", "Definición"),
    "exm": ("Example", "Beispiel", "Exemple", "Ejemplo"),
    "exr": ("Exercise", "Aufgabe", "Exercice", "Ejercicio"),
    "rem": ("Remark", "Bemerkung", "Remarque", "Observación"),
    "sol": ("Solution", "Lösung", "Solution", "Solución"),
    "proof": ("Proof", "Beweis", "Démonstration", "Demostración"),
    "part": ("Part", "Teil", "Partie", "Parte"),
    "fn": ("Note", "Anmerkung", "Note", "Nota"),
    "acronyms": ("Abbreviations", "Abkürzungsverzeichnis", "Abréviations", "Abreviaturas"),
    "symbols": ("List of Symbols", "Symbolverzeichnis", "Liste des symboles", "Lista de símbolos"),
    "glossary": ("Glossary", "Glossar", "Glossaire", "Glosario"),
    "index": ("Index", "Register", "Index", "Índice analítico"),
    "see": ("see", "siehe", "voir", "véase"),
    "seealso": ("see also", "siehe auch", "voir aussi", "véase también"),
    "committee": ("Committee", "Prüfungskommission", "Jury", "Tribunal"),
    "sec": ("Section", "Abschnitt", "Section", "Sección"),
    "chapter": ("Chapter", "Kapitel", "Chapitre", "Capítulo"),
    "appendix": ("Appendix", "Anhang", "Annexe", "Anexo"),
    "colon": (":", ":", "\xa0:", ":"),
    "quotes": ("“ ” ‘ ’", "„ “ ‚ ‘", "«\xa0 \xa0» “ ”", "« » “ ”"),
    "babel": ("english", "ngerman", "french", "spanish"),
    "by": ("submitted by", "vorgelegt von", "présenté par", "presentado por"),
    "programme": ("Programme", "Studiengang", "Formation", "Programa"),
    "course": ("Course", "Lehrveranstaltung", "Cours", "Asignatura"),
    "student-id": ("Student ID", "Matrikelnummer", "Numéro d’étudiant", "Número de matrícula"),
    "supervisor": ("Supervisor", "Betreuung", "Direction", "Dirección"),
    "second-supervisor": ("Second supervisor", "Zweitbetreuung", "Codirection", "Codirección"),
    "place-date": ("Place, date", "Ort, Datum", "Lieu, date", "Lugar y fecha"),
    "signature": ("Signature", "Unterschrift", "Signature", "Firma"),
    "declaration": (
        "Declaration of Authorship",
        "Eigenständigkeitserklärung",
        "Déclaration sur l’honneur",
        "Declaración de autoría",
    ),
    "declaration-alone": (
        "I wrote this thesis myself and used no sources or aids but those that it names.",
        "Ich habe diese Arbeit selbstständig verfasst und nur die darin genannten Quellen und "
        "Hilfsmittel benutzt.",
        "J’ai rédigé ce travail moi-même, sans autres sources ni aides que celles qu’il mentionne.",
        "He redactado este trabajo por mi cuenta, sin más fuentes ni ayudas que las que en él se "
        "indican.",
    ),
    "declaration-models": (
        "A language model drafted or changed text in this thesis. Apart from that, I used no "
        "sources or aids but those that it names.",
        "Ein Sprachmodell hat Text dieser Arbeit entworfen oder geändert. Darüber hinaus habe ich "
        "nur die darin genannten Quellen und Hilfsmittel benutzt.",
        "Un modèle de langage a rédigé ou modifié du texte de ce travail. Pour le reste, je n’ai "
        "utilisé que les sources et les aides qu’il mentionne.",
        "Un modelo de lenguaje ha redactado o modificado texto de este trabajo. Aparte de ello, no "
        "he usado más fuentes ni ayudas que las que en él se indican.",
    ),
    "declaration-marks": (
        "Every passage taken from another work, in its words or in its substance, is marked as "
        "such.",
        "Jede Stelle, die ich wörtlich oder sinngemäß einem anderen Werk entnommen habe, ist als "
        "solche gekennzeichnet.",
        "Tout passage emprunté à un autre ouvrage, dans sa lettre ou son esprit, est signalé.",
        "Todo pasaje tomado de otra obra, en su letra o en su sentido, está señalado.",
    ),
    "researchers": ("researchers", "Forschende", "des chercheurs", "unos investigadores"),
    "models-title": (
        "Use of language models",
        "Einsatz von Sprachmodellen",
        "Utilisation de modèles de langage",
        "Uso de modelos de lenguaje",
    ),
    "models-lead": (
        "Language models were used for this work as follows. The list comes from the records of "
        "thesis-cite, and does not cover any use outside of it.",
        "Für diese Arbeit wurden Sprachmodelle wie folgt eingesetzt. Die Aufstellung stammt aus "
        "den Aufzeichnungen von thesis-cite und erfasst keinen Einsatz außerhalb davon.",
        "Des modèles de langage ont servi à ce travail comme suit. La liste provient des relevés "
        "de thesis-cite et ne couvre aucun autre usage.",
        "En este trabajo se han usado modelos de lenguaje como sigue. La lista procede de los "
        "registros de thesis-cite y no recoge ningún otro uso.",
    ),
    "models-head": (
        "Part | Use | Model | Date",
        "Teil | Einsatz | Modell | Datum",
        "Partie | Usage | Modèle | Date",
        "Parte | Uso | Modelo | Fecha",
    ),
    "models-whole": ("Whole work", "Gesamte Arbeit", "Ensemble du travail", "Todo el trabajo"),
    "models-unknown": ("Not recorded", "Nicht erfasst", "Non relevé", "No consta"),
    "models-outline": (
        "Outline proposed",
        "Gliederung vorgeschlagen",
        "Plan proposé",
        "Esquema propuesto",
    ),
    "models-research": (
        "Sources searched for and ranked",
        "Quellen gesucht und bewertet",
        "Sources recherchées et classées",
        "Fuentes buscadas y valoradas",
    ),
    "models-draft": ("Text drafted", "Text entworfen", "Texte rédigé", "Texto redactado"),
    "models-fill-missing": (
        "Evidence found",
        "Belege gesucht",
        "Références recherchées",
        "Referencias buscadas",
    ),
    "models-edit": (
        "Text changed by instruction",
        "Text nach Anweisung geändert",
        "Texte modifié sur instruction",
        "Texto modificado por indicación",
    ),
    "models-polish": ("Prose polished", "Sprache überarbeitet", "Style révisé", "Estilo revisado"),
    "date": (
        "{month} {day}, {year}",
        "{day}. {month} {year}",
        "{day} {month} {year}",
        "{day} de {month} de {year}",
    ),
    "months": (
        "January February March April May June July August September October November December",
        "Januar Februar März April Mai Juni Juli August September Oktober November Dezember",
        "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
        "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    ),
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
_TAG = regex(r"[a-zA-Z]{2,3}(?:-[a-zA-Z0-9]{1,8})*")
_ENGLISH_NAMES = {"german": "de", "ngerman": "de", "french": "fr", "spanish": "es"}


@dataclass(frozen=True)
class Language:
    tag: str = "en-US"
    chosen: tuple[tuple[str, str], ...] = ()
    """The writer's words in place of ours. `fig-prefix` is what a reference calls a `fig`."""

    @property
    def code(self) -> str:
        return self.tag.partition("-")[0].lower()

    @property
    def is_known(self) -> bool:
        return self.code in _CODES

    def word(self, name: str) -> str:
        return dict(self.chosen).get(name, _WORDS[name][self._column])

    def prefix(self, name: str) -> str:
        """Return what a reference prints before the number of such a thing."""
        return dict(self.chosen).get(f"{name}-prefix", self.word(name))

    def date(self, day: datetime.date) -> str:
        month = self.word("months").split()[day.month - 1]
        british = self.code == "en" and self.tag.lower() not in ("en", "en-us", "en-ca")
        pattern = "{day} {month} {year}" if british else self.word("date")
        number = "1er" if self.code == "fr" and day.day == 1 else day.day
        return pattern.format(day=number, month=month, year=day.year)

    def quotes(self, *, inner: bool) -> tuple[str, str]:
        marks = ("« » ‹ ›" if self.tag.lower() == "de-ch" else self.word("quotes")).split(" ")
        return marks[2 * inner], marks[2 * inner + 1]

    def locator_labels(self, locator: str) -> list[str]:
        return LOCATORS[locator][self._column].split()

    @property
    def _column(self) -> int:
        return _CODES.index(self.code) if self.is_known else 0


def roman(number: int) -> str:
    tens = ("", "x", "xx", "xxx", "xl", "l", "lx", "lxx", "lxxx", "xc")
    ones = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
    return "c" * (number // 100) + tens[number // 10 % 10] + ones[number % 10]


def counter_text(value: int, pattern: str) -> str:
    """Write a counter as a pattern such as "I.", "a)", "aa)" or "(1)" writes its first value."""

    def written(first: re.Match[str]) -> str:
        if first[0] == "1":
            return str(value)
        letters = ascii_lowercase[(value - 1) % 26] * len(first[0]) * ((value - 1) // 26 + 1)
        text = roman(value) if first[0] in "iI" else letters
        return text.upper() if first[0].isupper() else text

    return COUNTER.sub(written, pattern, count=1)


def spellings(*names: str) -> str:
    """Return a pattern for these words in any of our languages."""
    return "|".join(re.escape(word) for name in names for word in dict.fromkeys(_WORDS[name]))


def language(written: str) -> Language | None:
    """Parse `de`, `de-AT`, `de_DE` or `German`. Return None if it is no language."""
    names = _ENGLISH_NAMES | dict(zip(_WORDS["name"], _CODES, strict=True))
    tag = names.get(written.strip().lower(), written.strip().replace("_", "-"))
    first, dash, rest = tag.partition("-")
    return Language(first.lower() + dash + rest) if _TAG.fullmatch(tag) else None
