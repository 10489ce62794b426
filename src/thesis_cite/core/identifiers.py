"""How DOIs and arXiv IDs are written. The patterns are parts for larger regular expressions."""

import re

#: A DOI up to its slash. Where the rest ends depends on the text around it.
DOI_PREFIX = r"10\.\d{4,9}/"
DOI = rf"{DOI_PREFIX}\S+"
DOI_HOST = r"(?:dx\.|www\.)?doi\.org/"
#: Without a version, in the form since 2007 or the one before.
ARXIV_ID = r"(?:\d{4}\.\d{4,5}|[a-z-]+(?:\.[A-Z]{2})?/\d{7})"


def doi_url(doi: str) -> str:
    return f"https://doi.org/{doi}"


def arxiv_url(identifier: str) -> str:
    return f"https://arxiv.org/abs/{bare_arxiv_id(identifier)}"


def arxiv_doi(identifier: str) -> str:
    """Return the DOI that arXiv registers for a preprint."""
    return f"10.48550/arXiv.{identifier}"


def bare_arxiv_id(written: str) -> str:
    return re.sub(r"(?i)^arxiv:\s*", "", written.strip())
