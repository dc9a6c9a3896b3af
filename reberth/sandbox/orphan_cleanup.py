"""A program that kills the processes and removes the folder of a sandbox whose owner died, as by `kill -9`.

It leads the process group of the sandbox's children, and its standard input is a pipe that only the owner
holds open. Linux's parent-death signal would not do: it follows the parent thread, and removes no files.
"""

import os
import shutil
import signal
import sys
import time


def main(folder: str) -> None:
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # Sent to an orphaned group that has a paused member.
    sys.stdin.buffer.read()
    group = os.getpgrp()
    if os.fork():
        os.wait()  # Staying keeps the group's number from being reused before the signal is sent.
        return
    os.setsid()
    os.killpg(group, signal.SIGKILL)
    for _ in range(20):  # A dying child can still be writing.
        shutil.rmtree(folder, ignore_errors=True)
        time.sleep(0.1)
        if not os.path.exists(folder):  # noqa: PTH110
            return


if __name__ == "__main__":
    main(sys.argv[1])
