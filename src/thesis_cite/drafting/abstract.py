"""The abstract: written last, from the thesis alone, and without citations."""

from pydantic import BaseModel

from thesis_cite.drafting import guard
from thesis_cite.drafting.attribution import new_names
from thesis_cite.drafting.author import Author
from thesis_cite.drafting.brief import Brief
from thesis_cite.drafting.chapters import gist, own_chapters
from thesis_cite.drafting.samples import is_unset
from thesis_cite.editing.changeset import Changeset
from thesis_cite.editing.settings import set_settings
from thesis_cite.editing.versions import save
from thesis_cite.editing.wording import prose_of
from thesis_cite.manuscript.prose import count_words, quotations
from thesis_cite.progress import Progress
from thesis_cite.project import Project
from thesis_cite.services.models import BadAnswer
from thesis_cite.storage.history import Version

# Three times what a word takes.
_CHARACTERS_A_WORD = 22


class Abstract(BaseModel):
    text: str


def write_abstract(
    project: Project, brief: Brief, author: Author, progress: Progress
) -> Version | None:
    chapters = own_chapters(project)
    prose = "\n".join(map(prose_of, chapters))
    known = set(guard.numbers(prose))

    words = min(250, max(50, brief.words // 25))
    longest = words * _CHARACTERS_A_WORD

    def complaint(abstract: Abstract) -> str | None:
        text = guard.one_line(abstract.text)
        if len(abstract.text) >= longest:
            return f"it is far longer than {words} words"
        if found := guard.lookalikes(text):
            return f"it holds a citation or a link: {found[0]}"
        if names := new_names(text, prose):
            return f"the thesis does not name {names[0]}"
        if new := set(guard.numbers(text)) - known:
            return f"the thesis does not have the number {min(new)}"
        if any(count_words(text[slice(*span)]) > 2 for span in quotations(text)):
            return "an abstract quotes nothing"
        return None if count_words(text) else "it is empty"

    data = {"thesis": brief.for_model(), "contents": gist(chapters, 8000), "words": words}
    try:
        with author.attempt():
            text = author.ask("abstract", data, Abstract, complaint, limits={"text": longest}).text
    except BadAnswer as error:
        progress.say(f"No abstract was written: {error.message}.")
        return None
    changes, settings = Changeset(), {"abstract": guard.as_paragraph(guard.as_text(text))}
    if brief.topic and is_unset(project, "title"):  # the outline was the writer's own
        settings["title"] = guard.as_text(brief.topic)
    set_settings(changes, project, settings)
    progress.say("Wrote the abstract to thesis.yaml.")
    return save(project, "draft", changes.changes(), author.model.name)
