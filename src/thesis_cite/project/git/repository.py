"""Reads a project's git history, and joins two changes to one text as git does."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby, pairwise
from pathlib import Path

from thesis_cite.core.files import read_or_none, relative_name
from thesis_cite.core.programs import run_program
from thesis_cite.core.regex import regex
from thesis_cite.markdown.edits import Edit, apply_edits

_COMMITS = 2000
# A merge that misbinds fails every build, so it is settled before many others follow.
_MERGES = 6
_REBASES = 3
_REBASE_START = regex(r"\S+ (?:rebase|pull)\b[^:]*(?:\(start\))?: checkout ")
_COMMIT = regex(rb"\b[0-9a-f]{40,64}\b")
# A build neither takes git's locks nor lets a partial clone go to the network.
_QUIET = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_LITERAL_PATHSPECS": "1"}
CONFLICT = regex(
    r"(?ms)^<{7}(?: [^\n]*)?\n(?P<ours>.*?)(?:^\|{7}(?: [^\n]*)?\n.*?)?"
    r"^={7}\n(?P<theirs>.*?)^>{7}(?: [^\n]*)?$\n?"
)

_LINE = regex(r".*\n|.+")
_WORD = regex(r"\w+|\W")


@dataclass(frozen=True)
class Merge:
    """Two commits whose changes meet. `theirs` is the incoming one."""

    ours: str
    theirs: str
    is_open: bool = False
    #: Whether the incoming side is this writer's own work, as in a rebase.
    is_replay: bool = False
    #: Empty for the commit at which the two parted.
    base: str = ""


@dataclass(frozen=True)
class Repository:
    """All paths start from `root`, which may lie below the top of the repository."""

    root: Path

    def merges(self, files: Sequence[Path]) -> list[Merge]:
        """Return the open merge, then recent ones in which both sides changed the files."""
        folders = (self.root.resolve(), *self.root.resolve().parents)
        if not any(os.path.lexists(folder / ".git") for folder in folders):
            return []
        found = self._lines("rev-parse", "--absolute-git-dir", "HEAD")
        if len(found) != 2:
            return []
        commits = self._lines("rev-list", "--topo-order", "--parents", f"-{_COMMITS}", "HEAD")
        parents = {line.split()[0]: line.split()[1:] for line in commits}
        current = list(self._open_merge(Path(found[0]), found[1]))[:1]
        rebases = [
            rebase
            for rebase in self._rebases()
            if rebase.ours in parents and not any(m.ours == rebase.ours for m in current)
        ]
        return [*current, *rebases[:_REBASES], *self._committed(parents, files)[:_MERGES]]

    def base_of(self, merge: Merge) -> str:
        return merge.base or "".join(self._lines("merge-base", merge.ours, merge.theirs))

    def read(self, commit: str, path: Path, *, as_checked_out: bool = False) -> bytes | None:
        """Return a file's bytes in a commit, or None if it has no such file."""
        how = "--filters" if as_checked_out else "blob"
        return self._run("cat-file", how, f"{commit}:./{self.name(path)}") if commit else None

    def find_commit(self, revision: str) -> str | None:
        """Return the commit that a name such as `HEAD~2` or a tag stands for."""
        if revision.startswith("-") or "\0" in revision:
            return None
        found = self._lines("rev-parse", "--quiet", "--verify", revision)
        # A search such as `:/words` would take the suffix for a part of its words.
        peel = ("rev-parse", "--quiet", "--verify", f"{found[0]}^{{commit}}") if found else ()
        commit = "".join(self._lines(*peel)) if peel else ""
        return commit if _COMMIT.fullmatch(commit.encode()) else None

    def files_of(self, commit: str) -> dict[Path, str]:
        """Return the object of each file in a commit, also outside `root`. A link has none."""
        top = (self.root / "".join(self._lines("rev-parse", "--show-cdup"))).resolve()
        files = {}
        for line in (self._run("ls-tree", "-r", "-z", "--full-tree", commit) or b"").split(b"\0"):
            head, _, name = os.fsdecode(line).partition("\t")
            if " blob " in head and ".." not in Path(name).parts and not Path(name).anchor:
                files[top / name] = "" if head.startswith("120000") else head.split()[-1]
        return files

    def content(self, blob: str) -> bytes | None:
        return self._run("cat-file", "blob", blob) if blob else None

    def changed(self, base: str, commit: str) -> list[Path]:
        """Return the files that a commit has added or changed since another."""
        compare = ("diff-tree", "--relative", "--diff-filter=d") if base else ("ls-tree",)
        names = self._run(*compare, "-r", "-z", "--name-only", *filter(None, (base, commit)))
        return [self.root / os.fsdecode(name) for name in (names or b"").split(b"\0") if name]

    def versions_around(self, word: str, path: Path, merge: Merge) -> Iterator[bytes]:
        """Yield a file as it was in each commit, from a merge on, that added or removed a word."""
        search = ("log", "--format=%H", "--full-history", "-m", "-s", "--no-textconv", f"-S{word}")
        since = ("HEAD", "--not", merge.ours, merge.theirs)
        for commit in set(self._lines(*search, *since, "--", self.name(path))):
            yield self.read(commit, path) or b""

    def name(self, path: Path) -> str:
        return relative_name(path, self.root)

    def _open_merge(self, folder: Path, head: str) -> Iterator[Merge]:
        def commit_in(name: str) -> str:
            match = _COMMIT.search(read_or_none(folder / name) or b"")
            return match[0].decode() if match else ""

        if theirs := commit_in("MERGE_HEAD") or commit_in("SQUASH_MSG"):
            yield Merge(head, theirs, is_open=True)
        onto = commit_in("rebase-merge/onto") or commit_in("rebase-apply/onto")
        if onto and (theirs := commit_in("REBASE_HEAD")):
            yield Merge(onto, theirs, is_open=True, is_replay=True)
        if theirs := commit_in("CHERRY_PICK_HEAD"):
            yield Merge(head, theirs, is_open=True, base=f"{theirs}^")
        # A stash that does not apply leaves no trace but its files in the index.
        if stash := "".join(self._lines("rev-parse", "-q", "--verify", "refs/stash")):
            for line in (self._run("ls-files", "-u", "-z") or b"").split(b"\0")[:-1]:
                _, blob, stage, name = os.fsdecode(line).split(maxsplit=3)
                if stage == "3" and self._lines("rev-parse", f"{stash}:./{name}") == [blob]:
                    yield Merge(head, stash, is_open=True, is_replay=True, base=f"{stash}^")

    def _rebases(self) -> Iterator[Merge]:
        """Yield the rebases of this clone, which leave a trace only in the reflog."""
        for entry, earlier in pairwise(self._lines("reflog", "-200", "--format=%H %gs")):
            if _REBASE_START.match(entry):
                yield Merge(entry.split()[0], earlier.split()[0], is_replay=True)

    def _committed(self, parents: dict[str, list[str]], files: Sequence[Path]) -> list[Merge]:
        if all(len(listed) < 2 for listed in parents.values()):
            return []
        names = map(self.name, files)
        commits = "".join(f"{commit}\n" for commit in parents).encode()
        touching = set(self._lines("diff-tree", "--stdin", "-r", "-s", "--", *names, data=commits))
        # Each commit gets one bit for every change to the files that it descends from.
        changes: dict[str, int] = {}
        merges = []
        for bit, (commit, listed) in enumerate(reversed(parents.items())):
            changes[commit] = (commit in touching) << bit
            for parent in listed:
                changes[commit] |= changes.get(parent, 0)
            if len(listed) > 1:
                ours, theirs = (changes.get(parent, 0) for parent in listed[:2])
                merges += [Merge(listed[0], listed[1])] * bool(ours & ~theirs and theirs & ~ours)
        return merges[::-1]

    def _lines(self, *args: str, data: bytes = b"") -> list[str]:
        return os.fsdecode(self._run(*args, data=data) or b"").splitlines()

    def _run(self, *args: str, data: bytes = b"") -> bytes | None:
        if not (git := shutil.which("git")):
            return None
        command = [git, "-c", "core.fsmonitor=", "-c", "log.showSignature=false", *args]
        done = run_program(command, data, self.root, _QUIET)
        return None if done.returncode else done.stdout


class Overlap(Exception):
    """Both changes touch the same words."""


def taking(side: str, text: str) -> str:
    """Return the text with "ours" or "theirs" in place of each conflict."""
    return CONFLICT.sub(lambda conflict: conflict[side], text)


def merge_texts(base: str, ours: str, theirs: str) -> str:
    """Return the base with the changes of both. Raise Overlap if they cannot both be made."""
    if base in (ours, theirs):
        return theirs if base == ours else ours
    edits = list(dict.fromkeys([*_word_edits(base, ours), *_word_edits(base, theirs)]))
    spans = sorted((edit.start, edit.end) for edit in edits)
    if any(start < end for (_, end), (start, _) in pairwise(spans)):
        raise Overlap
    return apply_edits(base, edits)


def _word_edits(old: str, new: str) -> Iterator[Edit]:
    for start, end, text in _edits(old, new, _LINE):
        for edit in _edits(old[start:end], text, _WORD):
            yield Edit(start + edit.start, start + edit.end, edit.text)


def _edits(old: str, new: str, unit: re.Pattern[str]) -> Iterator[Edit]:
    from rapidfuzz.distance import Indel

    before, after = unit.findall(old), unit.findall(new)
    offsets = list(accumulate(map(len, before), initial=0))
    for is_equal, group in groupby(Indel.opcodes(before, after), lambda step: step.tag == "equal"):
        if not is_equal:
            steps = list(group)
            text = "".join(after[steps[0].dest_start : steps[-1].dest_end])
            yield Edit(offsets[steps[0].src_start], offsets[steps[-1].src_end], text)
