"""A child process that runs calls. R ignores signals inside C code, so only ending a process enforces a time-out."""

import contextlib
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import IO, Any

import cloudpickle


class WorkerLost(Exception):
    """Its `args` are a status, "crash" or "timeout", and the reason."""


class Worker:
    """Starts on first use, and again after a loss. Unlike a pool's process, it can start inside a Dask worker."""

    def __init__(self) -> None:
        self._process: Any = None

    def call(self, work: Callable[[], Any], timeout: float | None = None) -> Any:
        message = cloudpickle.dumps(work)
        if self._process is None:
            self._process = _start()
        process, expired = self._process, threading.Event()

        def expire() -> None:
            expired.set()
            process.kill()

        timer = threading.Timer(timeout or threading.TIMEOUT_MAX, expire)
        timer.daemon = True
        timer.start()
        try:
            _send(message, process.stdin)
            failed, value = pickle.load(process.stdout)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            self.stop()
            if expired.is_set():
                raise WorkerLost("timeout", f"No result within {timeout:g} s") from None
            raise WorkerLost("crash", f"The process ended with code {process.returncode}") from None
        finally:
            timer.cancel()
        if expired.is_set():
            self.stop()
        if failed:
            raise RuntimeError(value)
        return value

    def stop(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            process.kill()
            process.wait()
            with contextlib.suppress(OSError):
                process.stdout.close()
                process.stdin.close()


def _start() -> subprocess.Popen:
    one_thread = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS"), "1")
    # pgmpy's hill climbing breaks ties in hash order. The path lets a user's function be imported here too.
    environment = os.environ | one_thread | {"PYTHONHASHSEED": "0", "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", f"from {__name__} import serve; serve()"]
    # In its own process group it does not see Ctrl-C, which would pass for a crash of the method.
    own_group: dict[str, Any]
    if sys.platform == "win32":
        own_group = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    else:
        own_group = {"start_new_session": True}
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, **own_group)


def _send(value: Any, stream: IO[bytes]) -> None:
    stream.write(pickle.dumps(value))
    stream.flush()


def serve() -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what a method prints must not mix with the replies
    inbox = queue.SimpleQueue[bytes]()

    def listen() -> None:
        with contextlib.suppress(EOFError, pickle.UnpicklingError):
            while True:
                inbox.put(pickle.load(requests))
        os._exit(0)  # the parent is gone, even if a method is still running

    threading.Thread(target=listen, daemon=True).start()
    while True:
        try:
            reply = False, pickle.loads(inbox.get())()
        except Exception as error:
            reply = True, " ".join(f"{type(error).__name__}: {error}".split())
        _send(reply, replies)
