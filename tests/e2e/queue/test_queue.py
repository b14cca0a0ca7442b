"""Submitting, waiting, listing, cancelling, expiry, limits and turns."""

import concurrent.futures
import json
import socket

import pytest

from harness import eventually, one_profile


def background(call, *arguments):
    return concurrent.futures.ThreadPoolExecutor(1).submit(call, *arguments)


def shell_body(command, **fields):
    return {"tool": "shell", "args": {"command": command}, **fields}


def start(bot, command):
    return bot.post("/v1/actions?wait=0", shell_body(command)).expect(200, 202)


def pending(client):
    return client.get("/v1/actions?status=pending").expect(200)["actions"]


def test_an_allowed_action_runs_and_is_recorded(serve):
    gateway = serve(one_profile(approval_required=False))
    action = gateway.agent().post("/v1/actions", shell_body("echo hi", reason="why")).expect(200)

    assert action["id"].startswith("act_") and action["url"].endswith("/actions/" + action["id"])
    assert {key: action[key] for key in ("agent", "tool", "args", "reason", "status", "votes")} == {
        "agent": "bot", "tool": "shell", "args": {"command": "echo hi"}, "reason": "why",
        "status": "succeeded", "votes": []}
    assert action["decision"]["effect"] == "allow"
    submitted, started, ended = gateway.records(action)
    assert submitted["payloads"]["request"]["args"] == {"command": "echo hi"}
    assert started["digest"] == action["digest"]
    assert ended["payloads"]["result"] == action["result"]
    assert {"namespaces", "seccomp"} <= set(ended["layers"])


def test_a_denial_is_a_final_answer_with_its_reason(serve):
    gateway = serve(one_profile(rules=[
        {"id": "no-shell", "effect": "deny", "tool": "shell", "reason": "Use Python."}]))
    action = gateway.agent().post("/v1/actions", shell_body("true")).expect(200)
    assert (action["status"], action["decision"]["rules"]) == ("denied", ["no-shell"])
    assert "Use Python." in action["decision"]["reason"]


@pytest.mark.store
def test_a_caller_waits_for_people_only_if_it_asks_to(serve):
    gateway = serve(one_profile())
    bot, bo = gateway.agent(), gateway.user()
    unanswered = bot.post("/v1/actions?wait=0.05", shell_body("true")).expect(202)
    assert (unanswered["status"], unanswered["gate"]) == ("pending", "run")
    assert bot.get(f"/v1/actions/{unanswered['id']}?wait=0.05").expect(200)["status"] == "pending"
    bot.act("cancel", unanswered).expect(200)

    waiting = background(bot.post, "/v1/actions?wait=100", shell_body("echo waited"))
    [held] = eventually(lambda: pending(bo))
    bo.approve(held, comment="fine").expect(200)
    action = waiting.result().expect(200)
    assert action["result"]["stdout"] == "waited\n"
    [vote] = action["votes"]
    assert {**vote, "at": None} == {"user": "bo", "verdict": "approve", "gate": "run",
                                    "via": "api", "at": None, "comment": "fine"}


def test_a_result_outlives_a_client_that_has_gone(serve):
    gateway = serve(one_profile())
    bot, bo = gateway.agent(), gateway.user()
    body = json.dumps(shell_body("echo kept"))
    with socket.create_connection(("127.0.0.1", gateway.port)) as client:
        client.sendall(f"POST /v1/actions?wait=100 HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer "
                       f"{bot.token}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
        [held] = eventually(lambda: pending(bo))
    bo.approve(held).expect(200)
    assert bot.wait(held)["result"]["stdout"] == "kept\n"


def test_one_rejection_ends_it_and_the_agent_gets_the_comment(serve):
    gateway = serve(one_profile(approval={"quorum": 2}))
    bot, bo, cy = gateway.agent(), gateway.user(), gateway.user("cy")
    held = bot.shell("true")
    bo.approve(held).expect(200)
    cy.act("reject", held, comment="Use the staging copy.").expect(200)
    action = bot.wait(held)
    assert (action["status"], action["result"]) == ("rejected", None)
    assert action["error"] == "cy rejected it: Use the staging copy."
    assert "rejected" in cy.approve(held).expect(409)["detail"]


def test_a_late_approval_is_refused_and_expiry_names_nobody(serve):
    gateway = serve(one_profile(approval={"expires": "200ms"}))
    bot, bo = gateway.agent(), gateway.user()
    held = bot.shell("true")
    assert bot.wait(held)["status"] == "expired"
    assert "expired" in bo.approve(held).expect(409)["detail"]
    _, ended, refused = gateway.records(held)
    assert (ended["status"], ended["actor"]) == ("expired", "gateway")
    assert refused["type"] == "vote.refused"


@pytest.mark.store
def test_an_idempotency_key_gives_the_first_action_again(serve):
    gateway = serve(one_profile(file_write=True, approval_required=False))
    bot, peer = gateway.agent(), gateway.agent("peer", "main")
    body, key = shell_body("echo x >> lines"), {"Idempotency-Key": "k1"}
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda _: bot.post("/v1/actions", body, key).expect(200), range(8)))
    gateway.kill()
    gateway.start()
    replies.append(bot.post("/v1/actions", body, key).expect(200))

    assert len({reply["id"] for reply in replies}) == 1
    assert (gateway.workspace() / "lines").read_text() == "x\n"
    assert "other content" in bot.post("/v1/actions", shell_body("true"), key).expect(422)["detail"]
    assert peer.post("/v1/actions", body, key).expect(200)["id"] != replies[0]["id"]


def test_a_retried_pending_call_is_the_same_action(serve):
    gateway = serve(one_profile(caller_tools=["refund"]))
    bot, key = gateway.agent(), {"Idempotency-Key": "k1"}
    first = bot.post("/v1/actions", b'{"tool":"refund","args":{"a":1.0,"b":2}}', key).expect(202)
    again = bot.post("/v1/actions", b'{"tool":"refund","args":{"b":2,"a":1}}', key).expect(202)
    assert first["id"] == again["id"] and len(pending(bot)) == 1
    confined = {"tool": "refund", "args": first["args"], "enforcement": "sandbox"}
    bot.post("/v1/actions", confined, key).expect(422)


@pytest.mark.store
def test_listing_filters_and_pages(serve):
    gateway = serve(one_profile(caller_tools=["ask", "tell"], approval_required=["ask"]))
    bot, peer, bo = gateway.agent(), gateway.agent("peer", "main"), gateway.user()
    made = [client.submit(tool, {}) for client in (bot, peer) for tool in ("ask", "tell") * 2]

    def listed(client, query):
        ids, cursor = [], ""
        while cursor is not None:
            page = client.get(f"/v1/actions?limit=3&cursor={cursor}&{query}").expect(200)
            ids, cursor = ids + [action["id"] for action in page["actions"]], page["next_cursor"]
        return ids

    def those(test):
        return [action["id"] for action in reversed(made) if test(action)]

    middle = made[4]["created_at"]
    assert listed(bo, "status=&agent=&tool=&from=&to=") == those(lambda action: True)
    assert listed(bo, "status=pending") == those(lambda action: action["tool"] == "ask")
    assert listed(bo, "status=authorized&agent=peer") == those(
        lambda action: (action["agent"], action["tool"]) == ("peer", "tell"))
    assert listed(bo, "tool=tell") == those(lambda action: action["tool"] == "tell")
    assert listed(bo, f"from={middle}") == those(lambda action: action["created_at"] >= middle)
    assert listed(bo, f"to={middle}") == those(lambda action: action["created_at"] <= middle)
    assert listed(bo, "to=2001-01-01") == listed(bo, "agent=nobody") == []
    assert listed(bot, "") == those(lambda action: action["agent"] == "bot")
    assert listed(bot, "agent=peer") == []


@pytest.fixture(scope="module")
def held_and_peer(serve_shared):
    gateway = serve_shared(one_profile())
    return gateway.agent().shell("true"), gateway.agent("peer", "main")


@pytest.mark.parametrize("method, suffix", [
    ("GET", ""), ("GET", "/receipt"), ("GET", "/artifacts/a"), ("POST", "/cancel"),
    ("POST", "/claim"), ("POST", "/result")])
def test_another_agents_action_looks_like_none(held_and_peer, method, suffix):
    held, peer = held_and_peer
    reply = peer.request(method, f"/v1/actions/{held['id']}{suffix}",
                         {} if method == "POST" else None)
    assert reply.expect(404)["detail"] == f"there is no action {held['id']}"


def test_who_may_cancel(serve):
    gateway = serve({"version": 1, "agents": {"bot": {"profile": "main", "owner": "ana"}},
                     "profiles": {"main": {}}})
    bot, bo = gateway.agent(), gateway.user()
    for canceller in bot, gateway.user("ana", roles=()), gateway.user("root", roles=["admin"]):
        held = bot.shell("true")
        bo.act("cancel", held).expect(403)
        assert canceller.act("cancel", held, comment="no").expect(200)["status"] == "cancelled"
        canceller.act("cancel", held).expect(409)
        bo.approve(held).expect(409)


def test_cancelling_a_run_stops_it(serve):
    gateway = serve(one_profile(approval_required=False, file_write=True,
                                limits={"timeout": "110s"}))
    bot = gateway.agent()
    action = start(bot, "echo begun; touch begun; sleep 100; touch ended")
    eventually((gateway.workspace() / "begun").exists)
    assert bot.act("cancel", action).expect(200)["status"] == "running"
    action = bot.wait(action)
    assert (action["status"], action["result"]["stdout"]) == ("cancelled", "begun\n")
    assert not (gateway.workspace() / "ended").exists()


@pytest.mark.store
def test_past_a_limit_no_action_is_made(serve):
    gateway = serve({"version": 1, "profiles": {
        "few": {"limits": {"pending": 2}},
        "slow": {"caller_tools": ["ping"], "approval_required": False,
                 "limits": {"rate": "3/h"}}}})
    few, slow = gateway.agent("few", "few"), gateway.agent("slow", "slow")
    held = [few.shell("true") for _ in range(2)]
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        pings = list(pool.map(
            lambda _: slow.post("/v1/actions", {"tool": "ping", "args": {}}), range(8)))

    refused = few.post("/v1/actions", shell_body("true"))
    assert "2 pending" in refused.expect(429)["detail"] and int(refused.headers["Retry-After"]) > 0
    assert sorted(ping.status for ping in pings) == [200] * 3 + [429] * 5
    assert all(3000 < int(ping.headers["Retry-After"]) <= 3600
               for ping in pings if ping.status == 429)
    assert gateway.verify()["agreed"] == 5
    few.act("cancel", held[0]).expect(200)
    assert few.shell("true")["status"] == "pending"


def test_runs_that_may_need_review_count_toward_the_pending_limit(serve):
    bot = serve(one_profile(file_write="review", approval_required=False,
                            limits={"pending": 2})).agent()
    assert [bot.post("/v1/actions?wait=0", shell_body(f"touch {number}")).status
            for number in range(4)] == [202, 202, 429, 429]


def test_a_workspace_that_cannot_be_made_fails_only_its_own_actions(serve):
    gateway = serve(one_profile(caller_tools=["ping"], approval_required=["shell"]))
    bot, bo = gateway.agent(), gateway.user()
    held = bot.shell("true")
    (gateway.folder / "workspaces").rename(gateway.folder / "away")
    (gateway.folder / "workspaces").symlink_to("nowhere")
    assert "stale" in bo.approve(held).expect(409)["detail"]
    assert bot.submit("ping", {})["status"] == "authorized"


def test_runs_take_turns_between_agents(serve):
    gateway = serve(one_profile(approval_required=False, limits={"timeout": "110s"}),
                    "concurrent_runs: 1")
    bot, peer = gateway.agent(), gateway.agent("peer", "main")
    blocker = start(bot, "sleep 100")
    queued = [start(client, "true") for client in [bot] * 3 + [peer] * 2]
    assert {action["status"] for action in queued} == {"approved"}

    bot.act("cancel", blocker).expect(200)
    bot.wait(queued[2])
    order = [record["action"] for record in gateway.records() if record["type"] == "action.started"]
    assert order[1:] == [queued[place]["id"] for place in (3, 0, 4, 1, 2)]


def test_writers_to_one_folder_take_turns_and_readers_do_not(serve, tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "alias").symlink_to("site")
    common = {"approval_required": False, "limits": {"timeout": "110s"}}
    gateway = serve({"version": 1, "profiles": {
        "first": {**common, "file_write": True, "workspace": str(tmp_path / "site")},
        "second": {**common, "file_write": True, "workspace": str(tmp_path / "alias")},
        "reader": {**common, "workspace": str(tmp_path / "site")}}})
    first, second, reader = (gateway.agent(name, name) for name in ("first", "second", "reader"))

    blocker, blocked = start(first, "sleep 100"), start(second, "true")
    assert reader.shell("true")["status"] == "succeeded"
    assert second.fetch(blocked)["status"] == "approved"
    first.act("cancel", blocker).expect(200)
    assert second.wait(blocked)["status"] == "succeeded"


def test_stopping_lets_a_run_end_and_keeps_the_queue(serve):
    gateway = serve(one_profile(approval_required=["execute_python"], file_write=True,
                                limits={"timeout": "110s"}))
    bot = gateway.agent()
    running = background(bot.shell, "touch begun; until [ -e go ]; do sleep 0.02; done; echo ended")
    eventually((gateway.workspace() / "begun").exists)
    queued, held = start(bot, "echo later"), bot.python("pass")
    waiting = background(bot.get, f"/v1/actions/{held['id']}?wait=100")

    gateway.process.terminate()
    gateway.await_log("stopping; ", 0)
    assert bot.get("/readyz").status == 503
    (gateway.workspace() / "go").touch()
    assert running.result()["result"]["stdout"] == "ended\n"
    assert waiting.result().expect(200)["status"] == "pending"
    gateway.process.wait()
    gateway.stop()
    assert [record["type"] for record in gateway.records(queued)] == ["action.submitted"]
    gateway.start()
    assert bot.wait(queued)["result"]["stdout"] == "later\n"
