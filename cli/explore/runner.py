"""Gets a task's result from the record, or else from the workers."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from clweave.cli.explore.job import Job
from clweave.cli.explore.processes import Pool
from clweave.cli.explore.record import Record
from clweave.cli.explore.tasks import Result, Step, Task
from clweave.host.progress import Spinner


class RecordingRunner:
    """`reused` counts the results that the record already had."""

    def __init__(self, job: Job, record: Record, pool: Pool, spinner: Spinner) -> None:
        self._job, self._record, self._pool, self._spinner = job, record, pool, spinner
        self.reused = 0

    def __call__(self, tasks: Sequence[Task]) -> dict[Task, Result]:
        keys, known = {task: self._job.key(task) for task in tasks}, self._record.results
        results = {task: known[key] for task, key in keys.items() if key in known}
        self.reused += len(results)
        if missing := [task for task in tasks if task not in results]:
            self._show(missing[0].step, len(results), len(tasks))
            for task, result in self._pool(missing):
                results[task] = result
                if not result.passing:
                    self._record.add(keys[task], result)
                if task.step in (Step.MEASURE, Step.ROUTE):
                    print(_news(task, result), file=sys.stderr)
                self._show(task.step, len(results), len(tasks))
        return results

    def _show(self, step: Step, done: int, total: int) -> None:
        self._spinner.show(f"{step.removesuffix('e')}ing, {done} of {total} done")


def _news(task: Task, result: Result) -> str:
    options = " ".join(task.point.options + [f"--seed={task.seed}"] * (task.step is Step.ROUTE))
    if result.problem or result.hopeless:
        return f"{options}: {'cannot be routed' if result.hopeless else 'failed'}"
    if task.step is Step.ROUTE:
        return f"{options}: routed, up to {result.fmax_mhz:.1f} MHz"
    return f"{options}: {result.cycles:,} cycles"
