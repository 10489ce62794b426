"""IDs that two git branches gave to different works, and the citations that each side wrote."""

import contextlib
import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from thesis_cite.bibliography.checks import is_one_work
from thesis_cite.bibliography.identity import Fingerprint
from thesis_cite.bibliography.lock import LOCK_FILE, is_still
from thesis_cite.bibliography.model import Bibliography, Csl
from thesis_cite.bibliography.read import read_bibliography
from thesis_cite.core.cache import content_digest, digest
from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic, InputError
from thesis_cite.core.files import SOURCES, read_or_none
from thesis_cite.core.regex import regex
from thesis_cite.core.text import decode, text_of
from thesis_cite.core.workspace import Workspace
from thesis_cite.markdown.markers import ANY_KEY
from thesis_cite.markdown.rules import apply_rules
from thesis_cite.project import discovery
from thesis_cite.project.git.repository import CONFLICT, Merge, Repository
from thesis_cite.project.loading import Project

SIDES = ("ours", "theirs")
#: The share of its surroundings that a citation keeps if it is still the same one.
ALIKE = 0.75

_BLANK_LINE = regex(r"\n[ \t]*\n")
_NEAR, _FAR = 50, 400
_ENTRY_KEY = regex(r"""(?i)(?:\bid["']?\s*:\s*["']?|@\w+\s*[{(]\s*|(?=cite_\d))([^\s"',:}]+)""")
_HINT = "Run `thesis-cite repair --write`: it keeps both works, each under its own ID."
_IF_MOVED = " Then give the moved marker the ID of its work yourself."
_IF_MEANT = " If this marker is right, add <!-- thesis-cite: ignore changed-source -->."
_FORMAT = 1


class Mention(NamedTuple):
    """A key in a text. Other keys are left out of its surroundings, as they may change."""

    key: str
    file: str
    start: int
    end: int
    #: The side of a merge that wrote it, where that is known.
    side: str
    line: Sequence[str]
    near: Sequence[str]
    far: Sequence[str]


#: For a mention in the present text, the one that a side of a merge wrote.
Origins = dict[Mention, Mention]


def find_mentions(
    file: str, text: str, side: str = "", keys: Collection[str] | None = None
) -> Iterator[Mention]:
    """Yield each of the keys in a text. Each half of a conflict is read without the other."""
    conflicts = list(CONFLICT.finditer(text)) if "<<<<<<<" in text else []
    for match in ANY_KEY.finditer(text) if keys is None else _find(keys, text):
        key, (start, end) = match[0].replace("\\", ""), match.span()
        if keys is not None and key not in keys:
            continue
        before, after, wrote = text[max(start - _FAR, 0) : start], text[end : end + _FAR], side
        for conflict in (c for c in conflicts if c.start() <= start < c.end()):
            wrote = SIDES[start >= conflict.start("theirs")]
            before = (text[: conflict.start()] + text[conflict.start(wrote) : start])[-_FAR:]
            after = (text[end : conflict.end(wrote)] + text[conflict.end() :])[:_FAR]
        before, after = ANY_KEY.sub("", before), ANY_KEY.sub("", after)
        line = before.rpartition("\n")[2], after.partition("\n")[0]
        near = (
            " ".join(_BLANK_LINE.split(before)[-1].split())[-_NEAR:],
            " ".join(_BLANK_LINE.split(after)[0].split())[: _NEAR // 2],
        )
        yield Mention(key, file, start, end, wrote, line, near, (before, after))


def _find(keys: Collection[str], text: str) -> Iterator[re.Match[str]]:
    """Search for a few keys, which is much faster than to search for any."""
    spelled = "|".join(re.escape(key).replace("_", r"\\?_") for key in keys)
    for found in re.finditer(spelled, text) if keys else ():
        if match := ANY_KEY.match(text, found.start()):
            yield match


def likeness(old: Mention, new: Mention) -> float:
    if new.side not in ("", old.side):
        return 0
    if old.file == new.file and old.line == new.line:
        return 1
    return _share(old.near, new.near)


def trace(olds: Iterable[Mention], news: Sequence[Mention], least: float = ALIKE) -> Origins:
    """Pair the new mentions with old ones, the most similar first."""
    scored = [
        ((score, old.file == new.file, _share(old.far, new.far), old.key == new.key), old, new)
        for old in olds
        for new in news
        if (score := likeness(old, new)) >= least
    ]
    origins: Origins = {}
    for _, old, new in sorted(scored, key=lambda row: row[0], reverse=True):
        if new not in origins and old not in origins.values():
            origins[new] = old
    return origins


def _share(one: Sequence[str], other: Sequence[str]) -> float:
    from rapidfuzz.distance import Indel

    length = sum(map(len, (*one, *other)))
    return sum(map(Indel.similarity, one, other)) / length if length else 0


@dataclass
class Additions:
    """Holds what the two sides of a merge have added."""

    #: The new works by side and key. A work that both added is described as ours has it.
    works: dict[str, dict[str, Fingerprint]] = field(default_factory=dict)
    #: Where each side cited them.
    mentions: list[Mention] = field(default_factory=list)

    @property
    def collisions(self) -> list[str]:
        ours, theirs = (self.works.get(side, {}) for side in SIDES)
        return [key for key, work in theirs.items() if ours.get(key, work) != work]

    def meaning(self, mention: Mention) -> Fingerprint:
        """Return the work that a side's mention was written for."""
        return self.works[mention.side][mention.key]

    def work_in(self, csl: Csl) -> Fingerprint | None:
        """Return the new work that an entry is, if it is one of them."""
        works = [work for side in self.works.values() for work in side.values()]
        if (exact := Fingerprint.of(csl)) in works:
            return exact
        return next((work for work in works if is_still(work, csl)), None)

    def trace_reworded(
        self, git: Repository, merge: Merge, now: Bibliography, news: list[Mention], known: Origins
    ) -> Origins:
        """Pair the mentions of colliding IDs that `trace` left over, each within its file."""
        reworded: Origins = {}
        lost = [old for old in self.mentions if old not in known.values()]
        for file, key in {(old.file, old.key) for old in lost if old.key in self.collisions}:
            olds = [m for m in lost if (m.file, m.key) == (file, key)]
            left = [m for m in news if (m.file, m.key, m.side) == (file, key, "")]
            left = [m for m in left if m not in known]
            for work in set(map(self.meaning, olds)) if left else ():
                keys = self.keys_of(work, now) - {key}
                rekeyed = _count_rekeyed(git, merge, file, keys, news, known)
                changed = [m for m in olds if self.meaning(m) == work][:rekeyed]
                olds = [m for m in olds if m not in changed]
            reworded |= trace(olds, left, least=0)
        return reworded

    def find_moved(
        self, git: Repository, merge: Merge, now: Bibliography, news: list[Mention], known: Origins
    ) -> Origins:
        """Return each mention that may be a misbound one which has left its words and its file."""
        lost: dict[tuple[str, Fingerprint], list[Mention]] = {}
        traced = set(known.values())
        for old in (m for m in self.mentions if m not in traced and m.key in self.collisions):
            holder = self.work_in(now[old.key].csl) if old.key in now else None
            if holder not in (None, self.meaning(old)):
                lost.setdefault((old.key, self.meaning(old)), []).append(old)
        moved: Origins = {}
        for (key, work), olds in lost.items():
            if left := [m for m in news if (m.key, m.side) == (key, "") and m not in known]:
                keys = self.keys_of(work, now) - {key}
                files = {m.file for m in (*olds, *left, *(m for m in news if m.key in keys))}
                if len(olds) > sum(_count_rekeyed(git, merge, f, keys, news, known) for f in files):
                    moved |= dict.fromkeys(left, olds[0])
        return moved

    def keys_of(self, work: Fingerprint, now: Bibliography) -> set[str]:
        """Return the IDs and aliases that lead to one of the new works."""
        ids = {source.id for source in now.values() if self.work_in(source.csl) == work}
        return ids | {alias for alias, owners in now.aliases.items() if owners[0] in ids}


def _count_rekeyed(
    git: Repository, merge: Merge, file: str, keys: set[str], news: list[Mention], known: Origins
) -> int:
    """Count a file's untraced markers with a work's later keys, now or since the merge.

    Each stands for an old marker whose key the writer has changed.
    """
    older = (v for key in keys for v in git.versions_around(key, git.root / file, merge))
    found = [known, news, *(find_mentions(file, text_of(v), keys=keys) for v in older)]
    counts = [sum(m.file == file and m.key in keys for m in each) for each in found]
    return max(counts) - counts[0]


def check_merges(project: Project) -> tuple[Diagnostic, ...]:
    """Report what recent git merges have bound to the other side's work."""
    files = project.bibliography_files
    merges = Repository(project.root).merges(files) if files else []
    if not merges:
        return ()
    texts = (part for c in project.chapters for part in (c.file.name, c.file.data))
    lists = [content_digest(path) for path in (*files, project.root / LOCK_FILE)]
    all_is_well = digest("merged", _FORMAT, merges, lists, *texts)
    if project.cache.get(all_is_well) is not None:
        return ()
    faults: list[Diagnostic] = []
    for merge in merges:
        faults += merge_faults(project, merge, _cached_additions(project, merge))
    if not faults:
        project.cache.put(all_is_well, b"")
        return ()
    return apply_rules(faults, project.chapters, project.settings.rules)


def merge_faults(project: Project, merge: Merge, added: Additions) -> list[Diagnostic]:
    if not added.collisions:
        return []
    misbound = list(_misbound(project, merge, added))
    return misbound or list(_dropped(project, added) if merge.is_open else ())


def read_additions(project: Project, merge: Merge) -> Additions:
    """Compare the sides of a merge with their base. Raise InputError for an unreadable list."""
    git = Repository(project.root)
    base = git.base_of(merge)
    old, *lists = (bibliography_at(project, commit) for commit in (base, merge.ours, merge.theirs))
    ours, theirs = (found.select(key for key in found if key not in old) for found in lists)
    added = Additions({"ours": {s.id: Fingerprint.of(s.csl) for s in ours}, "theirs": {}})
    for source in theirs:
        twins = [other for other in ours if is_one_work(other, source)]
        twin = min(twins, key=lambda other: other.id != source.id, default=source)
        added.works["theirs"][source.id] = Fingerprint.of(twin.csl)
    for side, commit in zip(SIDES, (merge.ours, merge.theirs), strict=True):
        for path in (path for path in git.changed(base, commit) if may_cite(project, path)):
            text = text_of(git.read(commit, path))
            added.mentions += find_mentions(git.name(path), text, side, added.works[side])
    return added


def may_cite(project: Project, path: Path) -> bool:
    is_text = path.suffix.lower() in discovery.SUFFIXES
    is_text &= not path.is_relative_to(project.root / SOURCES)
    return is_text or any(path == chapter.file.path for chapter in project.chapters)


def bibliography_at(project: Project, commit: str) -> Bibliography:
    """Read the bibliography as a commit has it. Raise InputError for an unreadable one."""
    git = Repository(project.root)
    files = (decode(p, data) for p in project.bibliography_files if (data := git.read(commit, p)))
    return bibliography_of(project, {file.path: file.text for file in files})


def bibliography_of(project: Project, texts: Mapping[Path, str]) -> Bibliography:
    """Read the bibliography's files as if they held these texts."""
    filled = {path: text for path, text in texts.items() if text}
    workspace = Workspace({path.resolve(): text for path, text in filled.items()})
    return read_bibliography(list(filled), project.pandoc, workspace=workspace)


def _cached_additions(project: Project, merge: Merge) -> Additions:
    """Return a merge's additions if IDs may collide in it. Commits never change, so keep them."""
    git, cache = Repository(project.root), project.cache.namespace("merges")
    files = project.bibliography_files
    key = digest(_FORMAT, merge, list(map(git.name, files)))
    if stored := cache.get(key):
        works, mentions = json.loads(stored)
        works = {side: {k: Fingerprint(**w) for k, w in new.items()} for side, new in works.items()}
        return Additions(works, [Mention(*m[:5], *map(tuple, m[5:])) for m in mentions])
    base, ours, theirs = (
        {key for path in files for key in _ENTRY_KEY.findall(text_of(git.read(commit, path)))}
        for commit in (git.base_of(merge), merge.ours, merge.theirs)
    )
    added = Additions()
    with contextlib.suppress(InputError):
        added = read_additions(project, merge) if ours & theirs - base else added
    cache.put(key, json.dumps([added.works, added.mentions], default=vars).encode())
    return added


def _misbound(project: Project, merge: Merge, added: Additions) -> Iterator[Diagnostic]:
    git = Repository(project.root)
    keys = {mention.key for mention in added.mentions}
    now = {source.id: added.work_in(source.csl) for source in project.bibliography.select(keys)}
    # A work that `merge` or `remove` has retired was given up on purpose.
    retired = project.lock.retired.values()
    suspects = [
        old
        for old in added.mentions
        if now.get(old.key) not in (None, meant := added.meaning(old)) and meant not in retired
    ]
    chapters = {git.name(chapter.file.path): chapter for chapter in project.chapters}
    # A marker in a file that is not built has not moved.
    texts = {m.file: "" for m in added.mentions if m.file not in chapters}
    texts = {name: text_of(read_or_none(git.root / name)) for name in texts}
    texts |= {name: chapter.text for name, chapter in chapters.items()}

    def present(keys: set[str] | None) -> list[Mention]:
        return [m for name, text in texts.items() for m in find_mentions(name, text, keys=keys)]

    # Tracing takes time, and after a settled merge nothing looks like a suspect.
    near = present({old.key for old in suspects}) if suspects else []
    wanted = Counter(map(added.meaning, suspects) if near else ())
    if not any(
        old.file == new.file or likeness(old, new) >= ALIKE for old in suspects for new in near
    ) and all(len(present(added.keys_of(w, project.bibliography))) >= n for w, n in wanted.items()):
        return
    news = present(None)
    origins = trace(added.mentions, news)
    reworded = added.trace_reworded(git, merge, project.bibliography, news, origins)
    moved = added.find_moved(git, merge, project.bibliography, news, origins | reworded)
    for new, old in (origins | reworded | moved).items():
        citations = chapters[new.file].citations if new.file in chapters else []
        cited = (c.range for c in citations if c.key == old.key)
        span = next((span for span in cited if span.start <= new.start < span.end), None)
        if span and old in suspects:
            written = "in this file" if new in reworded else "here"
            written = f"in {old.file}, perhaps in this sentence," if new in moved else written
            message = (
                f"{new.key} was written {written} for {added.meaning(old)}, "
                f"but since a git merge it is {now[new.key]}"
            )
            hint = _HINT + _IF_MOVED * (new in moved) + _IF_MEANT * (new not in origins)
            yield Diagnostic(Code.CHANGED_SOURCE, span.place, message, hint)


def _dropped(project: Project, added: Additions) -> Iterator[Diagnostic]:
    bibliography = project.bibliography
    sources = (s for key in bibliography for s in (bibliography[key], *bibliography.repeats(key)))
    bibliography.select(bibliography)
    kept = {added.work_in(source.csl) for source in sources} | set(project.lock.retired.values())
    for key in (key for key in added.collisions if key in bibliography):
        for work in (new[key] for new in added.works.values() if new[key] not in kept):
            message = f"the other side of this git merge has {key} for {work}, which would be lost"
            yield Diagnostic(Code.CHANGED_SOURCE, bibliography[key].place, message, _HINT)
