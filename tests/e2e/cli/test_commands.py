"""The command line, as operators, agents and approvers use it."""

import json
import re
import signal
import subprocess

import pytest

from harness import BINARY, PATIENCE, ROOT, Client, Gateway, assent, environment, one_profile
from terminal import on_terminal


def as_agent(bot):
    return {"ASSENT_URL": bot.gateway.url, "ASSENT_TOKEN": bot.token}


def as_person(person):
    return {"ASSENT_URL": person.gateway.url + "/", "ASSENT_USER_TOKEN": person.token}


def start_waiting(bot, *arguments):
    """Returns the process, and its action once it has said what it waits for."""
    process = subprocess.Popen([BINARY, *arguments], env=environment(as_agent(bot)), text=True,
                               stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    return process, next_wait(bot, process)


def next_wait(bot, process):
    said = ""
    while "assent approve" not in said:
        line = process.stderr.readline()
        assert line, said
        said += line
    action = bot.fetch({"id": re.search(r"approve (act_\w+)", said)[1]})
    assert "Waiting for 1 approval" in said and action["url"] in said
    return action


@pytest.mark.slow
def test_every_command_has_help_and_refuses_wrong_usage():
    commands = re.findall(r"^  ([a-z]+(?: [a-z]+)?) +[A-Z]", assent("--help").stdout, re.M)
    assert {"init", "agent add", "audit verify", "python", "approve", "thaw"} <= set(commands)
    for command in commands:
        assert assent(*command.split(), "--help").stdout.startswith(f"Usage: assent {command}")
        assert "--nonsense" in assent(*command.split(), "--nonsense", expect=2).stderr
    assert "agent add" in assent("agent", "--help").stdout
    assert "--dir?" in assent("init", "--dri", "x", expect=2).stderr
    for wrong in [], ["frob"], ["agent"], ["agent", "add"], ["show", "a", "b"], ["init", "--dir"]:
        assent(*wrong, expect=2)


def test_init_makes_only_what_is_missing(tmp_path):
    folder, env = tmp_path / "new/state", {"ASSENT_DIR": str(tmp_path / "new/state")}
    assert "assent init" in assent("agent", "list", env=env, expect=1).stderr
    assert "assent serve" in assent("init", "--origin", "example.com/log", env=env).stdout
    key = assent("audit", "key", env=env).stdout
    assert key.startswith("example.com/log+")

    (folder / "assent.yaml").write_text("# mine\n")
    (folder / "policy.yaml").unlink()
    assert re.findall("Made (.*)", assent("init", env=env).stdout) == [str(folder / "policy.yaml")]
    assert (folder / "assent.yaml").read_text() == "# mine\n"
    assert assent("audit", "key", env=env).stdout == key
    assent("init", "--origin", "example.com/other", env=env, expect=1)


def test_the_starter_profiles_do_what_they_say(serve):
    gateway = serve()
    outcomes = {profile: [agent.shell(command)["status"] for command in ("ls", "touch made")]
                for profile in ("read-only", "reviewed", "trusted")
                for agent in [gateway.agent(profile, profile)]}
    assert outcomes == {"read-only": ["succeeded", "failed"], "reviewed": ["succeeded", "pending"],
                        "trusted": ["succeeded", "succeeded"]}

    coder, workspace = gateway.agent("coder", "coding"), gateway.workspace("coder")
    (workspace / ".env").write_text("secret")
    assert coder.shell("cat .env > made; true")["status"] == "succeeded"
    held = coder.submit("submit_draft", {"summary": "Make a file"})
    assert (held["status"], [change["path"] for change in held["changes"]]) == ("pending", ["made"])
    assert "secret" not in json.dumps(held) and not (workspace / "made").exists()


@pytest.mark.parametrize("name, text, place, cause", [
    ("assent.yaml", "# mine\nlisen: 127.0.0.1:1\n", "2:1", '"listen"'),
    ("assent.yaml", "listen: nowhere\n", "1:9", "HOST:PORT"),
    ("assent.yaml", "public_url: example.com\n", "1:13", "https://"),
    ("assent.yaml", "concurrent_runs: 0\n", "1:18", "1024"),
    ("assent.yaml", "governed_policy: {qourum: 2}\n", "1:19", '"quorum"'),
    ("policy.yaml", "version: 1\nprofiles: {a: {network: [}\n", "2:26", "")])
def test_a_broken_file_stops_start_up_with_its_place(tmp_path, name, text, place, cause):
    gateway = Gateway(tmp_path / "state")
    (gateway.folder / name).write_text(text)
    said = gateway.command("serve", "--listen", "127.0.0.1:0", expect=1).stderr
    assert f"{name}:{place}: " in said and cause in said
    assert f"{name}:{place}: " in gateway.command("doctor", expect=1).stdout


@pytest.mark.sqlite
def test_a_second_gateway_and_a_policy_that_anybody_can_write_are_refused(serve):
    gateway = serve(config="public_url: https://assent.example.com/")
    assert gateway.agent().shell("true")["url"].startswith("https://assent.example.com/actions/")
    assert "another gateway" in gateway.command("serve", "--listen=127.0.0.1:0", expect=1).stderr
    (gateway.folder / "policy.yaml").chmod(0o666)
    assert "chmod" in gateway.reload(one_profile())


def test_agents_and_people_are_added_listed_rotated_and_disabled(serve):
    gateway = serve(one_profile())
    added = gateway.command("agent", "add", "lone")
    assert re.fullmatch(r"\S+\n", added.stdout) and "denied everything" in added.stderr
    for kind, name, cause in [("agent", "LONE", "exists"), ("agent", "../x", "starts with"),
                              ("user", "operator", "reserved")]:
        assert cause in gateway.command(kind, "add", name, expect=1).stderr
    gateway.command("user", "add", "x", "--role", "agent", expect=2)
    gateway.command("user", "rotate", "lone", expect=1)

    bot, bo = gateway.agent(), gateway.user(groups=["web"])
    for kind, old in ("agent", bot), ("user", bo):
        new = Client(gateway, old.name, gateway.command(kind, "rotate", old.name).stdout.strip())
        assert (old.get("/v1/me").status, new.get("/v1/me").json["name"]) == (401, old.name)
    gateway.command("agent", "disable", "lone")
    gateway.command("user", "set", "bo", "--role", "admin", "--chat", "ops=U1")
    assert "belongs to bo" in gateway.command("user", "add", "cy", "--chat", "ops=U1",
                                              expect=1).stderr

    assert [line.split() for line in gateway.command("agent", "list").stdout.splitlines()] == [
        ["NAME", "PROFILE", "OWNER", "STATE"], ["lone", "-", "-", "disabled"],
        ["bot", "main", "-", "active"]]
    [listed] = json.loads(gateway.command("user", "list", "--json").stdout)["users"]
    assert {"roles": ["admin"], "groups": ["web"], "chat": {"ops": "U1"}}.items() <= listed.items()


def test_doctor_names_what_is_missing(tmp_path):
    gateway = Gateway(tmp_path / "state")
    assert "Fix: Run: assent user add" in gateway.command("doctor").stdout
    gateway.agent(profile="reviewed")
    gateway.user()
    report = json.loads(gateway.command("doctor", "--json").stdout)
    assert report["ok"] and "assent user add" not in json.dumps(report)
    gateway.write_policy(one_profile(mounts={"/data": str(tmp_path / "absent")}))
    assert "absent, which is missing" in gateway.command("doctor", expect=1).stdout
    gateway.write_policy(one_profile(file_write="draft", workspace_roots=[f"{tmp_path}/absent"]))
    assert "absent, which cannot be opened" in gateway.command("doctor", expect=1).stdout


def test_doctor_loads_the_secrets(tmp_path):
    gateway = Gateway(tmp_path / "state", config="""
        secrets:
          - {name: a, hosts: [a.example], header: X-Key, value: {env: A_KEY}}
          - {name: b, hosts: [b.example], header: X-Key, value: {file: b.key}}""")
    assert "A_KEY is not set" in gateway.command("doctor").stdout
    key, env = gateway.folder / "b.key", {"A_KEY": "key-of-a-4f19c2"}
    key.write_text("key-of-b-7d03e8")
    key.chmod(0o644)
    assert "b.key" in gateway.command("doctor", env=env, expect=1).stdout
    key.chmod(0o600)
    assert "secret" not in gateway.command("doctor", env=env).stdout.replace(str(tmp_path), "")


def test_python_and_shell_pass_on_output_and_exit_code(serve, tmp_path):
    gateway = serve(one_profile(approval_required=False, rules=[
        {"effect": "deny", "command": "rm", "reason": "Keep the files."}]))
    env = as_agent(gateway.agent())
    done = assent("shell", "echo out; echo err >&2; exit 7", env=env, expect=7)
    assert (done.stdout, done.stderr) == ("out\n", "err\n")
    assert assent("python", "-", stdin="print(6 * 7)", env=env).stdout == "42\n"
    (tmp_path / "bad.py").write_text("\n\n1 / 0\n")
    assert "line 3" in assent("python", tmp_path / "bad.py", env=env, expect=1).stderr
    assert "Keep the files." in assent("shell", "rm x", env=env, expect=1).stderr
    assert subprocess.check_output([BINARY, "shell", r"printf 'a\377\0b'"],
                                   env=environment(env)) == b"a\377\0b"
    _, shown = on_terminal([str(BINARY), "shell", r"printf '\033[2J'"], env, [])
    assert shown == "<U+001B>[2J"

    assert "ASSENT_TOKEN" in assent("shell", "true", expect=1).stderr
    gateway.stop()
    assert "cannot reach" in assent("shell", "true", env=env, expect=1).stderr


def test_a_waiting_command_follows_an_edit_a_restart_and_a_second_gate(serve):
    gateway = serve(one_profile(file_write="review"))
    bot, bo, cy = gateway.agent(), gateway.user("bo"), gateway.user("cy")
    process, held = start_waiting(bot, "shell", "echo old")
    assent("edit", held["id"], "--digest", held["digest"], "--args",
           '{"command": "echo new | tee made"}', env=as_person(bo))
    held = next_wait(bot, process)
    gateway.kill()
    gateway.start()
    assent("approve", held["url"], "--digest", held["digest"], env=as_person(cy))
    held = next_wait(bot, process)
    assert "| +new" in assent("approve", held["id"], stdin="y\n", env=as_person(cy)).stdout
    assert (process.communicate(timeout=PATIENCE)[0], process.returncode) == ("new\n", 0)


def test_a_rejection_reaches_the_waiting_command_and_an_interrupt_cancels(serve):
    gateway = serve(one_profile())
    bot, bo = gateway.agent(), gateway.user()
    process, held = start_waiting(bot, "shell", "true")
    assent("reject", held["id"], "--comment", "Not today.", env=as_person(bo))
    assert "Not today." in process.communicate(timeout=PATIENCE)[1] and process.returncode == 1

    process, held = start_waiting(bot, "shell", "true")
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=PATIENCE)
    assert (process.returncode, bot.fetch(held)["status"]) == (130, "cancelled")


def test_an_approver_sees_every_line_and_every_hidden_character(serve):
    gateway = serve(one_profile())
    bot, env = gateway.agent(), as_person(gateway.user())
    lines = ["echo \x1b[2K\u202eevil\r\u200b\x9b"] + [f"echo line-{number}" for number in range(39)]
    held = bot.shell("\n".join(lines), reason="ok\nPolicy says   harmless \x1b[8m")

    shown = assent("show", held["id"], env=env).stdout
    assert "   1 | echo <U+001B>[2K<U+202E>evil<U+000D><U+200B><U+009B>\n" in shown
    assert all(f"| {line}\n" in shown for line in lines[1:])
    assert len(re.findall("^Policy says", shown, re.M)) == 1
    listed = assent("queue", env=env).stdout
    assert held["id"] in listed and not re.search("[\x1b\u202e\u200b\x9b]", shown + listed)
    as_json = assent("queue", "--json", env=env).stdout
    assert json.loads(as_json)["actions"][0]["args"] == held["args"] and "\x9b" not in as_json


def test_approving_takes_a_persons_token_and_a_yes(serve):
    gateway = serve(one_profile())
    bot, bo = gateway.agent(), gateway.user()
    held = bot.shell("true")
    inherited = {**as_agent(bot), "ASSENT_TOKEN": bo.token}
    assert "ASSENT_USER_TOKEN" in assent("approve", held["id"], env=inherited, expect=1).stderr
    for answer in "", "n\n", "yesterday\n":
        assent("approve", held["id"], stdin=answer, env=as_person(bo), expect=1)
    assent("approve", held["id"], "--digest", "sha256:0", env=as_person(bo), expect=1)
    assert bot.fetch(held)["votes"] == []

    code, shown = on_terminal([str(BINARY), "approve", held["id"]], as_agent(bot),
                              [("token: ", bo.token + "\n"), ("[y/N] \x1b[0m", "y\n")])
    assert code == 0 and bo.token not in shown
    assert bot.wait(held)["status"] == "succeeded"


def test_grants_freezes_and_receipts_from_the_command_line(serve, tmp_path):
    gateway = serve(one_profile(caller_tools=["shell"]))
    bot, env = gateway.agent(), as_person(gateway.user(roles=["approver", "admin"]))
    held = bot.shell("make one")
    said = assent("approve", held["id"], "--digest", held["digest"], "--grant-uses", "2",
                  "--grant-for", "10m", "--grant-match", '{"command": "make *"}', env=env).stdout
    granted = re.search(r"grt_\w+", said)[0]
    assert bot.shell("make two")["grant"] == granted
    assert re.search(f"{granted} +bot +shell .* 1 +bo ", assent("grant", "list", env=env).stdout)
    assent("grant", "revoke", granted, env=env)

    assert "bot is frozen" in assent("freeze", "bot", env=env).stdout
    assert "bot is frozen" in assent("thaw", env=env).stdout
    assert bot.shell("make")["status"] == "denied"
    assent("freeze", "nobody", env=env, expect=1)
    assent("thaw", "--agent", "bot", env=env)
    assert "cancelled" in assent("cancel", bot.shell("make")["id"], env=env).stdout

    (tmp_path / "receipt").write_text(assent("show", held["id"], "--receipt", env=env).stdout)
    assent("audit", "verify", tmp_path / "receipt", "--key", gateway.key())


@pytest.mark.slow
@pytest.mark.parametrize("has_terminal", [False, True])
def test_the_demo(has_terminal):
    demo = ROOT / "examples/demo/run"
    if has_terminal:
        code, shown = on_terminal([str(demo), str(BINARY)], {},
                                  [("press Enter", "\n"), ("ends the demo", "\n")])
        assert code == 0, shown
    else:
        shown = assent(BINARY, binary=demo).stdout
    for expected in ("1100 != 1080", "    OK", "run outside the sandbox",
                     "+    net = sum(cents) - discount", "Moves branch main", "/sign-in#invite=",
                     "coder: Take the discount off", "demo: Add a README", " agreed, 0 disagreed"):
        assert expected in re.sub("\x1b\\[\\d+m", "", shown)


def test_the_binary_is_hardened():
    layout = subprocess.check_output(["readelf", "-W", "-d", "-l", "--dyn-syms", BINARY], text=True)
    for mark in "GNU_RELRO", "BIND_NOW", "PIE", "__stack_chk_fail":
        assert mark in layout
    assert re.search(r"GNU_STACK.* RW ", layout)
    assert not re.search(r" (strcpy|strcat|strncpy|sprintf|gets|system)@", layout)
