"""Runs ranks as forks of this process, since importing torch takes seconds."""
import os
import sys
import traceback


def start(body, *arguments):
    sys.stdout.flush()
    pid = os.fork()
    if pid:
        return pid
    status = 1
    try:
        body(*arguments)
        status = 0
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)


def wait(pids):
    """Returns the exit statuses, where a signal is negative."""
    return [os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) for pid in pids]


def run(ranks, body, *arguments):
    statuses = wait([start(body, rank, *arguments) for rank in ranks])
    assert not any(statuses), statuses
