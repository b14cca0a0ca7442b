"""A persistent interpreter: runs one call after another in one namespace, as a notebook does.

It runs in the sandbox and shares a process with the agent's code, so nothing relies on it.
"""

import ast
import codecs
import contextlib
import linecache
import os
import shutil
import signal
import sys
import traceback
import types
import warnings

GATE_FD = 3
FOLDER = os.path.dirname(__file__)
CALL = f"{FOLDER}/call"  # a line with the name of the variable to load, if any, then the code
UPLOAD = f"{FOLDER}/upload"
IS_IN_DRAFT = "--draft" in sys.argv  # where other calls have artifacts too
ARTIFACTS = "/tmp/artifacts"
WORKSPACE = "/workspace"
INTERRUPTED = 128 + signal.SIGINT
PIECE_BYTES = 1 << 20


def read_upload() -> str:
    """Piece by piece, which CPython appends in place, so the text is never in memory twice."""
    decoder = codecs.getincrementaldecoder("utf-8")()
    text = ""
    with open(UPLOAD, "rb") as upload:
        for piece in iter(lambda: upload.read(PIECE_BYTES), b""):
            text += decoder.decode(piece)
    decoder.decode(b"", final=True)
    return text


def execute(code: str, name: str, variables: dict[str, object]) -> None:
    linecache.cache[name] = (len(code), None, code.splitlines(keepends=True), name)
    module = compile(code, name, "exec", ast.PyCF_ONLY_AST, dont_inherit=True)
    assert isinstance(module, ast.Module)
    last = module.body[-1] if module.body else None
    if not isinstance(last, ast.Expr) or code.rstrip().endswith(";"):
        exec(compile(module, name, "exec"), variables)
        return
    module.body.pop()
    expression = compile(ast.Expression(last.value), name, "eval")
    exec(compile(module, name, "exec"), variables)
    sys.displayhook(eval(expression, variables))


def save_figures() -> None:
    pyplot = sys.modules.get("matplotlib.pyplot")
    if pyplot is None:
        return
    try:
        for number in pyplot.get_fignums():
            pyplot.figure(number).savefig(f"{ARTIFACTS}/figure-{number}.png")
    finally:
        pyplot.close("all")


def explain(problem: BaseException) -> int:
    """Prints what Python would for a script that ends this way, and gives its exit code."""
    if isinstance(problem, SystemExit):
        if problem.code is None or isinstance(problem.code, int):
            return (problem.code or 0) & 0xFF
        print(problem.code, file=sys.stderr)
        return 1
    frames = problem.__traceback__
    while frames is not None and frames.tb_frame.f_globals is globals():
        frames = frames.tb_next
    traceback.print_exception(type(problem), problem, frames)
    return INTERRUPTED if isinstance(problem, KeyboardInterrupt) else 1


def prepare(folder: str) -> None:
    """The workspace has been mounted anew, and the last call's artifacts have been collected."""
    try:
        os.chdir(folder)
    except OSError:
        os.chdir(WORKSPACE)
    with contextlib.suppress(OSError):
        if not IS_IN_DRAFT and os.listdir(ARTIFACTS):
            shutil.rmtree(ARTIFACTS, ignore_errors=True)
    with contextlib.suppress(OSError):
        os.mkdir(ARTIFACTS)


def run_call(number: int, variables: dict[str, object]) -> int:
    with open(CALL, encoding="utf-8", newline="") as call:
        loaded, _, code = call.read().partition("\n")
    try:
        try:
            signal.signal(signal.SIGINT, signal.default_int_handler)
            if loaded:
                variables.pop(loaded, None)
                variables[loaded] = read_upload()
            execute(code, f"<call {number}>", variables)
        finally:
            try:
                save_figures()
            finally:
                signal.signal(signal.SIGINT, signal.SIG_IGN)
    except BaseException as problem:
        return explain(problem)
    return 0


def serve() -> None:
    main = types.ModuleType("__main__")
    sys.modules["__main__"] = main
    sys.path[0] = WORKSPACE
    sys.argv = [""]
    warnings.filterwarnings("ignore", message=r".*(non-interactive|non-GUI backend).*shown?\b")
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.set_inheritable(GATE_FD, False)
    own_pid, folder, number = os.getpid(), WORKSPACE, 0
    while os.read(GATE_FD, 1):
        number += 1
        prepare(folder)
        exit_code = run_call(number, vars(main))
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):
                stream.flush()
        if os.getpid() != own_pid:
            os._exit(exit_code)
        with contextlib.suppress(OSError):
            folder = os.getcwd()
        os.write(GATE_FD, bytes([exit_code]))


serve()
