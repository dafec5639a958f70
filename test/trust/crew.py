"""Workers that share a lake, as threads of one attachment or as processes with one each."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from scripts.hosts import OURS
from trust.children import CONTEXT, Child
from trust.sessions import runner, session, wait_until

THREADS, PROCESSES = "threads", "processes"
MOST_WORKERS = 64

every_crew = pytest.mark.parametrize(
    ("kind", "workers_are"),
    [("postgres", PROCESSES), ("sqlite", PROCESSES), ("postgres", THREADS), ("sqlite", THREADS), ("duckdb", THREADS)],
)


class Board:
    """What the workers see of one another."""

    def __init__(self):
        self.stop = CONTEXT.RawValue("b", False)
        self.oldest_kept_snapshot = CONTEXT.RawValue("q", 0)
        self.progress = CONTEXT.RawArray("q", MOST_WORKERS)
        self.is_busy = CONTEXT.RawArray("b", MOST_WORKERS)


class Worker:
    def __init__(self, number, board, sql):
        self.number, self.board, self.sql = number, board, sql

    def rounds(self, most=None):
        """Counts until the crew stops. No transaction may outlast its round, since maintenance relies on that."""
        count = 0
        while count != most and not self.board.stop.value:
            self.board.is_busy[self.number] = True
            try:
                yield count
            finally:  # also when the worker leaves its loop
                self.board.is_busy[self.number] = False
            count += 1
            self.board.progress[self.number] = count


def work_in_process(lake, extension, number, board, function, arguments):
    with session(lake, extension=extension) as sql:
        return function(Worker(number, board, sql), *arguments)


class Crew(ExitStack):
    def __init__(self, lake, host, workers_are):
        super().__init__()
        self.board = Board()
        self._lake, self._host, self._workers_are = lake, host, workers_are
        self._threads = self.enter_context(ThreadPoolExecutor(MOST_WORKERS))
        self._jobs = []
        self.callback(self.stop)

    def start(self, function, *arguments, extension=OURS):
        """Calls a module-level function with a `Worker` as its first argument."""
        number = len(self._jobs)
        if self._workers_are == THREADS:
            job = self._threads.submit(self._work_in_thread, number, function, arguments)
        else:
            child = Child(work_in_process, self._lake, extension, number, self.board, function, arguments)
            job = self._threads.submit(self.enter_context(child).result)
        job.number = number
        self._jobs.append(job)
        return job

    def _work_in_thread(self, number, function, arguments):
        with self._host.cursor() as connection:
            connection.execute("USE lake")
            return function(Worker(number, self.board, runner(connection)), *arguments)

    def wait_until(self, condition):
        """Raises a worker's failure as soon as there is one."""
        while not condition():
            progress = list(self.board.progress)
            wait_until(lambda before=progress: self._raise_failure() or condition() or self.board.progress[:] != before)

    def wait_for(self, jobs):
        self.wait_until(lambda: all(job.done() for job in jobs))
        return [job.result() for job in jobs]

    def wait_for_rounds(self, jobs, count):
        """Lets each of these workers finish so many more."""
        goals = {job.number: self.board.progress[job.number] + count for job in jobs}
        self.wait_until(lambda: all(self.board.progress[number] >= goal for number, goal in goals.items()))

    def _raise_failure(self):
        for job in self._jobs:
            if job.done():
                job.result()

    def stop(self):
        self.board.stop.value = True
