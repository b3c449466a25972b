"""Doing tasks on this machine."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.connection import Connection

from clweave.cli.errors import Failure
from clweave.cli.explore.job import Job, perform_packed
from clweave.cli.explore.tasks import Result, Task

# Gives each task with its result, as soon as that is there.
Pool = Callable[[Sequence[Task]], Iterator[tuple[Task, Result]]]


@contextlib.contextmanager
def local_pool(job: Job, processes: int) -> Iterator[Pool]:
    """However this process ends, so do its workers and the tools that they run."""
    if processes == 1:
        yield lambda tasks: ((task, job.perform(task)) for task in tasks)
        return
    context, packed = multiprocessing.get_context("spawn"), job.pack()
    lifeline, held_end = context.Pipe(duplex=False)
    executor = ProcessPoolExecutor(processes, context, _start_worker, (lifeline,))

    def run(tasks: Sequence[Task]) -> Iterator[tuple[Task, Result]]:
        try:
            # Workers start here, and inherit the mask: Ctrl-C is for this process to handle.
            with _interrupts_blocked():
                futures = {executor.submit(_work, packed, task): task for task in tasks}
            for future in as_completed(futures):
                yield futures[future], future.result()
        except BrokenProcessPool:
            raise Failure(
                "a worker was killed, perhaps for lack of memory; "
                "run the command again to go on, with fewer --jobs"
            ) from None

    try:
        yield run
        executor.shutdown()
    finally:
        held_end.close()
        executor.shutdown(cancel_futures=True)


@contextlib.contextmanager
def _interrupts_blocked() -> Iterator[None]:
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _start_worker(lifeline: Connection) -> None:
    def stop(*_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        sys.exit()

    def watch() -> None:
        lifeline.poll(None)
        signal.pthread_kill(main, signal.SIGTERM)

    main = threading.get_ident()
    signal.signal(signal.SIGTERM, stop)
    threading.Thread(target=watch, daemon=True).start()


def _work(packed: tuple[str, bytes], task: Task) -> Result:
    try:
        return perform_packed(packed, task)
    except SystemExit:
        # On its way here the exception has ended any tool. The executor would go on to other tasks.
        os._exit(1)
