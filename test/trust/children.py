"""Functions that run in processes of their own, which are cheap enough to kill by the thousand."""

import fcntl
import multiprocessing
import os
import traceback

from scripts.hosts import NotAtHand

# The server that forks them has imported DuckDB but opened no database, so it has no threads and no extension.
CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(["duckdb", "psycopg", "pytest", "pytz", "scripts.catalogs"])


def die_with_parent():
    """SIGIO comes when the parent's pipe closes, so a test that times out leaves no loop running."""
    pipe = multiprocessing.parent_process().sentinel
    fcntl.fcntl(pipe, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(pipe, fcntl.F_SETFL, os.O_ASYNC)


def serve(reply, environment, function, arguments):
    die_with_parent()
    os.environ.clear()
    os.environ.update(environment)
    try:
        reply.send((True, function(*arguments)))
    except NotAtHand as missing:
        reply.send((False, missing))
    except BaseException:
        reply.send((False, traceback.format_exc()))


class Died(Exception):
    pass


class Child:
    """Calls a module-level function. Leaving its `with` block kills it."""

    def __init__(self, function, *arguments):
        self._reply, theirs = CONTEXT.Pipe(duplex=False)
        self._process = CONTEXT.Process(target=serve, args=(theirs, dict(os.environ), function, arguments))
        self._process.start()
        self.pid = self._process.pid
        theirs.close()

    def done(self):
        return self._reply.poll()

    def result(self):
        try:
            returned, value = self._reply.recv()
        except EOFError:
            self._process.join()
            raise Died(self._process.exitcode) from None
        if isinstance(value, NotAtHand):
            raise value
        assert returned, value
        return value

    def __enter__(self):
        return self

    def __exit__(self, *_error):
        self._process.kill()
        self._process.join()
        self._process.close()
        self._reply.close()


def in_child(function, *arguments):
    with Child(function, *arguments) as child:
        return child.result()
