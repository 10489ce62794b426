"""The embedder that a project's `embeddings` setting names."""

from thesis_cite.project.loading import Project
from thesis_cite.services.models import open_embedder
from thesis_cite.services.models.local import LocalModel, is_local
from thesis_cite.services.models.model import Embedder

DEFAULT = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_OFF = ("", "off", "no", "false")
_FORMS = "Write off, local, local/HF-NAME, local/FOLDER, gemini/NAME or openai/NAME."


def embedder_for(project: Project) -> Embedder | None:
    """Asks nobody and loads nothing yet. Raises UsageError."""
    setting = project.values.get("embeddings")
    if setting is None or setting.value is None or str(setting.value).strip().lower() in _OFF:
        return None
    choice = setting.text().strip()
    if is_local(choice):
        model = LocalModel(choice, DEFAULT, project.root)
        return Embedder(model.identity, model.embed)
    if not choice.startswith(("gemini/", "openai/")):
        setting.refuse(_FORMS)
    return open_embedder(choice)
