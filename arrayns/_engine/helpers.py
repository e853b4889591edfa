"""Helper threads. They are daemons, since an executor refuses work once the main thread ends."""

import contextlib
import functools
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any

_Job = tuple[Callable[[], Any], SimpleQueue[BaseException | None]]


def _serve(jobs: SimpleQueue[_Job]) -> None:
    while True:
        work, reply = jobs.get()
        outcome = None
        try:
            work()
        except BaseException as error:
            outcome = error
        del work
        reply.put(outcome)


@functools.cache
def _jobs(helper: int) -> SimpleQueue[_Job]:
    jobs: SimpleQueue[_Job] = SimpleQueue()
    threading.Thread(target=_serve, args=(jobs,), name=f"arrayns-{helper}", daemon=True).start()
    return jobs


def _start(work: Callable[[], Any], helper: int = 0) -> SimpleQueue[BaseException | None]:
    reply: SimpleQueue[BaseException | None] = SimpleQueue()
    _jobs(helper).put((work, reply))
    return reply


def side_by_side(first: Callable[[], Any], *others: Callable[[], Any]) -> None:
    """Call functions that release the GIL, each on a thread of its own."""
    replies = [_start(work, helper) for helper, work in enumerate(others)]
    first()
    for reply in replies:
        if (error := reply.get()) is not None:
            raise error


def uninterrupted(work: Callable[[], Any]) -> None:
    """Call `work`, so that no interrupt splits it: Python interrupts only the main thread."""
    if threading.current_thread() is not threading.main_thread():
        work()
        return
    try:
        error = _start(work).get()
    except BaseException:
        while True:  # jobs run in order, so `work` is over when a later one is
            with contextlib.suppress(KeyboardInterrupt):
                _start(lambda: None).get()
                break
        raise
    if error is not None:
        raise error
