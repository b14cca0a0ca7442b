"""What people see of a draft and do to it: notes, its calls and hosts, a live look, and Stop."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from drafting import GIT
from harness import assent, eventually
from mcp_wire import modern, text

PROFILE = {"file_write": "draft", "approval_required": False, "hide": [".env"],
           "git": {"name": "Bot", "email": "bot@example.com"},
           "rules": [{"effect": "ask", "tool": "read_file", "path": "pay.csv"}]}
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
        {"id": "w", "tool": "write_file", "args": {"path": "pay.csv", "content": "none\n"}, "after": ["u"]},
        {"id": "s", "tool": "submit_draft", "args": {"summary": "Third"}, "after": ["w"]}]}).json
    reject_next({"path": "pay.csv", "line": 1, "side": "old", "quote": "salaries", "text": "Why?"})
    ended = bot.wait(plan)
    assert "pay.csv:1 (before your change)\n  Why?" in ended["steps"][2]["action"]["error"]
    assert "salaries" not in json.dumps(ended)

    assert gateway.tables_holding("NOTED") and gateway.verify()
    gateway.command("audit", "erase", "--user", "nora")
    assert not gateway.tables_holding("NOTED") and "notes" not in bot.fetch(held)["votes"][0]
