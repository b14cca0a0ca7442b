"""A one-file change, from request to applied, in an empty workspace and in one of 100,000 files.
Then a change of 2,000 files and 200,000 lines, until it is described."""

import os
import pathlib
import statistics
import tempfile
import time

from harness import Gateway

ROUNDS = 100
FOLDERS, FILES_EACH = 100, 1000
SET_FILES, SET_LINES_EACH = 2000, 100
POLICY = {"version": 1, "agents": {"empty": "main", "large": "main", "wide": "main"}, "profiles": {
    "main": {"file_write": "review", "approval_required": False, "hide": [".env"]}}}


def fill(workspace):
    owner = workspace.stat()
    for number in range(FOLDERS):
        folder = workspace / f"part{number}"
        folder.mkdir()
        os.chown(folder, owner.st_uid, owner.st_gid)
        for name in range(FILES_EACH):
            with open(folder / str(name), "w") as file:
                os.fchown(file.fileno(), owner.st_uid, owner.st_gid)
    os.sync()


def change_one_file(agent, approver, number):
    """Milliseconds until the diff is shown, and from the approval until it is applied."""
    start = time.perf_counter()
    action = agent.shell(f"mkdir -p part7; echo {number} | tee part7/7")
    shown = time.perf_counter()
    assert len(action["changes"]) == 1, action
    approver.approve(action).expect(200)
    assert agent.wait(action)["status"] == "succeeded"
    return (shown - start) * 1000, (time.perf_counter() - shown) * 1000


def measure(gateway):
    agents = [gateway.agent("empty"), gateway.agent("large")]
    approver = gateway.user()
    fill(gateway.workspace("large"))
    # In turns, so that other load on the machine falls on both alike.
    rounds = [[change_one_file(agent, approver, number) for agent in agents]
              for number in range(ROUNDS)]
    for agent, times in zip(agents, zip(*rounds)):
        shown, applied = (statistics.median(column) for column in zip(*times))
        print(f"one-file change, {agent.name} workspace: diff after {shown:.1f} ms, "
              f"applied {applied:.1f} ms after the approval (medians of {ROUNDS})")


def measure_large_set(gateway):
    agent, approver = gateway.agent("wide"), gateway.user("cy")
    made = agent.shell(f"seq {SET_FILES * SET_LINES_EACH} | split -l {SET_LINES_EACH} -a 3")
    approver.approve(made).expect(200)
    assert agent.wait(made)["status"] == "succeeded"
    start = time.perf_counter()
    action = agent.shell("sed -i '1~2s/$/ changed/' x*")
    elapsed = (time.perf_counter() - start) * 1000 - action["result"]["duration_ms"]
    lines = sum(change["added_lines"] + change["removed_lines"] for change in action["changes"])
    print(f"{len(action['changes']):,} files and {lines:,} lines: "
          f"described {elapsed:.0f} ms after the run")


def main():
    with tempfile.TemporaryDirectory() as scratch:
        gateway = Gateway(pathlib.Path(scratch) / "state", POLICY).start()
        try:
            measure(gateway)
            measure_large_set(gateway)
        finally:
            gateway.stop()


if __name__ == "__main__":
    main()
