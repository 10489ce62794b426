"""How often a question finds its page in English papers, asked in German and in English."""

import argparse
import tempfile
from pathlib import Path

from thesis_cite.project.loading import Overrides, load_project
from thesis_cite.sources.evidence.index import PassageIndex, embedder_for
from thesis_cite.sources.fulltext.library import full_text_of

# A model wrote each question for one passage: the file's first letters, the sheet, the question.
QUESTIONS = """\
colavizza 5|Welche Dienste lesen Literaturangaben automatisch aus?|Which tools pull references out automatically?
colavizza 7|Wozu dient eine erste Auszeichnung von Hand?|What is a first round of tagging by hand good for?
colavizza 10|Welche Arten antiker Quellen werden in der Altphilologie zitiert?|What kinds of ancient material do classicists cite?
colavizza 13|Warum muss man eine Stichprobe von Verweisen annotieren?|Why must a sample of references be annotated?
colavizza 15|Fehlende Normdateien erschweren die eindeutige Zuordnung|Missing authority files make identification hard
hindawi 1|Herzschwäche mindert die Lebensqualität älterer Menschen|A weak heart lowers older people's quality of life
hindawi 2|Wie wurden die Teilnehmer für die Gruppengespräche gewonnen?|How were people recruited for the group interviews?
hindawi 3|Der Austausch mit anderen Betroffenen lindert die Einsamkeit|Meeting fellow sufferers eases loneliness
hindawi 3|Die Kranken vertrauen ihrem Hausarzt kaum|Patients hardly trust their family doctor
hindawi 4|Ein Apotheker klärt über Nebenwirkungen auf|A pharmacist explains adverse effects
keim 1|Die Beziehungen zwischen Entwicklungsartefakten sind oft unklar|How development artefacts relate is often unclear
keim 3|Frühere Arbeiten beruhen meist auf maschinellem Lernen|Earlier work mostly rests on machine learning
keim 6|Faustregeln prüfen Beziehungen zwischen Bausteinen und Schnittstellen|Rules of thumb check relations of components and interfaces
keim 8|Mit welchen Kennzahlen wird das Verfahren bewertet?|By which measures is the method evaluated?
keim 9|Die Vergleichsverfahren haben eine höhere Trefferquote als Genauigkeit|The baselines are higher in recall than in precision
robinson 1|Auch Einzelgänger unter den Tierarten erkennen Artgenossen wieder|Even solitary animals recognise their own kind
robinson 3|Warum wurden Jungtiere statt ausgewachsener Robben untersucht?|Why were young seals studied instead of grown ones?
robinson 4|Die Versuche dauerten eine Stunde und wurden gefilmt|The experiments took an hour and were filmed
robinson 6|Wie wurden die Hormonwerte frei lebender Jungtiere verglichen?|How were the hormone levels of free pups compared?
robinson 8|Reviernachbarn werden mit der Zeit friedlicher|Territorial neighbours grow more peaceful with time
"""  # noqa: E501


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pdfs", type=Path, help="the folder of the papers in docs/passages.md")
    parser.add_argument("--embeddings", default="local")
    arguments = parser.parse_args()
    files = sorted(arguments.pdfs.glob("*.pdf"))
    texts = [full_text_of(file.stem, file.read_bytes(), file.name, {}) for file in files]
    rows = [line.split("|") for line in QUESTIONS.splitlines()]
    print(f"Of {len(rows)} questions, how many find the page first / among 8 passages:")
    for setting in ("off", arguments.embeddings):
        project = load_project([], Overrides(settings={"embeddings": setting}), empty=True)
        with (
            tempfile.TemporaryDirectory() as folder,
            PassageIndex(Path(folder), embedder_for(project)) as index,
        ):
            index.update(texts)
            for column, language in (1, "German"), (2, "English"):
                for is_known, scope in (False, "all sources"), (True, "its source"):
                    hits = []
                    for row in rows:
                        start, sheet = row[0].split()
                        [key] = (text.key for text in texts if text.key.startswith(start))
                        found = index.search(row[column], [key] if is_known else None)
                        hits.append([(p.key, p.sheet) == (key, int(sheet)) for p in found])
                    first, among = sum(any(hit[:1]) for hit in hits), sum(map(any, hits))
                    print(f"embeddings {setting}, {language}, in {scope}: {first} / {among}")


if __name__ == "__main__":
    main()
