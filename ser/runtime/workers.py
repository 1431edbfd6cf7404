"""Run tasks in this process, in a local pool, or on a Dask cluster, through one interface."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent import futures
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar

from ser import __version__
from ser.runtime.errors import SerError
from ser.runtime.libraries import ANALYSIS, LEARNING, require_versions, versions
from ser.runtime.progress import log

Task = TypeVar("Task")
Result = TypeVar("Result")

_MAX_PROCESSES = 61 if sys.platform == "win32" else sys.maxsize  # that a pool can have


@dataclass(frozen=True)
class Workers:
    """Runs tasks on `jobs` cores of this machine, or on the Dask cluster at `scheduler`."""

    jobs: int = 1
    scheduler: str | None = None

    def each(
        self, work: Callable[[Task], Result], tasks: Sequence[Task]
    ) -> Iterator[tuple[Task, Result]]:
        """Each task with its result, as they finish. A worker loads whatever it needs itself."""
        jobs = min(self.jobs, len(tasks))
        if not tasks or (jobs == 1 and not self.scheduler):
            yield from ((task, work(task)) for task in tasks)
            return
        if self.scheduler:  # checked with each task, since a worker may join at any time
            work = _with_these_versions(work)
        with _cluster(self.scheduler) if self.scheduler else _pool(jobs) as executor:
            with _interrupts_deferred():  # workers start here, and inherit that
                running = {executor.submit(work, task): task for task in tasks}
            for future in futures.as_completed(running):
                yield running.pop(future), future.result()

    def in_order(self, work: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
        """Results for a stream of tasks, in threads, with only a few read ahead."""
        if self.jobs == 1:
            yield from map(work, tasks)
            return
        with futures.ThreadPoolExecutor(self.jobs) as executor:
            running: deque[futures.Future[Result]] = deque()
            for task in tasks:
                running.append(executor.submit(work, task))
                if len(running) > 2 * self.jobs:
                    yield running.popleft().result()
            yield from (future.result() for future in running)


@contextmanager
def _pool(jobs: int) -> Iterator[futures.Executor]:
    # A fork saves the imports, but is only safe on Linux with no other thread, even a native one.
    fork = sys.platform == "linux" and len(list(Path("/proc/self/task").glob("*"))) == 1
    context = multiprocessing.get_context("fork" if fork else "spawn")
    with futures.ProcessPoolExecutor(min(jobs, _MAX_PROCESSES), context, _start_worker) as executor:
        try:
            yield executor
        except BaseException as error:
            # The calling program may have children too. `kill_workers` needs Python 3.14.
            for worker in list(executor._processes.values()):
                worker.kill()
            if isinstance(error, futures.BrokenExecutor):
                raise SerError(
                    "A worker process died, perhaps for lack of memory. Finished work is kept: "
                    "run the command again, with a smaller -j if this recurs."
                ) from error
            raise


@contextmanager
def _interrupts_deferred() -> Iterator[None]:
    with ExitStack() as stack:
        if sys.platform != "win32":
            before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
        yield


def _start_worker() -> None:
    """Leave Ctrl-C to the parent, and don't outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()


def _with_these_versions(work: Callable[[Task], Result]) -> Callable[[Task], Result]:
    """`work`, for a machine that must have the same libraries as this one."""
    expected = versions((*ANALYSIS, *LEARNING))

    @wraps(work)
    def checked(task: Task) -> Result:
        require_versions(expected)
        return work(task)

    return checked


@contextmanager
def _cluster(address: str) -> Iterator[futures.Executor]:
    try:
        import distributed
    except ImportError as error:
        raise SerError('--scheduler needs the dask extra: pip install ".[dask]"') from error
    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SerError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        if not client.nthreads():
            log.info(f"Waiting for workers to join the cluster at {address}.")
        _check_versions(client, address)
        try:
            yield client.get_executor(pure=False)
        except (distributed.KilledWorker, futures.CancelledError) as error:
            raise SerError(
                f"The cluster at {address} lost a task. Finished work is kept: run it again."
            ) from error


def _check_versions(client: Any, address: str) -> None:
    """Refuse a cluster with another ser. It is asked in builtins, which need no ser to unpickle."""
    question = (
        "__import__('importlib.util').util.find_spec('ser') and __import__('ser').__version__"
    )
    found = {"scheduler": client.run_on_scheduler(eval, question)}
    found |= {f"worker {name}": version for name, version in client.run(eval, question).items()}
    for name, version in found.items():
        if version != __version__:
            has = f"ser {version}" if version else "no ser"
            raise SerError(
                f"The {name} of the cluster at {address} has {has}. "
                f"Install ser {__version__} for the scheduler and for every worker."
            )
