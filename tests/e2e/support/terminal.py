"""Runs a command on a pseudo-terminal."""
import contextlib
import os
import pty
import select

from harness import PATIENCE, environment


def on_terminal(arguments, env, dialogue):
    """Types the keys for each prompt in turn, and returns the exit code and all that was shown."""
    pid, terminal = pty.fork()
    if pid == 0:
        usual = {name: value for name, value in environment().items()
                 if not name.startswith(("PAGER", "LESS", "NO_COLOR"))}
        os.execve(arguments[0], arguments, {**usual, "TERM": "xterm", "LESSHISTFILE": "-", **env})
    shown, dialogue = b"", list(dialogue)
    with contextlib.suppress(OSError):  # which is how the other side's closing shows
        while select.select([terminal], [], [], PATIENCE)[0]:
            shown += os.read(terminal, 4096)
            if dialogue and dialogue[0][0].encode() in shown:
                os.write(terminal, dialogue.pop(0)[1].encode())
    os.close(terminal)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), shown.decode()
