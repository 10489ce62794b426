"""Jobs in the background of a server: those of one command in turn, and again after a restart."""

import contextlib
import threading
import time
from typing import Any

from thesis_cite.diagnostics import UsageError
from thesis_cite.jobs import runner
from thesis_cite.jobs.context import Cancelled
from thesis_cite.jobs.store import Job, JobStatus, JobStore
from thesis_cite.progress import Progress

_SERVED = "served"
_OPEN = (JobStatus.QUEUED, JobStatus.RUNNING)
_SECONDS_BETWEEN_TRIES = 0.2


class Workers:
    def __init__(self, store: JobStore) -> None:
        self._store = store

    def submit(self, command: str, options: dict[str, Any]) -> Job:
        job = runner.submit(self._store, command, options | {_SERVED: True})
        self._start(job)
        return job

    def cancel(self, job: Job) -> None:
        """A running job stops at its next request or step."""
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
        """A job that was stopped in a terminal is not resumed unasked: it costs money."""
        for job in (job for job in self._store.jobs() if job.status in _OPEN):
            if job.options.get(_SERVED):
                self._start(job)
                continue
            with contextlib.suppress(runner.Busy), runner.turn(self._store, job.command):
                self._store.update(job.id, status=JobStatus.FAILED, error="the job was interrupted")

    def _start(self, job: Job) -> None:
        threading.Thread(target=self._work, args=[job], daemon=True).start()

    def _work(self, job: Job) -> None:
        store = self._store
        while (job := store[job.id]).status in _OPEN:
            if job.cancelled and job.status is JobStatus.QUEUED:
                store.update(job.id, status=JobStatus.FAILED, error=runner.describe(Cancelled()))
                return
            # `run` records a failure in the job, which is where a client looks for it.
            with contextlib.suppress(Exception), runner.turn(store, job.command):
                if store[job.id].status in _OPEN:
                    runner.run(store, job.id, Progress())
            time.sleep(_SECONDS_BETWEEN_TRIES)
