"""Real look-ups, for `make test-live`. The file's name keeps pytest from finding it by itself."""

import os

import pytest
from pydantic import BaseModel

from thesis_cite.services import Services
from thesis_cite.services.models import is_configured, open_embedder, open_model

WATER = "10.1126/science.169.3946.635"
RETRACTED = "10.1016/S0140-6736(97)11096-0"
DATACITE = "10.5281/zenodo.8242099"
UNKNOWN = "10.1126/no-such-article.0000"


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    with Services(tmp_path_factory.mktemp("live")) as opened:
        yield opened


def test_doi(services):
    assert services.doi.work(WATER).csl["author"][0]["family"] == "Frank"
    assert services.doi.work(DATACITE).csl["publisher"] == "Zenodo"
    assert services.doi.work(UNKNOWN) is None
    assert services.doi.exists(DATACITE) and not services.doi.exists(UNKNOWN)


@pytest.mark.parametrize("name", ["crossref", "openalex"])
def test_retractions(services, name):
    index = getattr(services, name)
    assert index.work(RETRACTED).retracted and not index.work(WATER).retracted
    assert index.work(UNKNOWN) is None


@pytest.mark.parametrize("name", ["crossref", "openalex", "semantic_scholar"])
def test_search(services, name):
    found = getattr(services, name).search("The structure of ordinary water?", 20)
    assert any("ordinary water" in work.csl.get("title", "").lower() for work in found)


def test_unpaywall(services):
    if not services.unpaywall.available:
        pytest.skip("THESIS_CITE_EMAIL is not set")
    assert services.unpaywall.pdf_urls("10.1038/s41467-019-09799-2")
    assert services.unpaywall.pdf_urls(DATACITE) == []


def test_arxiv(services):
    assert "Markov bases" in services.arxiv.work("1605.08386").csl["title"]
    assert services.arxiv.work("1605.99999") is None


def test_openlibrary(services):
    assert services.openlibrary.work("9780316030571").csl["title"] == "Use of Weapons"


def test_pubmed(services):
    for identifier in ("31209238", "PMC6572829"):
        assert services.pubmed.work(identifier).csl["DOI"] == "10.1038/s41467-019-09799-2"
    assert services.pubmed.work("999999999") is None


def test_perplexity(services):
    if not services.perplexity.available:
        pytest.skip("PERPLEXITY_API_KEY is not set")
    assert services.perplexity.search("How fast do salt marshes grow?")


def test_links(services):
    assert "Pandoc" in services.web.get("https://pandoc.org/").text
    assert not services.web.exists("https://pandoc.org/no-such-page.html")


def test_model():
    class Year(BaseModel):
        year: int

    if not is_configured(None):
        pytest.skip("THESIS_CITE_MODEL is not set")
    model = open_model(None)
    assert model.ask("Which year is named?", {"text": "Built in 1962."}, Year).year == 1962
    assert model.usage.input_tokens


def test_embedder():
    if not (name := os.environ.get("THESIS_CITE_TEST_EMBEDDER")):
        pytest.skip("THESIS_CITE_TEST_EMBEDDER is not set")
    ebb, tax = open_embedder(name).embed(["ebb and flood", "income tax"])
    assert ebb != tax
