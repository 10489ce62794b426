"""The last verdict on each entry, for the preview. A changed entry has none."""

import json
from pathlib import Path

from thesis_cite.bibliography import Csl
from thesis_cite.storage.cache import Cache, digest
from thesis_cite.verify.verdicts import Status, Verdict


def remember_verdict(root: Path, csl: Csl, verdict: Verdict) -> None:
    record = [verdict.status, [check.message for check in verdict.checks]]
    _shelf(root).put(digest(csl), json.dumps(record).encode())


def recall_verdict(root: Path, csl: Csl) -> tuple[Status | None, list[str]]:
    status, findings = json.loads(_shelf(root).get(digest(csl)) or "[null, []]")
    return status and Status(status), findings


def _shelf(root: Path) -> Cache:
    return Cache.of(root).shelf("verdicts")
