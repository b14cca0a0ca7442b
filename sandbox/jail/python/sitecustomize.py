"""Python runs this as it starts in a sandbox. It waits for the job, then leaves no trace.

The interpreter goes on to run the agent's code as the script that it is, so tracebacks, exit
codes and multiprocessing behave as they do anywhere else.
"""

import os
import site
import sys

GATE_FD = 3
WORKSPACE = "/workspace"


def withdraw() -> None:
    """Takes this folder off the search paths, and runs the module that this one stood before."""
    sys.path.remove(os.path.dirname(__file__))
    theirs = os.environ.pop("PYTHONPATH").partition(":")[2]
    if theirs:
        os.environ["PYTHONPATH"] = theirs
    ours = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        pass
    finally:
        sys.modules.setdefault(__name__, ours)


def await_job() -> None:
    if not os.read(GATE_FD, 1):
        os._exit(1)
    os.close(GATE_FD)
    os.chdir(WORKSPACE)
    sys.path.insert(0, WORKSPACE)
    # Or a usercustomize.py in the workspace would run ahead of the code that was approved.
    site.ENABLE_USER_SITE = False


try:
    withdraw()
finally:
    await_job()
