"""Settling a git merge in which both sides added sources: every work stays, under its own ID."""

import contextlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, count
from pathlib import Path

from thesis_cite.bibliography.identity import Fingerprint
from thesis_cite.bibliography.lock import LOCK_FILE, Lock, lock_in
from thesis_cite.bibliography.model import ALIASES, Bibliography
from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic, InputError, UsageError
from thesis_cite.core.files import EVIDENCE_FILE, SOURCES, read_or_none
from thesis_cite.core.regex import regex
from thesis_cite.core.text import Range, TextFile, decode, display_name
from thesis_cite.core.workspace import Workspace
from thesis_cite.markdown.edits import Edit, apply_edits, edit_chapter
from thesis_cite.markdown.patterns import ID
from thesis_cite.markdown.rules import apply_rules
from thesis_cite.markdown.syntax import scan, scan_settings
from thesis_cite.project import discovery
from thesis_cite.project.git import branches
from thesis_cite.project.git.branches import ALIKE, SIDES, find_mentions, likeness, trace
from thesis_cite.project.git.repository import CONFLICT, Merge, Overlap, Repository, taking
from thesis_cite.project.history import Change, History
from thesis_cite.project.loading import Overrides, Project
from thesis_cite.project.registry.files import (
    Entries,
    Pending,
    changed_text,
    list_of,
    renamed,
    split_entries,
)
from thesis_cite.project.registry.registry import following, highest, mentioned_numbers
from thesis_cite.project.versions import Changeset

_OFFSETS = regex(r"(?:page-offsets:.*\n)?(?:[ \t]+\S+: *-?\d+.*\n)*")
# The halves of a conflict may have different encodings, so that the file is no text.
_CONFLICT_BYTES = regex(rb"(?ms)^<{7}\s.*?^={7}\r?$.*?^>{7}(?!\S)")
_EVIDENCE_KEY = regex(r'("key"\s*:\s*")([^"]*)')
_BY_HAND = (
    "Keep the entries of both sides, by hand. Where one ID has two works, give the incoming "
    "one a new ID, in its entry and in its markers."
)
# While a merge is open, nearly every mention of a new ID comes from one of its sides.
_ALIKE_WHILE_OPEN = 0.5


@dataclass
class Settlement:
    project: Project
    changeset: Changeset = field(default_factory=Changeset)
    remarks: list[str] = field(default_factory=list)


def plan_settlement(paths: Sequence[Path], bibliography: Sequence[Path]) -> Settlement | None:
    """Return the changes that the newest unsettled merge needs, or None if there is none."""
    root = discovery.find_root(paths)
    History(root).recover()
    workspace = Workspace()
    settings = discovery.settings_file(root)
    found = [*filter(None, [settings]), *discovery.project_chapters(root, workspace), *paths]
    texts = _read_all(workspace, found)
    # The project is loaded as far as it can be read, with our side of each conflict.
    ours = (replace(file, text=taking("ours", file.text)) for file in texts.values())
    chapters = tuple(scan_settings(f) if f.path == settings else scan(f) for f in ours)
    project = Project(root, chapters, overrides=Overrides(bibliography), workspace=workspace)
    files = [*project.bibliography_files, root / LOCK_FILE, root / EVIDENCE_FILE]
    conflicted = [path for path in files if _is_conflicted(read_or_none(path))]
    merges = Repository(root).merges(project.bibliography_files)
    for merge in merges if project.bibliography_files else ():
        try:
            added = branches.read_additions(project, merge)
        except InputError:
            continue  # a side's own bibliography was broken
        if added.collisions or conflicted:
            settler = _Settler(project, merge, added, texts)
            is_due = (conflicted and merge is merges[0]) or merge.is_open or settler.is_misbound()
            if is_due and (settlement := settler.plan()).changeset:
                return settlement
    if conflicted:
        message = f"{display_name(conflicted[0])} has a conflict whose two sides git cannot name"
        raise UsageError(message, _BY_HAND)
    return None


def _read_all(workspace: Workspace, paths: Iterable[Path]) -> dict[Path, TextFile]:
    """Read those of the paths that are text files, conflicts and all."""
    texts = {}
    for path in paths:
        with contextlib.suppress(InputError):
            texts[path.resolve()] = workspace.read(path)
    return texts


def _is_conflicted(data: bytes | None) -> bool:
    return bool(_CONFLICT_BYTES.search(data or b""))


class _Settler:
    def __init__(
        self, project: Project, merge: Merge, added: branches.Additions, texts: dict[Path, TextFile]
    ) -> None:
        self.project, self.merge, self.added = project, merge, added
        self.git = Repository(project.root)
        self.commits = {"base": self.git.base_of(merge), "ours": merge.ours, "theirs": merge.theirs}
        self.read = project.workspace.read
        citing = dict.fromkeys(project.root / mention.file for mention in added.mentions)
        others = (p for p in citing if p.resolve() not in texts)
        self.texts = texts | _read_all(project.workspace, others)
        #: The side whose writer sits at this folder, and so owns what git does not track.
        self.local = SIDES[merge.is_replay]
        self.result = Settlement(project)
        self.say = self.result.remarks.append

    def is_misbound(self) -> bool:
        """Return whether a merge that is over has left a key with the wrong work."""
        lock, present = self.project.lock, self.present
        keys = [key for key in self.added.collisions if key in present]
        return any(
            len(set(self.held[key])) > 1
            or (lock.is_changed(key, present[key].csl) and self.held[key][0] is not None)
            for key in keys
        ) or bool(branches.merge_faults(self.project, self.merge, self.added))

    def plan(self) -> Settlement:
        lists = {path: self._settle_list(path) for path in self.project.bibliography_files}
        settled = branches.bibliography_of(self.project, lists)
        for side, key, target in self._moves():
            work = self.added.works[side][key]
            if target not in settled or self.added.work_in(settled[target].csl) != work:
                raise UsageError(f"the entry of {work} cannot be renamed in place", _BY_HAND)
            self.say(f"{work} was {key}, and is now {target}.")
        self._settle_lock(settled)
        self._settle_evidence()
        self._settle_markers()
        self._settle_full_texts()
        return self.result

    @cached_property
    def present(self) -> Bibliography:
        files = self.project.bibliography_files
        texts = {path: taking("ours", self.read(path).text) for path in files}
        return branches.bibliography_of(self.project, texts)

    @cached_property
    def held(self) -> dict[str, list[Fingerprint | None]]:
        """Return, for each ID that is new since the base, the new work that each entry is."""
        old = branches.bibliography_at(self.project, self.commits["base"])
        new = self.present.select(key for key in self.present if key not in old)
        return {
            first.id: [self.added.work_in(s.csl) for s in (first, *self.present.repeats(first.id))]
            for first in new
        }

    @cached_property
    def locks(self) -> dict[str, Lock]:
        path = self.project.root / LOCK_FILE
        locks = {name: lock_in(self.git.read(c, path)) for name, c in self.commits.items()}
        return locks | {"now": lock_in(read_or_none(path))}

    @cached_property
    def targets(self) -> dict[str, dict[str, str]]:
        """Return, for each side, the ID that each of its new keys has once the merge is settled."""
        given: dict[Fingerprint, str] = {}
        targets: dict[str, dict[str, str]] = {side: {} for side in SIDES}
        wanting = []
        for side in SIDES:
            for key, work in self.added.works[side].items():
                holders = [name for name, works in self.held.items() if work in works]
                if side == "ours":
                    # It was lost in the merge, and has been added again under a later ID.
                    again = [name for name in holders if name not in self.added.works["theirs"]]
                    targets[side][key] = again[0] if again and key not in holders else key
                    given.setdefault(work, targets[side][key])
                elif self.added.works["ours"].get(key) == work:
                    targets[side][key] = targets["ours"][key]
                elif work in given:
                    targets[side][key] = given[work]
                elif free := [name for name in holders if self._is_free(name, work, targets)]:
                    targets[side][key] = key if key in free else free[0]
                elif self._is_free(key, work, targets) and not any(self.held.get(key, ())):
                    targets[side][key] = key
                else:
                    wanting.append(key)
        taken = {*self.present, *self.present.aliases, *chain(*self.added.works.values())}
        taken |= {key for lock in self.locks.values() for key in (*lock.sources, *lock.retired)}
        numbered = following(highest(taken), mentioned_numbers(self.project))
        for key in wanting:
            names = numbered if ID.fullmatch(key) else (f"{key}-{n}" for n in count(2))
            targets["theirs"][key] = next(name for name in names if name not in taken)
        return targets

    def _is_free(self, key: str, work: Fingerprint, targets: dict[str, dict[str, str]]) -> bool:
        is_retired = self.locks["ours"].retired.get(key, work) != work
        return not (is_retired or any(key in side.values() for side in targets.values()))

    def _moves(self) -> Iterator[tuple[str, str, str]]:
        for side, targets in self.targets.items():
            yield from ((side, key, target) for key, target in targets.items() if key != target)

    def _entries_at(self, name: str, path: Path) -> Entries:
        data = self.git.read(self.commits[name], path) or b""
        return split_entries(path, decode(path, data).text)

    def _settle_list(self, path: Path) -> str:
        file = self.read(path)
        now = split_entries(path, taking("ours", file.text))
        base, ours, theirs = (self._entries_at(name, path) for name in self.commits)
        moved = self.targets["theirs"]
        twins = {key for key in moved if moved[key] in self.targets["ours"].values()}
        seen: Counter[str] = Counter()
        items = []
        for key, text in now.items:
            works = self.held.get(key, [])[seen[key] :]
            seen[key] += 1
            if not (key in moved and works[:1] == [self.added.works["theirs"][key]]):
                items.append((key, text))
            elif key not in twins or (moved[key] == key and seen[key] == 1):
                items.append(renamed((key, text), moved))
        kept = [renamed(item, moved) for item in theirs.items if item[0] not in twins]
        now, theirs = replace(now, items=items), replace(theirs, items=kept)
        retired = self.locks["now"].retired.keys() if not self.merge.is_open else set()
        elsewhere = set(self.present) - set(seen)
        now = now.adding(ours, set(self.targets["ours"].values()) - retired - elsewhere)
        now = now.adding(theirs, set(moved.values()) - retired - elsewhere)
        try:
            text = (now.merged(base, theirs) if CONFLICT.search(file.text) else now).text()
            text = self._with_aliases(replace(file, text=text), twins)
        except Overlap:
            message = f"both sides have changed the same words of {file.name}"
            hint = "Choose between them in that place, leave the new entries, and run this again."
            raise UsageError(message, hint) from None
        except InputError:
            raise UsageError(f"the two sides lay {file.name} out differently", _BY_HAND) from None
        self.result.changeset.rewrite(file, text if text != file.text + "\n" else file.text)
        return text

    def _with_aliases(self, file: TextFile, twins: Iterable[str]) -> str:
        """Give a work that both sides added the other keys that the incoming text has for it."""
        now = branches.bibliography_of(self.project, {file.path: file.text})
        theirs = branches.bibliography_at(self.project, self.merge.theirs)
        fields = {}
        for key in twins:
            target = self.targets["theirs"][key]
            new = [a for a, owners in theirs.aliases.items() if key in owners and a not in now]
            if new and target in now:
                old = [alias for alias, owners in now.aliases.items() if target in owners]
                fields[target] = {ALIASES: old + new}
        return changed_text(list_of(file), Pending(fields=fields), []) if fields else file.text

    def _settle_lock(self, settled: Bibliography) -> None:
        path = self.project.root / LOCK_FILE
        before, locks = read_or_none(path), self.locks
        moved = self.targets["theirs"]
        incoming = locks["theirs"].since(locks["base"])
        sources = {moved.get(key, key): work for key, work in incoming.sources.items()}
        incoming = replace(incoming, sources=sources)
        lock = locks["base"].under(incoming).under(locks["ours"].since(locks["base"]))
        lock = lock.under(locks["now"].since(locks["base"]))
        keys = {target for targets in self.targets.values() for target in targets.values()}
        entries = {source.id: source.csl for source in settled.select(keys)}
        is_known = {key: csl for key, csl in entries.items() if self.added.work_in(csl)}
        lock = lock.recording(is_known, accept=True)
        if before is not None and (lock != locks["now"] or _is_conflicted(before)):
            self.result.changeset.rewrite(decode(path, before), lock.text())
        elif before is None and lock != Lock():
            self.result.changeset.stage(path, Change(None, lock.text().encode()))

    def _settle_evidence(self) -> None:
        path = self.project.root / EVIDENCE_FILE
        if not path.exists():
            return
        file = self.read(path)
        try:
            now = split_entries(path, taking("ours", file.text))
            base, *sides = (self._entries_at(name, path) for name in self.commits)
        except ValueError:
            raise UsageError(f"{file.name} is damaged", "Restore it from git.") from None
        old = dict(base.items)
        for side, rows in zip(SIDES, sides, strict=True):
            new = {
                key: (self._rekeyed(key, side), self._rekeyed(text, side))
                for key, text in rows.items
                if key not in old
            }
            now = replace(now, items=list(dict(new.get(k, (k, t)) for k, t in now.items).items()))
            now = now.adding(replace(rows, items=list(new.values())), dict(new.values()))
        self.result.changeset.rewrite(file, now.text())

    def _rekeyed(self, row: str, side: str) -> str:
        return _EVIDENCE_KEY.sub(lambda m: m[1] + self.targets[side].get(m[2], m[2]), row, count=1)

    def _settle_markers(self) -> None:
        files = {self.git.name(file.path): file for file in self.texts.values()}
        news = [m for name, file in files.items() for m in find_mentions(name, file.text)]
        least = _ALIKE_WHILE_OPEN if self.merge.is_open else ALIKE
        origins = trace(self.added.mentions, news, least)
        reworded = self.added.trace_reworded(self.git, self.merge, self.present, news, origins)
        origins |= reworded
        moved = self.added.find_moved(self.git, self.merge, self.present, news, origins)
        lonely = set(self.added.mentions) - set(origins.values())
        edits: dict[str, list[Edit]] = {name: [] for name in files}
        for new in news:
            old = origins.get(new)
            if old and old.key == new.key:
                side = old.side
            elif old and self.targets[old.side][old.key] == new.key:
                continue
            else:
                side = new.side or self._writer_of(new.key)
            target = self.targets.get(side, {}).get(new.key, new.key)
            span = Range(files[new.file], new.start, new.end)
            if new in moved and not _is_accepted(span):
                self._doubt(span, moved[new], target)
            if target != new.key and (self.merge.is_open or not _is_accepted(span)):
                edits[new.file].append(Edit(new.start, new.end, target))
                if new in reworded:
                    self.say(
                        f"{span.place}: reworded since the merge, and taken for {target}. "
                        f"Check it, and any {new.key} in this file."
                    )
            twins = (m for m in lonely if m.key == new.key and m.side != side)
            if new.key in self.added.collisions and any(likeness(m, new) == 1 for m in twins):
                both = " and ".join(self.targets[side][new.key] for side in SIDES)
                self.say(f"{span.place}: both sides cite here. Check it: {both}.")
        for name, file in files.items():
            text = self._edited(file, edits[name])
            self.result.changeset.rewrite(file, text)
            if conflict := CONFLICT.search(text):
                place = replace(file, text=text).place(conflict.start())
                self.say(f"{place}: both sides wrote here. Join the two texts.")

    def _doubt(self, span: Range, old: branches.Mention, target: str) -> None:
        """Name a marker that may be `old`, reworded and moved. It is not rebound on a guess."""
        work, own = self.added.meaning(old), self.targets[old.side][old.key]
        message = f"{span.place}: this may be the marker that {old.file} had for {work}"
        if target not in (old.key, own):  # under a new ID, no check would suspect it again
            hint = (
                "If so, add that work again and give the marker its ID. "
                "If not, add <!-- thesis-cite: ignore changed-source --> to it."
            )
            raise UsageError(message, hint)
        if target != own:
            self.say(f"{message}. If so, change it to {own}.")

    def _writer_of(self, key: str) -> str:
        """Return the side that a marker belongs to which is in neither side's commit."""
        if self.merge.is_open:
            return "" if self._is_settled(key) else self.local
        now = self.held.get(key, [None])[0]
        return next((s for s in SIDES if now and self.added.works[s].get(key) == now), "")

    def _is_settled(self, key: str) -> bool:
        """Return whether an earlier repair has moved a work from this key, or to it."""
        ours = self.targets["ours"].values()
        return any(
            key in (old, new) and self.added.works[side][old] in self.held.get(new, ())
            for side, old, new in self._moves()
            if new not in ours
        )

    def _edited(self, file: TextFile, edits: list[Edit]) -> str:
        if file.path == discovery.settings_file(self.project.root):
            return CONFLICT.sub(_join_offsets, apply_edits(file.text, edits))
        return edit_chapter(scan(file), edits) if edits else file.text

    def _settle_full_texts(self) -> None:
        folder = self.project.root / SOURCES
        own: dict[tuple[str, Path], bytes] = {}
        wanted: dict[Path, bytes] = {}
        for side in reversed(SIDES):
            for path in self.git.changed(self.commits["base"], self.commits[side]):
                for key, target in self.targets[side].items():
                    if path.parent == folder and (name := _renamed_file(path, key, target)):
                        data = self.git.read(self.commits[side], path, as_checked_out=True) or b""
                        own[side, path] = wanted[name] = data
        changes: dict[Path, bytes | None] = {}
        for side, key, target in self._moves():
            for path in filter(Path.is_file, folder.glob("*")):
                if not (name := _renamed_file(path, key, target)):
                    continue
                data = path.read_bytes()
                if path in wanted:
                    if data == own.get((side, path)) or _is_conflicted(data):
                        changes[path] = wanted[path]
                elif (side, path) in own or side == self._writer_of(key) == self.local:
                    if not name.exists() or name.read_bytes() == data:
                        changes |= {name: data, path: changes.get(path)}
                elif not self.merge.is_open:
                    self.say(
                        f"Check whether {display_name(path)} is the text of {key} or {target}."
                    )
        lacking = {path: data for path, data in wanted.items() if not path.exists()}
        for path, content in (lacking | changes).items():
            self.result.changeset.put(path, content)


def _is_accepted(marker: Range) -> bool:
    """Return whether an ignore comment says that a marker is right as it stands."""
    fault = Diagnostic(Code.CHANGED_SOURCE, marker.place, "", "")
    return not apply_rules([fault], [scan(marker.file)], {})


def _renamed_file(path: Path, key: str, target: str) -> Path | None:
    is_its = path.name.startswith(f"{key}.")
    return path.with_name(target + path.name.removeprefix(key)) if is_its else None


def _join_offsets(conflict: re.Match[str]) -> str:
    """Keep both halves of a conflict that holds only page offsets, of different sources."""
    lines = dict.fromkeys(line for side in SIDES for line in conflict[side].splitlines(True))
    names = {line.split(":")[0].strip() for line in lines}
    is_plain = len(names) == len(lines) and _OFFSETS.fullmatch("".join(lines))
    return "".join(lines) if is_plain else conflict[0]
