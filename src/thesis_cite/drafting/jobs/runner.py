"""Running a job from its first unfinished step, in the foreground or behind a server."""

import contextlib
import threading
import time
from collections.abc import Iterator
from typing import Any

import filelock

from thesis_cite.core.diagnostics import InputError, ThesisCiteError, ToolError, UsageError
from thesis_cite.core.files import FOLDER
from thesis_cite.core.progress import Progress
from thesis_cite.drafting.brief import read_brief, source_count
from thesis_cite.drafting.draft import cautions
from thesis_cite.drafting.jobs.steps import (
    STEPS,
    Cancelled,
    Context,
    drafted,
    resumption,
    slots_of,
    standing_steps,
)
from thesis_cite.drafting.jobs.store import Job, JobStatus, JobStore
from thesis_cite.drafting.research.run import count_sources
from thesis_cite.markdown.syntax import words_of
from thesis_cite.project.history import History
from thesis_cite.project.loading import Project
from thesis_cite.services import mail

_FAULTS_KEPT = 20
_SERVED = "served"
_OPEN = (JobStatus.QUEUED, JobStatus.RUNNING)
_SECONDS_BETWEEN_TRIES = 0.2
# From the prompts' sizes: passages go in to be ranked and to be written from, and every paragraph
# is sent again, with its surroundings, to be polished.
_TO_DRAFT_A_WORD, _TO_POLISH_A_WORD = 22, 13
_TO_FIND_A_SOURCE = 900


class Busy(ToolError):
    pass


def submit(store: JobStore, command: str, options: dict[str, Any]) -> Job:
    since = max((version.number for version in History(store.root).versions()), default=0)
    return store.create(command, options, since)


def unfinished(store: JobStore, command: str) -> Job | None:
    """Return the command's last job, unless it is done."""
    jobs = [job for job in store.jobs() if job.command == command]
    return jobs[-1] if jobs and jobs[-1].status is not JobStatus.DONE else None


def take_up(store: JobStore, command: str, given: dict[str, Any], *, restart: bool) -> Job:
    """Return the unfinished job or a new one, for a terminal. An option that is None stays.

    The job keeps no other options, so that a server no longer takes it for its own.
    """
    job = unfinished(store, command)
    earlier = job.options if job and not restart else {}
    options = {name: earlier.get(name) if value is None else value for name, value in given.items()}
    if job is None:
        return submit(store, command, options)
    if restart:
        store.update(job.id, status=JobStatus.FAILED, error="a new job took its place")
        store.drop_answers(job.id)
        # What the old job drafted is still to be polished.
        return store.create(command, options, job.since)
    store.update(job.id, options=options, cancelled=False)
    return store[job.id]


@contextlib.contextmanager
def turn(store: JobStore, command: str) -> Iterator[None]:
    """Hold the command's lock. Raises Busy while one of its jobs runs in the project."""
    (store.root / FOLDER).mkdir(parents=True, exist_ok=True)
    try:
        with filelock.FileLock(store.root / FOLDER / f"{command}.lock", timeout=0):
            yield
    except filelock.Timeout:
        raise Busy(f"another `{command}` is running in this project", "Wait for it.") from None


def run(store: JobStore, job_id: str, listener: Progress) -> Job:
    """Run a job while `turn` holds its lock. A failure is recorded, and then raised."""
    store.update(job_id, status=JobStatus.RUNNING, error="", outputs=[])
    context = Context(store, store[job_id], listener)
    try:
        _run_steps(context)
    except Exception as error:
        store.update(job_id, status=JobStatus.FAILED, error=describe(error))
        if not isinstance(error, Cancelled):
            _notify(context)
        raise
    except (KeyboardInterrupt, SystemExit):
        store.update(job_id, status=JobStatus.FAILED, error="the job was interrupted")
        raise
    store.update(job_id, status=JobStatus.DONE, step="", doing="")
    store.drop_answers(job_id)
    _notify(context)
    return store[job_id]


def describe(error: Exception) -> str:
    if isinstance(error, InputError):
        faults = error.diagnostics[:_FAULTS_KEPT]
        return "\n".join(f"{d.place}: {d.code}: {d.message}".removeprefix(": ") for d in faults)
    if isinstance(error, ThesisCiteError):
        return f"{error.message}\n{error.hint}".strip()
    return f"{type(error).__name__}: {error}"


def _run_steps(context: Context) -> None:
    store, job = context.store, context.job
    finished: list[str] = []
    if job.command == "generate" and (job.finished or job.tokens):
        finished = standing_steps(store, job, context.project())
        context.listener.say(resumption(job, finished))
    steps = STEPS[job.command]
    for number, (name, step) in enumerate(steps.items(), 1):
        if name not in finished:
            context.listener.say(f"Step {number} of {len(steps)}: {name}")
            store.update(job.id, finished=finished, step=name, doing="", done=0, total=0)
            context.stop_if_cancelled()
            step(context)
            finished.append(name)
    store.update(job.id, finished=finished)


def _notify(context: Context) -> None:
    """Mail the outcome of `generate`. Mail that cannot be sent does not fail the job."""
    job = context.store[context.job.id]
    if job.command != "generate":
        return
    folder = context.store.root.resolve()
    lines = [
        job.error,
        *dict.fromkeys(job.remarks),
        *(f"Wrote {folder / name}" for name in job.outputs),
    ]
    body = "\n".join(filter(None, [*lines, f"Tokens used: {job.tokens:,}"]))
    try:
        mail.send(f"thesis-cite generate {job.status}: {folder.name}", body)
    except ThesisCiteError as error:
        context.say(f"No e-mail was sent: {error.message}.")


class Workers:
    """Runs a server's jobs in the background, one at a time for each command."""

    def __init__(self, store: JobStore) -> None:
        self._store = store

    def submit(self, command: str, options: dict[str, Any]) -> Job:
        job = submit(self._store, command, options | {_SERVED: True})
        self._start(job)
        return job

    def cancel(self, job: Job) -> None:
        """Cancel a job. One that is running stops at its next request or step."""
        if job.status in _OPEN:
            self._store.update(job.id, cancelled=True)
            self._start(job)  # in case its own process is gone

    def resume(self, job: Job, options: dict[str, Any]) -> None:
        if job.status is not JobStatus.FAILED:
            raise UsageError(f"the job is {job.status}", "Only a failed or cancelled job resumes.")
        options = job.options | options | {_SERVED: True}
        self._store.update(
            job.id, status=JobStatus.QUEUED, cancelled=False, error="", options=options
        )
        self._start(job)

    def recover(self) -> None:
        """Restart a server's open jobs. A terminal's are not resumed unasked: they cost money."""
        for job in (job for job in self._store.jobs() if job.status in _OPEN):
            if job.options.get(_SERVED):
                self._start(job)
                continue
            with contextlib.suppress(Busy), turn(self._store, job.command):
                self._store.update(job.id, status=JobStatus.FAILED, error="the job was interrupted")

    def _start(self, job: Job) -> None:
        threading.Thread(target=self._work, args=[job], daemon=True).start()

    def _work(self, job: Job) -> None:
        store = self._store
        while (job := store[job.id]).status in _OPEN:
            if job.cancelled and job.status is JobStatus.QUEUED:
                store.update(job.id, status=JobStatus.FAILED, error=describe(Cancelled()))
                return
            # `run` records a failure in the job, which is where a client looks for it.
            with contextlib.suppress(Exception), turn(store, job.command):
                if store[job.id].status in _OPEN:
                    run(store, job.id, Progress())
            time.sleep(_SECONDS_BETWEEN_TRIES)


def forecast(store: JobStore, project: Project, resumed: Job | None) -> Iterator[str]:
    """Describe what `generate` would do, without asking a service or writing a file."""
    brief, slots = read_brief(project), slots_of(project)
    finished = standing_steps(store, resumed, project) if resumed else []
    if resumed:
        yield resumption(resumed, finished)
    if slots:
        words = sum(slot.plan.words for slot in slots if not slot.has_text)
        written = sum(slot.has_text for slot in slots)
        yield f"outline: kept. Chapters: {len(slots)}. Those that have text and stay: {written}"
        yield from cautions(brief, slots)
    else:
        brief.require_topic()
        words = brief.words
        yield f"outline: proposed by the model, on {brief.topic}"
    held, aim = sum(count_sources(project)), source_count(project, brief)
    lacking = max(0, aim - held) if words and "research" not in finished else 0
    yield f"research: {held} of {aim} sources are at hand; {lacking or 'none'} will be searched for"
    rough = words
    if resumed and "polish" not in finished:
        rough += sum(map(words_of, drafted(project, resumed)))
    yield f"draft: {words:,} words"
    yield f"polish: {rough:,} words"
    yield "check, build"
    tokens = words * _TO_DRAFT_A_WORD + rough * _TO_POLISH_A_WORD + lacking * _TO_FIND_A_SOURCE
    yield f"Roughly {round(tokens, -3):,} tokens. Retries and a model's thinking can double that."
