"""The docs' examples run, their settings load, and their links and commands exist."""

import contextlib
import http.client
import json
import os
import re
import signal
import socket
import subprocess
import textwrap
import threading
import types

import pytest
import yaml

from harness import BINARY, PATIENCE, ROOT, Client, Gateway, assent, environment, one_profile
from receivers import Webhook

pytestmark = [pytest.mark.sqlite, pytest.mark.slow]

PAGES = {str(path.relative_to(ROOT)): path.read_text() for path in
         [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]}

# These need what a test cannot give, or must not change. The tests named run the same commands.
ELSEWHERE = {"make demo": "test_commands.py", "sudo ": "test_packaging.py",
             "assent migrate": "test_nodes.py", "/etc/prometheus": "test_monitoring.py",
             "SSL_CERT_FILE": "test_https.py", "scanner.py &": "test_verifiers.py",
             "(umask 077; echo": "test_worked_examples.py"}

# `serve` takes a free port, and gets an approver of our own. `sleep` waits until it listens.
STAND_INS = {
    "assent": f"""
        if [ "$1" = serve ]; then
            {BINARY} user add helper --role approver > ~/token~ && mv ~/token~ ~/token
            exec {BINARY} serve --listen "${{ASSENT_URL#http://}}"
        fi
        if [ "$1" = approve ]; then echo y | {BINARY} "$@"; else exec {BINARY} "$@"; fi
        """,
    "sleep": 'until curl -sf "$ASSENT_URL/readyz"; do /bin/sleep 0.05; done',
    "curl": 'exec /usr/bin/curl --fail --silent --show-error "$@"',
    "make": ""}


def blocks(page, kind):
    return [textwrap.dedent(block) for block in re.findall(
        rf"^ *```{kind}\n(.*?)^ *```", PAGES[page], re.MULTILINE | re.DOTALL)]


def script_of(page):
    return "".join(block for block in blocks(page, "sh")
                   if not any(mark in block for mark in ELSEWHERE))


def approve_all(port, token_path, spared, is_done):
    reach = types.SimpleNamespace(connect=lambda: http.client.HTTPConnection("127.0.0.1", port))
    while not is_done.wait(0.05):
        with contextlib.suppress(OSError, http.client.HTTPException, KeyError):
            helper = Client(reach, "helper", token_path.read_text().strip())
            for action in helper.get("/v1/actions?status=pending").json["actions"]:
                if action["id"] not in spared:
                    helper.approve(action)


def prepare_gateway(stack, home, script):
    """For a page that takes a running gateway as given. Returns the script, filled in."""
    hook = Webhook("ops")
    stack.callback(hook.close)
    gateway = Gateway(home / ".assent", config=json.dumps({"notify": [hook.config]}), env=hook.env)
    with open(gateway.folder / "policy.yaml", "a") as policy:
        policy.write("  trial: {}\n")
    stack.callback(gateway.stop)
    bot = gateway.start().agent("my-agent", "reviewed")
    (home / "token").write_text(gateway.user("helper").token)
    env = {**hook.env, "ASSENT_TOKEN": bot.token, "ASSENT_USER_TOKEN": gateway.user("reader").token}
    held = [bot.shell(f"make test {number}") for number in range(script.count("act_…"))]
    for action in held:
        script = script.replace("act_…", action["id"], 1)
    return gateway.port, script, env, {action["id"] for action in held}


@pytest.mark.parametrize("page", filter(script_of, PAGES))
def test_the_commands_run(page, tmp_path):
    for name, text in STAND_INS.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{textwrap.dedent(text)}\n")
        (tmp_path / name).chmod(0o755)
    home = tmp_path / "home"
    (home / "my-project").mkdir(parents=True)
    (home / "big.log").write_text("ERROR\n")
    (home / "examples").symlink_to(ROOT / "examples")
    script, env, spared, is_done = script_of(page), {}, set(), threading.Event()
    with contextlib.ExitStack() as stack:
        if "assent serve" in script:
            with socket.create_server(("127.0.0.1", 0)) as free:
                port = free.getsockname()[1]
        else:
            port, script, env, spared = prepare_gateway(stack, home, script)
        approver = threading.Thread(target=approve_all,
                                    args=(port, home / "token", spared, is_done))
        approver.start()
        stack.callback(approver.join)
        stack.callback(is_done.set)
        log = stack.enter_context(open(tmp_path / "log", "w+"))
        shell = stack.enter_context(subprocess.Popen(
            ["bash", "-exo", "pipefail", "-c", script.replace("127.0.0.1:8470", f"127.0.0.1:{port}")
             + "for job in $(jobs -p); do kill $job; wait $job; done"],
            cwd=home, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True,
            env=environment({**env, "HOME": str(home), "TMPDIR": str(home),
                             "ASSENT_URL": f"http://127.0.0.1:{port}",
                             "PATH": f"{tmp_path}:/usr/bin:/bin"})))
        with contextlib.suppress(subprocess.TimeoutExpired):
            shell.wait(PATIENCE)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
        assert shell.wait() == 0, (tmp_path / "log").read_text()[-3000:]


def as_policy(given):
    """A page may show only a rule, or a part of a profile. None for settings."""
    if isinstance(given, list):
        return one_profile(rules=given)
    if "profiles" in given:
        return {"version": 1, **given}
    return one_profile(**given) if given.keys() & {"approval", "network", "rules"} else None


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "yaml")])
def test_the_policies_and_settings_load(page, tmp_path):
    gateway = Gateway(tmp_path / "state")
    for block in blocks(page, "yaml"):
        given = yaml.safe_load(block)
        if as_policy(given) is not None:
            gateway.write_policy(block if "version" in given else as_policy(given))
            assent("policy", "check", gateway.folder / "policy.yaml")
        elif "scrape_configs" not in given:
            (gateway.folder / "assent.yaml").write_text(re.sub("(?m)^database: .*", "", block))
            gateway.command("agent", "list")


def anchors(text):
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-")
            for title in re.findall(r"^#+ (.*)", text, re.MULTILINE)}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere_and_json_is_json(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists() and (not anchor or anchor in anchors(target.read_text())), path
    for block in blocks(page, "json"):
        json.loads(block)
    assert page == "README.md" or page in PAGES["README.md"]


def test_the_pages_that_the_source_names_exist():
    # The changelog names pages of earlier releases, and unit tests make paths up.
    found = subprocess.run(
        ["git", "grep", "--no-index", "--exclude-standard", "-IoE",
         r"\bdocs/[A-Za-z0-9_./\-]+\.(md|json|png)\b", "--", ":!CHANGELOG.md", ":!tests/unit"],
        cwd=ROOT, env=environment(), text=True, stdout=subprocess.PIPE, check=True).stdout
    named = [line.split(":") for line in found.replace("\\-", "-").splitlines()]
    assert ["packaging/man/assent.yaml.5", "docs/guides/mcp-proxy.md"] in named
    assert [(source, path) for source, path in named if not (ROOT / path).is_file()] == []


def test_the_commands_and_tests_that_are_named_exist():
    names = re.findall(r"^  (\S.*?) +[A-Z]", assent("--help").stdout, re.MULTILINE)
    helps = {name: assent(*name.split(), "--help").stdout for name in names}
    text = "".join(PAGES.values())
    for line in re.findall(r"`assent ([a-z][^`]*)(?<! v1)`", text):
        fitting = "".join(helps[name] for name in names
                          if f"{line} ".startswith(f"{name} ") or name.startswith(f"{line} "))
        assert fitting and all(flag in fitting for flag in re.findall(r"--[a-z-]+", line)), line
    tests = "".join(path.name + "".join(re.findall(r"def test_\w+", path.read_text()))
                    for path in ROOT.glob("tests/**/test_*.py"))
    assert [name for name in [*re.findall(r"`(test_\w+)", text), *ELSEWHERE.values()]
            if name not in tests] == []
