"""Opening a draft, a command in it, and submitting it, on a large repository."""

import os
import random
import shutil
import statistics
import subprocess
import time

from harness import Gateway
from measuring import scratch_folder, verdict

SOURCES, IGNORED, INSTALLED, FILES_IN_A_FOLDER = 10_000, 40_000, 20_000, 20
HISTORY_MB = 200
OPENINGS, COMMANDS, SUBMISSIONS = 5, 200, 9
BUBBLEWRAP = ["bwrap", "--unshare-all", "--die-with-parent", "--ro-bind", "/usr", "/usr",
              "--symlink", "usr/lib", "/lib", "--symlink", "usr/lib64", "/lib64", "--proc", "/proc",
              "--dev", "/dev", "--tmpfs", "/tmp", "/usr/bin/sh", "-c", "true"]
INSTALL = f"""
import os
for number in range({INSTALLED}):
    folder = f"node_modules/new{{number // {FILES_IN_A_FOLDER}}}"
    os.makedirs(folder, exist_ok=True)
    with open(f"{{folder}}/{{number}}.js", "w") as file:
        file.write("module.exports = {{}};\\n" * 40)
"""


def git(workspace, *arguments):
    subprocess.run(["git", "-c", "user.name=Ana", "-c", "user.email=ana@example.com",
                    "-c", "gc.auto=0", *arguments],
                   cwd=workspace, check=True, stdout=subprocess.DEVNULL)


def fill(top, count, ending):
    for number in range(count):
        folder = top / f"part{number // FILES_IN_A_FOLDER}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{number}{ending}").write_text(
            "".join(f"line {line} of file {number}\n" for line in range(100)))


def make_repository(workspace):
    workspace.mkdir()
    git(workspace, "init", "-b", "main")
    noise = random.Random(1)
    for number in range(HISTORY_MB):
        (workspace / f"{number}.bin").write_bytes(noise.randbytes(1 << 20))
    git(workspace, "add", "-A")
    git(workspace, "commit", "-m", "Add the old assets")
    git(workspace, "rm", "*.bin")
    (workspace / ".gitignore").write_text("node_modules/\n.env\n")
    (workspace / ".env").write_text("KEY=1\n")
    fill(workspace / "src", SOURCES, ".c")
    fill(workspace / "node_modules", IGNORED, ".js")
    git(workspace, "add", "-A")
    git(workspace, "commit", "-m", "Add the sources")
    git(workspace, "repack", "-adq", "--window=0")
    os.sync()


def milliseconds(work, *arguments, **options):
    start = time.perf_counter()
    work(*arguments, **options)
    return 1000 * (time.perf_counter() - start)


def run(agent, command, draft):
    action = agent.wait(agent.shell(command, draft=draft))
    assert action["status"] == "succeeded", action


def measure_opening(agent, workspace):
    first = milliseconds(run, agent, "true", "first")
    rounds = []
    for number in range(OPENINGS):
        # The person goes on working, so no draft finds the workspace as an earlier one did.
        (workspace / f"src/part9/{180 + number}.c").write_text(f"edit {number}\n")
        git(workspace, "commit", "-am", "Edit a file")
        copy = workspace.with_name(f"copy{number}")
        os.sync()
        copying = milliseconds(subprocess.run, ["cp", "-a", workspace, copy], check=True)
        os.sync()
        opening = milliseconds(run, agent, f"grep -q edit src/part9/{180 + number}.c",
                               f"draft{number}")
        rounds.append((opening, copying))
    for number in range(OPENINGS):
        shutil.rmtree(workspace.with_name(f"copy{number}"))
    os.sync()
    opening, copying = map(statistics.median, zip(*rounds))
    print(f"{'':8}  the first draft opens in {first:.0f} ms, and a later one in {opening:.0f} ms; "
          f"cp -a takes {copying:.0f} ms")
    verdict(opening < copying / 5,
            f"{opening / copying:.2f} of the time of cp -a; the target is under 0.2")


def measure_command(agent):
    def command():
        assert agent.shell("true", draft="first")["status"] == "succeeded"

    ours, theirs = map(statistics.median, zip(*(
        (milliseconds(command), milliseconds(subprocess.run, BUBBLEWRAP, check=True, env={}))
        for _ in range(COMMANDS))))
    print(f"{'':8}  a command takes {ours:.1f} ms with its records, and {theirs:.1f} ms in "
          "bubblewrap")
    verdict(ours <= 2 * theirs,
            f"{ours / theirs:.2f} of bubblewrap's time; the target is at most 2")


def submit_ten_edits(agent, draft, number):
    run(agent, f"sed -i '1s/.*/edit {number}/' src/part0/[0-9].c", draft)
    start = time.perf_counter()
    action = agent.submit("submit_draft", {"summary": "Ten edits"}, draft=draft)
    spent = 1000 * (time.perf_counter() - start)
    assert (action["status"], len(action["changes"])) == ("pending", 10), action
    agent.act("cancel", action).expect(200)
    return spent


def measure_submission(agent):
    assert agent.wait(agent.python(INSTALL, draft="draft1"))["status"] == "succeeded"
    plain, installed = map(statistics.median, zip(*(
        [submit_ten_edits(agent, draft, number) for draft in ("draft0", "draft1")]
        for number in range(SUBMISSIONS))))
    print(f"{'':8}  submitting ten edits takes {plain:.0f} ms, and {installed:.0f} ms beside an "
          "install")
    verdict(installed <= 1.1 * plain,
            f"{installed / plain:.2f} of the time without it; the target is the same, within a "
            "tenth")


def main():
    print("Drafts")
    with scratch_folder() as folder:
        workspace = folder / "project"
        make_repository(workspace)
        profile = {"workspace": str(workspace), "file_write": "draft", "approval_required": False,
                   "hide": [".env"], "limits": {"drafts": OPENINGS + 1, "timeout": "5m"}}
        policy = {"version": 1, "agents": {"bot": "main"}, "profiles": {"main": profile}}
        gateway = Gateway(folder / "state", policy).start()
        try:
            agent = gateway.agent()
            measure_opening(agent, workspace)
            measure_command(agent)
            measure_submission(agent)
        finally:
            gateway.stop()


if __name__ == "__main__":
    main()
