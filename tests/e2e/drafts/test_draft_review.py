"""What people see of a draft and do to it: notes, its calls and hosts, a live look, and Stop."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from drafting import GIT
from harness import assent, eventually
from mcp_wire import modern, text

PROFILE = {"file_write": "draft", "approval_required": False, "hide": [".env"],
           "git": {"name": "Bot", "email": "bot@example.com"},
           "network": ["allowed.invalid"],
           "rules": [{"effect": "ask", "tool": "read_file", "path": "pay.csv"},
                     {"effect": "deny", "command": "sudo"}, {"effect": "ask", "command": "make"}]}
POLICY = {"version": 1, "profiles": {"drafting": PROFILE},
          "agents": {"owned": {"profile": "drafting", "owner": "olga"}}}


@pytest.fixture(scope="module")
def gateway(serve_shared):
    made = serve_shared(POLICY)
    made.approver = made.user()
    return made


def submit(bot, **fields):
    action = bot.submit("submit_draft", {"summary": "Some work"}, **fields)
    assert action["status"] == "pending", action
    return action


@pytest.mark.store
def test_notes_are_checked_reach_the_agent_everywhere_and_can_be_erased(gateway):
    bot, nora = gateway.agent("noted", "drafting"), gateway.user("nora")
    (gateway.workspace("noted") / "gone").write_text("old\n")
    bot.shell(f"git init -q; printf 'one\\ntwo\\n' > a; printf '\\0' > bin; git add a; "
              f"{GIT} commit -qm First; rm gone")
    held = submit(bot)
    note = {"path": "a", "line": 2, "text": "Say deux."}
    for wrong, cause in [({"path": "b"}, "b: it is not among the files"), ({"line": 0}, "from 1"),
                         ({"line": 99}, "ends before line 99"), ({"side": "old"}, "old side"),
                         ({"path": "bin", "line": 1}, "no lines"), ({"text": " "}, "empty"),
                         ({"part": "commits/1"}, "commits/1"), ({"lines": 1}, "lines"),
                         ({"path": "gone", "part": "commits/0"}, "that commits/0 changes"),
                         ({"text": "x" * 16385}, "text")]:
        refusal = nora.act("reject", held, notes=[note, {**note, **wrong}]).expect(413, 422)
        assert "note 2: " in refusal["detail"] and cause in refusal["detail"]
    assert "200 notes" in nora.act("reject", held, notes=[note] * 201).expect(422)["detail"]
    nora.approve(held, notes=[note]).expect(422)

    notes = [{**note, "quote": "two"}, {"path": "gone", "line": 1, "text": "Keep\nthis."},
             {"path": "a", "part": "commits/0", "text": "NOTED " * 2000}]
    shown = nora.act("reject", held, comment="Nearly.", notes=notes).expect(200)
    assert shown["votes"][0]["notes"] == [{**notes[0], "side": "new"}, {**notes[1], "side": "old"},
                                          notes[2]]
    assert shown["error"].endswith("nora rejected it: Nearly. (3 notes)")
    told = ("Nearly.\nTheir notes:\n- a:2\n  > two\n  Say deux.\n"
            "- gone:1 (before your change)\n  Keep\n  this.\n"
            f"- a, in commit {held['commits'][0]['id'][:12]}\n  {notes[2]['text']}")
    wait = {"name": "assent_wait", "arguments": {"id": held["id"]}}
    assert told in bot.fetch(held)["error"]
    assert told in text(bot.post("/mcp", *modern("tools/call", wait)).json["result"])

    def reject_next(*notes):
        [waiting] = eventually(lambda: bot.get("/v1/actions?status=pending").json["actions"])
        nora.act("reject", waiting, notes=notes).expect(200)

    with ThreadPoolExecutor() as pool:
        ran = pool.submit(assent, "draft", "submit", "--summary", "Again", expect=1,
                          env={"ASSENT_URL": gateway.url, "ASSENT_TOKEN": bot.token})
        reject_next(note)
        assert "\n- a:2\n  Say deux.\n" in ran.result().stderr

    with ThreadPoolExecutor() as pool:
        function = {"name": "submit_draft", "arguments": '{"summary": "Once more"}'}
        called = pool.submit(bot.post, "/v1/actions?wait=100",
                             {"id": "call_1", "type": "function", "function": function})
        reject_next(note)
        assert "- a:2\n  Say deux." in called.result().json["error"]

    # A quote would give away a file that the agent may not read.
    (gateway.workspace("noted") / "pay.csv").write_text("salaries\n")
    plan = bot.post("/v1/plans?wait=0", {"steps": [
        {"id": "u", "tool": "update_draft", "args": {}},
        {"id": "w", "tool": "write_file", "args": {"path": "pay.csv", "content": "none\n"},
         "after": ["u"]},
        {"id": "s", "tool": "submit_draft", "args": {"summary": "Third"}, "after": ["w"]}]}).json
    reject_next({"path": "pay.csv", "line": 1, "side": "old", "quote": "salaries", "text": "Why?"})
    ended = bot.wait(plan)
    assert "pay.csv:1 (before your change)\n  Why?" in ended["steps"][2]["action"]["error"]
    assert "salaries" not in json.dumps(ended)

    assert gateway.tables_holding("NOTED") and gateway.verify()
    gateway.command("audit", "erase", "--user", "nora")
    assert not gateway.tables_holding("NOTED") and "notes" not in bot.fetch(held)["votes"][0]


def until(condition):
    return f"until {condition}; do sleep 0.02; done"


def ask_for(host):
    """The proxy refuses it by its name, and connects to nothing."""
    return ("python3 -c 'import urllib.request as r; "
            f"r.urlopen(\"http://{host}/\")' 2>/dev/null")


@pytest.mark.store
def test_a_submission_has_the_calls_and_hosts_since_the_whole_draft_last_landed(gateway):
    bot, bo = gateway.agent("runner", "drafting"), gateway.approver

    def calls(base, query=""):
        return bo.get(f"{base}/calls?{query}").expect(200)

    def land(**args):
        action = bot.submit("submit_draft", {"summary": "Work", **args})
        bo.approve(action).expect(200)
        assert bot.wait(action)["applied"]
        return action

    bot.shell(f"echo 1 > old; {ask_for('old.invalid')}")
    landed = land()
    bot.shell("echo 1 > a; exit 3", reason="Try it")
    bot.shell("sudo true")
    bot.submit("write_file", {"path": "b", "content": "2\n"})
    part = land(paths=["b"])
    background = f"({until('test -e go')}; {ask_for('later.invalid')}; touch /tmp/done) &"
    bot.shell(background)
    bot.submit("write_file", {"path": "go", "content": ""})
    eventually(lambda: list(gateway.folder.glob("drafts/*/tmp/done")))
    held = submit(bot)
    bot.shell("echo afterwards")

    base = f"/v1/actions/{held['id']}"
    page = calls(base, "limit=2")
    assert page["since"]["submission"] == landed["id"]
    assert page["totals"] == {"commands": 3, "failed_commands": 2, "files": 2, "failed_files": 0,
                              "submissions": 1}
    rest = calls(base, f"cursor={page['next_cursor']}")
    assert rest["next_cursor"] is None and rest["calls"][0]["reason"] == "Try it"
    assert [(call["text"], call["status"], call.get("exit_code"))
            for call in page["calls"] + rest["calls"]] == [
        (background, "succeeded", 0), ("sudo true", "denied", None),
        ("echo 1 > a; exit 3", "failed", 3)]
    assert len(calls(base, "failed=1")["calls"]) == 2
    assert [call["summary"] for call in calls(base, "kind=file")["calls"]] == ["go", "b"]
    [earlier] = calls(base, "kind=submission")["calls"]
    assert (earlier["id"], earlier["votes"][0]["user"]) == (part["id"], "bo")
    hosts = bo.get(f"{base}/hosts").expect(200)
    assert (hosts["refused"], hosts["incomplete"]) == (["later.invalid:80"], False)

    live = f"/v1/drafts/{held['draft_id']}"
    assert calls(live)["totals"]["commands"] == 4
    assert bo.get(live).json["call"]["text"] == "echo afterwards"
    assert bot.get(f"{base}/calls").status == 403 and bo.get(f"{base}/calls?kind=x").status == 422
    assert bo.get(f"/v1/actions/{page['calls'][0]['id']}/calls").status == 404
    bot.submit("discard_draft", {})
    assert calls(base)["totals"]["commands"] == 3 and bo.get(f"{live}/calls").status == 404


@pytest.mark.store
def test_a_stop_ends_calls_and_processes_keeps_the_work_and_is_told_once(gateway):
    bot, olga, bo = gateway.agent("owned"), gateway.user("olga"), gateway.approver
    first = bot.shell("echo kept > a; sleep 1000 &")
    live = f"/v1/drafts/{first['draft_id']}"
    waiting, held = submit(bot), bot.shell("make")
    running = bot.post("/v1/actions?wait=0",
                       {"tool": "shell", "args": {"command": "sleep 999"}}).json
    eventually(lambda: bo.get(live).json["call"]["status"] == "running")
    assert not bo.get(live).json["you"]["may_stop"] and olga.get(live).json["you"]["may_stop"]
    assert bo.post(f"{live}/stop").status == bot.post(f"{live}/stop").status == 403

    def run(person, *words):
        return assent("draft", *words, env={"ASSENT_URL": gateway.url,
                                            "ASSENT_USER_TOKEN": person.token}).stdout

    printed = run(bo, "show", first["draft_id"])
    assert "+kept" in printed and "sleep 1000" in printed and "Running: " in printed
    stopped = json.loads(run(olga, "stop", "main", "--agent", "owned", "--comment", "WRONG repo",
                             "--json"))
    assert (stopped["stopped"]["by"], stopped["submissions"]) == ("olga", [waiting["id"]])
    for ended in bot.wait(running), bot.fetch(held):
        assert ended["status"] == "cancelled" and "stopped its draft" in ended["error"]
    shown = bot.submit("show_draft", {})
    assert shown["result"]["processes"] == [] and "+kept" in shown["result"]["changes"][0]["diff"]
    assert "olga stopped this draft" in shown["result"]["notice"]
    assert shown["result"]["notice"].endswith("They said: WRONG repo")
    assert "notice" not in bot.shell("true")["result"] and "stopped" not in bo.get(live).json

    bo.act("reject", waiting).expect(200)
    gateway.command("audit", "erase", "--user", "olga")
    assert not gateway.tables_holding("WRONG") and "olga" not in json.dumps(bot.fetch(shown))


def test_a_look_shows_the_work_so_far_and_the_agent_notices_nothing(serve):
    gateway = serve({**POLICY, "profiles": {"drafting": {**PROFILE, "limits": {"output": "1KB"}}}})
    bot, auditor = gateway.agent("owned"), gateway.user("aud", ["auditor"])
    for name in ".env", "key":
        (gateway.workspace("owned") / name).write_text("SECRET\n")
    live = f"/v1/drafts/{bot.shell('echo landed > old')['draft_id']}"
    bo = gateway.user()
    landed = submit(bot)
    bo.approve(landed).expect(200)
    assert bot.wait(landed)["applied"]
    bot.shell(f"git init -q; seq 200000 > long; git add long; {GIT} commit -qm Long; "
              "echo x >> key; "
              f"({until('test -e /tmp/go')}; {ask_for('bg.invalid')}; exec sleep 1000) & "
              "chmod 0 long .")
    [folder] = gateway.folder.glob("drafts/drf_*")
    (folder / "tmp/go").touch()
    eventually(lambda: (folder / "sandbox/hosts").exists())
    (folder / "sandbox/notice").write_text("For the agent.\n")
    size = auditor.get("/v1/audit/checkpoint").body

    with ThreadPoolExecutor(8) as pool:
        looks = list(pool.map(lambda _: auditor.post(f"{live}/looks").expect(200), range(16)))
    look, base = looks[0], looks[0]["base"]
    assert len({each["taken_at"] for each in looks}) < 4
    assert len({each["id"] for each in looks}) == 1
    assert look["hosts"]["refused"] == ["bg.invalid:80"] and look["processes"]
    assert "notice" not in look and auditor.get("/v1/audit/checkpoint").body == size
    paths = {change["path"] for change in auditor.get(f"{base}/changes").json["changes"]}
    assert {"key", "long"} <= paths and not {"old", ".env"} & paths
    whole = "".join(f"{number}\n" for number in range(1, 200001)).encode()
    assert auditor.get(f"{base}/file?path=long&side=new").body == whole
    assert auditor.get(f"{base}/patch?part=commits/0").body.endswith(b"+200000\n")
    assert bot.post(f"{live}/looks").status == bot.get(f"{base}/changes").status == 403
    for wrong in "x", "0-5-" + "0" * 64, "..%2F..":
        assert auditor.get(f"{live}/looks/{wrong}/changes").status == 404
    told = bot.shell("chmod 755 .; rm -f long")
    assert told["hosts"]["refused"] and told["result"]["notice"] == (
        "A connection was refused: bg.invalid:80 is not in the profile's `network`. For the agent.")

    # It stays as it was while it is read, and the unread ones give way.
    for number in range(10):
        bot.shell(f"echo {number} > n")
        assert auditor.post(f"{live}/looks").expect(200)["id"] != look["id"]
        assert b" SECRET\n+x\n" in auditor.get(f"{base}/patch?path=key").body
    assert len(list(folder.glob("looks/*/listing"))) == 8

    gateway.reload({**POLICY, "profiles": {"drafting": {**PROFILE, "hide": [".env", "key"]}}})
    assert auditor.get(f"{base}/patch?path=key").status == 404
    assert b"SECRET" not in auditor.get(auditor.post(f"{live}/looks").json["base"] + "/patch").body
    gateway.command("audit", "erase", "--action", told["id"], "--drafts")
    eventually(lambda: not folder.exists())
    assert auditor.post(f"{live}/looks").status == 404 and not list(gateway.folder.glob("staged/*"))
