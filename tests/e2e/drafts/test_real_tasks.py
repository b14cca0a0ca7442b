"""Scripted agents finish a real task each with one approval, while a person commits beside them.

They work under the starter policy's profile `coding`: by REST, by the command line, and by MCP.
"""

import contextlib
import dataclasses
import json
import pathlib
import re
import shlex
import shutil
import subprocess

import pytest
import yaml

from harness import BINARY, NODE, PATIENCE, ROOT, assent, environment, eventually, one_profile
from hosts import ONE_HOST, ROOT_AND_USER, host  # noqa: F401

CODING = yaml.safe_load(
    (ROOT / "gateway/config/starter/policy.yaml").read_text())["profiles"]["coding"]


@dataclasses.dataclass
class Project:
    """Its code is in lib/, which the task renames to src/. Only `mentions` name that folder."""

    files: dict
    code: str
    tests: str
    mentions: str
    new_test: tuple
    first_try: tuple
    fix: tuple
    test: str
    build: str
    built: str
    persons_edit: tuple


PYTHON = Project(
    files={".gitignore": "dist/\n",
           "pytest.ini": "[pytest]\npythonpath = lib\n",
           "lib/stats.py": "def mean(values):\n    return sum(values) / len(values)\n",
           "test_stats.py": '"""Tests."""\nimport stats\n\n\ndef test_mean():\n'
                            "    assert stats.mean([1, 3]) == 2\n"},
    code="lib/stats.py", tests="test_stats.py", mentions="pytest.ini",
    new_test=("== 2\n", "== 2\n    assert stats.mean([]) == 0\n"),
    first_try=("len(values)", "abs(len(values))"), fix=("abs(len(values))", "max(len(values), 1)"),
    test="PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 /usr/bin/python3 -m pytest -q",
    build="mkdir -p dist && python3 -m zipapp lib -m stats:mean -o dist/stats.pyz", built="dist/",
    persons_edit=("Tests.", "Tests of the statistics."))

C = Project(
    files={".gitignore": "/build\n",
           "Makefile": "build/check: check.c lib/mean.c\n\tmkdir -p build\n\tcc -o $@ $^\n"
                       "test: build/check\n\tbuild/check\n",
           "lib/mean.c": "int mean(int sum, int count)\n{\n    return sum / count;\n}\n",
           "check.c": "/* Tests. */\n#include <assert.h>\n\nint mean(int, int);\n\n"
                      "int main(void)\n{\n    assert(mean(4, 2) == 2);\n}\n"},
    code="lib/mean.c", tests="check.c", mentions="Makefile",
    new_test=("== 2);", "== 2 \\&\\& mean(0, 0) == 0);"),
    first_try=("return sum", "return !count ? -1 : sum"), fix=("-1", "0"),
    test="make -B test", build="make", built="build/",
    persons_edit=("Tests.", "Tests of the mean."))

JAVASCRIPT = Project(
    files={".gitignore": "node_modules/\n",
           "package.json": json.dumps({"name": "stats", "version": "1.0.0"}, indent=2) + "\n",
           "vendor/sum/package.json": '{"name": "sum", "version": "1.0.0"}\n',
           "vendor/sum/index.js": "module.exports = (all) => all.reduce((a, b) => a + b, 0);\n",
           "lib/mean.js": "module.exports = (all) => all.reduce((a, b) => a + b) / all.length;\n",
           "mean.test.js": '// Tests.\nconst assert = require("node:assert");\n'
                           'const { test } = require("node:test");\n\n'
                           'const mean = require("./lib/mean.js");\n\n'
                           'test("mean", () => assert.equal(mean([1, 3]), 2));\n'},
    code="lib/mean.js", tests="mean.test.js", mentions="mean.test.js",
    new_test=("2));\n", '2));\ntest("none", () => assert.equal(mean([]), 0));\n'),
    first_try=("a + b)", "a + b, 0)"), fix=("all.length", "(all.length || 1)"),
    test="node mean.test.js",
    build="npm install --offline --no-audit --no-fund --install-links ./vendor/sum",
    built="node_modules/", persons_edit=("Tests.", "Tests of the mean."))


class RestAgent:
    def __init__(self, bot):
        self.bot = bot

    def shell(self, command):
        action = self.bot.shell(command, draft="task")
        assert action["result"], action
        return action["result"]["exit_code"], json.dumps(action["result"])

    def edit(self, path, old, new):
        action = self.bot.submit("edit_file", {"path": path, "old": old, "new": new}, draft="task")
        assert action["status"] == "succeeded", action

    @contextlib.contextmanager
    def submitting(self, summary):
        action = self.bot.submit("submit_draft", {"summary": summary}, draft="task")
        assert action["status"] == "pending", action
        yield
        assert self.bot.wait(action)["status"] == "succeeded", self.bot.fetch(action)["error"]


class CommandLineAgent:
    def __init__(self, bot):
        self.env = {"ASSENT_URL": bot.gateway.url, "ASSENT_TOKEN": bot.token}

    def shell(self, command):
        done = assent("shell", "--draft", "task", command, env=self.env, expect=None)
        return done.returncode, done.stdout + done.stderr

    def edit(self, path, old, new):
        assert self.shell(shlex.join(["sed", "-i", f"s/{old}/{new}/", path]))[0] == 0

    @contextlib.contextmanager
    def submitting(self, summary):
        with subprocess.Popen([BINARY, "draft", "submit", "task", "--summary", summary], text=True,
                              env=environment(self.env), stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT) as process:
            try:
                first = process.stdout.readline()
                assert first.startswith("Waiting for 1 approval"), first
                yield
                told = process.communicate(timeout=PATIENCE)[0]
            finally:
                process.kill()
        assert process.returncode == 0 and "Applied: Moves branch main" in told, told


class McpAgent:
    def __init__(self, process):
        self.process = process
        self.learnt = json.loads(process.stdout.readline())

    def send(self, name, **arguments):
        print(json.dumps({"name": name, "arguments": arguments}), file=self.process.stdin,
              flush=True)

    def receive(self):
        result = json.loads(self.process.stdout.readline())
        return result["isError"], result["content"][0]["text"]

    def shell(self, command):
        self.send("shell", command=command)
        return self.receive()

    def edit(self, path, old, new):
        self.send("edit_file", path=path, old=old, new=new)
        has_failed, text = self.receive()
        assert not has_failed, text

    @contextlib.contextmanager
    def submitting(self, summary):
        self.send("submit_draft", summary=summary)
        yield
        has_failed, text = self.receive()
        assert not has_failed and "now in the real workspace" in text, text


class Scene:
    """A repository, the person whose it is, and a gateway whose agent has it for a workspace."""

    def __init__(self, host, project, **profile):  # noqa: F811
        self.host, self.project = host, project
        self.folder = host.folder({**project.files, "README": "Statistics.\n", ".env": "KEY=1\n"})
        self.person("git init -qb main && git config user.name Ana && "
                    "git config user.email ana@example.com && git add . ':!.env' && "
                    "git commit -qm Begin")
        gateway = host.serve(one_profile(**CODING, **profile, workspace=str(self.folder)),
                             f"mcp_wait: {PATIENCE}s")
        self.bot, self.approver = gateway.agent(), gateway.user()

    def person(self, command):
        done = self.host.unconfined("sh", "-ec", command, cwd=self.folder,
                                    env={"PATH": "/usr/bin:/bin", "HOME": str(self.host.path)})
        assert done.returncode == 0, (command, done.stdout, done.stderr)
        return done.stdout

    def work(self, agent):
        def run(command):
            code, output = agent.shell(command)
            assert not code, (command, output)

        project = self.project
        agent.edit(project.tests, *project.new_test)
        agent.edit(project.code, *project.first_try)
        code, output = agent.shell(project.test)
        assert code and re.search("(?i)assert", output), output

        # She commits to a file that the agent has changed too, and has more work under way.
        self.person(f"sed -i '1s/{'/'.join(project.persons_edit)}/' {project.tests} && "
                    "git commit -qam 'Say what is tested' && "
                    "echo Soon. > NEWS && git add NEWS && echo More. >> README")

        agent.edit(project.code, *project.fix)
        run(project.test)
        run(project.build)
        run("git add -A && git commit -m 'Take the mean of nothing as 0'")
        run(f"git mv lib src && sed -i s/lib/src/ {project.mentions}")
        run(project.test)
        run("git commit -am 'Rename lib to src' && test -z \"$(git status --porcelain)\"")
        assert not (self.folder / "src").exists()

    def review(self):
        def settled():
            return [action for action in self.approver.get("/v1/actions?tool=submit_draft").json[
                "actions"] if action["status"] not in ("approved", "running")]

        held, = eventually(settled)
        assert (held["status"], held["draft"]) == ("pending", "task"), held.get("error")
        assert [commit["message"].strip() for commit in held["commits"]] == [
            "Take the mean of nothing as 0", "Rename lib to src"]
        assert {ref["name"]: ref["old"] for ref in held["refs"]} == {
            "refs/heads/main": self.person("git rev-parse HEAD").strip()}
        assert self.project.built in [item["path"] for item in held["left_out"]["paths"]]
        assert held["result"]["merged"] == [self.project.tests]
        self.approver.approve(held).expect(200)
        return held

    def finish_task(self, agent):
        self.work(agent)
        with agent.submitting("The mean of nothing is 0, and lib is now src."):
            held = self.review()

        actions = self.approver.get("/v1/actions").json["actions"]
        assert [action["id"] for action in actions if action["needs"]] == [held["id"]]
        assert self.person("git log --format='%an: %s'").splitlines() == [
            "bot: Rename lib to src", "bot: Take the mean of nothing as 0",
            "Ana: Say what is tested", "Ana: Begin"]
        assert self.person("git rev-parse HEAD").strip() == held["commits"][-1]["id"]
        assert self.person("git status --porcelain --ignored").splitlines() == [
            "A  NEWS", " M README", "?? .env"]
        assert not (self.folder / "lib").exists()
        assert self.project.persons_edit[1] in (self.folder / self.project.tests).read_text()
        self.person(f"git fsck --strict && {self.project.test}")
        report = self.host.path / "report.html"
        assent("audit", "report", self.bot.gateway.export(), report,
               "--key", self.bot.gateway.key())
        assert "Approved the changes (new commits: 2, moved refs: 1)" in report.read_text()
        return {change["path"] for change in held["changes"]}


@ROOT_AND_USER
def test_a_python_task_by_rest_takes_one_approval(host):  # noqa: F811
    scene = Scene(host, PYTHON)
    assert scene.finish_task(RestAgent(scene.bot)) == {
        "lib", "lib/stats.py", "src/stats.py", "pytest.ini", "test_stats.py"}


@ONE_HOST
@pytest.mark.slow
def test_a_c_task_by_the_command_line_takes_one_approval(host):  # noqa: F811
    scene = Scene(host, C)
    assert scene.finish_task(CommandLineAgent(scene.bot)) == {
        "lib", "lib/mean.c", "src/mean.c", "Makefile", "check.c"}


@ONE_HOST
@pytest.mark.slow
def test_a_node_task_by_an_official_mcp_client_takes_one_approval(host):  # noqa: F811
    prefix = pathlib.Path(shutil.which("npm")).parents[1]
    is_systems = prefix.is_relative_to("/usr") or prefix == prefix.parent
    scene = Scene(host, JAVASCRIPT, **({} if is_systems else {"toolchains": [str(prefix)]}))
    env = environment({"ASSENT_URL": scene.bot.gateway.url, "ASSENT_TOKEN": scene.bot.token})
    client = pathlib.Path(__file__).with_name("client.mjs")
    with subprocess.Popen([NODE, client, BINARY, "mcp", "--draft", "task"], env=env, text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            agent = McpAgent(process)
            assert "submit_draft" in agent.learnt["instructions"]
            assert scene.finish_task(agent) == {"lib", "lib/mean.js", "src/mean.js",
                                                "mean.test.js", "package.json", "package-lock.json"}
        finally:
            process.kill()
