"""Doing tasks on a Dask cluster."""

from __future__ import annotations

import contextlib
import logging
import time
import uuid
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any

from clweave.cli.errors import Failure, UsageError
from clweave.cli.explore.job import Job, perform_packed
from clweave.cli.explore.processes import Pool
from clweave.cli.explore.tasks import Result, Task

ANSWER_SECONDS = 10.0
NO_WORKER_SECONDS = 120.0
_POLL_SECONDS = 0.1


@contextlib.contextmanager
def cluster_pool(job: Job, address: str) -> Iterator[Pool]:
    try:
        import distributed
    except ImportError:
        raise UsageError("--scheduler needs Dask: pip install distributed") from None
    # Dask logs tracebacks of what is reported here.
    logging.getLogger("distributed").setLevel(logging.CRITICAL + 1)
    try:
        client = distributed.Client(address, timeout=ANSWER_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise Failure(
            f"cannot reach a Dask scheduler at {address} ({str(error) or 'no answer'}); "
            "give the address that `dask scheduler` prints"
        ) from None
    try:
        yield _Cluster(client, address, job).run
    finally:
        with contextlib.suppress(OSError):
            client.close(timeout=ANSWER_SECONDS)


class _Cluster:
    def __init__(self, client: Any, address: str, job: Job) -> None:
        self._client, self._address = client, address
        self._name = uuid.uuid4().hex
        # As a task, the job is sent once and outlives any worker, which scattered data would not.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            self._job = client.submit(tuple, job.pack(), key=f"job-{self._name}")

    def run(self, tasks: Sequence[Task]) -> Iterator[tuple[Task, Result]]:
        """The scheduler gives the tasks of a lost worker to another."""
        staffed = time.monotonic()
        try:
            futures = {self._submit(task): task for task in tasks}
            while futures:
                time.sleep(_POLL_SECONDS)
                for future in list(futures):
                    if (result := _result(future)) is not None:
                        yield futures.pop(future), result
                if self._has_workers():
                    staffed = time.monotonic()
                elif time.monotonic() - staffed > NO_WORKER_SECONDS:
                    raise self._failure(f"has had no worker for {NO_WORKER_SECONDS:g} s")
        except (OSError, CancelledError, RuntimeError):
            raise self._failure("has stopped answering") from None

    def _submit(self, task: Task) -> Any:
        key = "-".join(map(str, [task.step, *task.point, task.seed, self._name]))
        return self._client.submit(perform_packed, self._job, task, key=key)

    def _has_workers(self) -> bool:
        client = self._client
        if client.status != "running":
            raise ConnectionError
        return bool(client.sync(client.scheduler.ncores, callback_timeout=ANSWER_SECONDS))

    def _failure(self, what: str) -> Failure:
        return Failure(f"the scheduler at {self._address} {what}; run the command again to go on")


def _result(future: Any) -> Result | None:
    if future.status == "error":
        error = future.exception(ANSWER_SECONDS)
        problem = f"the cluster could not run a task ({type(error).__name__}: {error})"
        return Result(problem=problem, passing=True)
    # If the result's worker has just been lost, the task is being done again.
    with contextlib.suppress(TimeoutError):
        if future.status in ("finished", "cancelled"):
            return future.result(ANSWER_SECONDS)
    return None
