"""An asyncio event loop on virtual time: whenever nothing can run, the clock jumps to the next timer."""

import asyncio
import selectors
import threading
from concurrent.futures import Future

_EPOCH = 1_800_000_000.0
_DEFAULT_WORKERS = 6  # as asyncio's default executor has on two cores
_this_thread = threading.local()


class VirtualLoop(asyncio.SelectorEventLoop):
    def __init__(self):
        self._time = 0.0
        self._is_done = lambda: False
        self._free_workers = {}  # by executor
        self._errors = []
        super().__init__(_Selector(self._idle))

    def time(self):
        return self._time

    def now(self):
        """Returns the virtual seconds since the epoch."""
        return _EPOCH + self._time

    def run(self, seconds, until=lambda: False):
        """Runs for that long, or until `until()` is true. It is asked whenever the clock is about to jump."""
        deadline = self.call_later(seconds, self.stop)
        self._is_done = until
        try:
            self.run_forever()
        finally:
            self._is_done = lambda: False
            deadline.cancel()
        if self._errors:
            raise AssertionError("A callback raised an exception") from self._errors.pop()

    def default_exception_handler(self, context):
        """Fails the run for an exception in a callback, which asyncio would only log."""
        if "handle" in context:
            self._errors = [context["exception"]]
            self.stop()
        else:
            super().default_exception_handler(context)

    def run_in_executor(self, executor, function, *args):
        """Runs the function in a thread that takes turns with the loop, once the executor has a worker."""
        size = executor._max_workers if executor else _DEFAULT_WORKERS
        workers = self._free_workers.setdefault(executor, asyncio.Semaphore(size))
        job = _Job(lambda: function(*args), workers)
        return asyncio.wrap_future(job.future, loop=self)

    def shut_down(self):
        """Cancels every task, and closes the loop."""
        while tasks := asyncio.all_tasks(self):
            for task in tasks:
                task.cancel()
            self.run(0.01)
        self.close()

    def _idle(self, seconds):
        if self._is_done():
            self.stop()
        else:
            self._time += seconds


def sleep_in_thread(seconds):
    """Lets virtual time pass, from inside a function that was given to `run_in_executor`."""
    _this_thread.job.sleep(seconds)


class _Selector(selectors.SelectSelector):
    def __init__(self, idle):
        super().__init__()
        self._idle = idle

    def select(self, timeout=None):
        if timeout:
            self._idle(timeout)
        return []


class _Job:
    """A thread that runs only while the loop waits for it, so that the order of events is fixed."""

    def __init__(self, function, workers):
        self.future = Future()
        self._function = function
        self._threads_turn, self._loops_turn = threading.Semaphore(0), threading.Semaphore(0)
        self._nap = 0.0
        self._abandoned = False
        self._task = asyncio.create_task(self._run(workers))

    async def _run(self, workers):
        async with workers:
            if not self.future.set_running_or_notify_cancel():
                return
            threading.Thread(target=self._work, daemon=True).start()
            self._loops_turn.acquire()
            while not self.future.done():
                try:
                    await asyncio.sleep(self._nap)
                except asyncio.CancelledError:
                    self._abandoned = True
                self._threads_turn.release()
                self._loops_turn.acquire()

    def sleep(self, seconds):
        self._nap = seconds
        self._loops_turn.release()
        self._threads_turn.acquire()
        if self._abandoned:
            raise asyncio.CancelledError

    def _work(self):
        _this_thread.job = self
        try:
            self.future.set_result(self._function())
        except BaseException as error:
            self.future.set_exception(error)
        self._loops_turn.release()
