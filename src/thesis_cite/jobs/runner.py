"""Running a job from its first unfinished step. The system frees a killed process's lock."""

import contextlib
from collections.abc import Iterator
from typing import Any

import filelock

from thesis_cite.diagnostics import InputError, ThesisCiteError, ToolError
from thesis_cite.jobs.context import Cancelled, Context
from thesis_cite.jobs.resuming import resumption, standing_steps
from thesis_cite.jobs.steps import STEPS
from thesis_cite.jobs.store import Job, JobStatus, JobStore
from thesis_cite.progress import Progress
from thesis_cite.services import mail
from thesis_cite.storage.history import FOLDER, History

_FAULTS_KEPT = 20


class Busy(ToolError):
    pass


def submit(store: JobStore, command: str, options: dict[str, Any]) -> Job:
    since = max((version.number for version in History(store.root).versions()), default=0)
    return store.create(command, options, since)


def unfinished(store: JobStore, command: str) -> Job | None:
    """The command's last job, unless it is done."""
    jobs = [job for job in store.jobs() if job.command == command]
    return jobs[-1] if jobs and jobs[-1].status is not JobStatus.DONE else None


def take_up(store: JobStore, command: str, given: dict[str, Any], *, restart: bool) -> Job:
    """The unfinished job or a new one, for a terminal. An option that is None stays as it was.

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
    """Raises Busy while a job of this command runs in the project."""
    (store.root / FOLDER).mkdir(parents=True, exist_ok=True)
    try:
        with filelock.FileLock(store.root / FOLDER / f"{command}.lock", timeout=0):
            yield
    except filelock.Timeout:
        raise Busy(f"another `{command}` is running in this project", "Wait for it.") from None


def run(store: JobStore, job_id: str, listener: Progress) -> Job:
    """Call it in the command's `turn`. A failure is recorded, and then raised."""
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
    """Mail that cannot be sent does not fail the job."""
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
