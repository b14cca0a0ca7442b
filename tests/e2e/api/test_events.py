import json
import os
import socket

from desk import POLICY, Desk, Stream, desk  # noqa: F401
from harness import eventually


def test_follows_an_action_through_its_votes(desk):
    stream = Stream(desk.bo)
    assert stream.response.headers["Content-Type"] == "text/event-stream"
    assert stream.opening["event"] == "heartbeat"
    assert stream.opening["id"] == stream.opening["data"]["last_record"]
    action = desk.refund(2000)
    desk.bo.approve(action).expect(200)
    desk.cy.approve(action).expect(200)

    events = [stream.news() for _ in range(3)]
    assert [(event["event"], event["data"]["type"], event["data"]["by"]) for event in events] == [
        ("action.pending", "action.submitted", "bot"), ("action.pending", "action.voted", "bo"),
        ("action.authorized", "action.voted", "cy")]
    assert [event["id"] for event in events] == [
        record["index"] for record in desk.gateway.records(action)]
    first, second, _ = (event["data"]["action"] for event in events)
    assert (first["id"], first["summary"]) == (action["id"], "amount=2000")
    assert first["you"] == {"may_vote": True, "can_decide": True}
    assert second["you"] == {"may_vote": True, "can_decide": False}
    assert second["progress"] == [{"approvals": 1, "eligible": 2}]


def test_resumes_after_an_index_and_across_a_restart(desk):
    start = desk.bo.get("/v1/inbox").expect(200)["last_record"]
    actions = [desk.refund(amount) for amount in (1, 0, 60)]
    desk.gateway.stop()
    desk.gateway.start()
    stream = Stream(desk.bo, f"?after={start}")
    assert stream.opening["id"] == start
    events = [stream.news() for _ in actions]
    assert [event["event"] for event in events] == [
        "action.authorized", "action.denied", "action.pending"]
    resumed = Stream(desk.bo, f"?after={start}", {"Last-Event-ID": events[1]["id"]})
    assert resumed.news() == events[2]
    for bad in ("-1", "x", "999999"):
        assert "index of a record" in desk.bo.get(f"/v1/events?after={bad}").expect(422)["detail"]


def test_an_agent_gets_only_its_own_actions(desk):
    theirs = desk.refund(60, desk.other)
    desk.bo.approve(theirs).expect(200)
    desk.ada.post("/v1/freeze", {"agent": "other"}).expect(200)
    mine = desk.refund(60)
    assert desk.ada.approve(mine).status == 403
    desk.bo.act("reject", mine, comment="no").expect(200)
    stream = Stream(desk.bot, "?after=0")
    events = [stream.news() for _ in range(2)]
    assert [(event["event"], event["data"]["action"]["id"]) for event in events] == [
        ("action.pending", mine["id"]), ("action.rejected", mine["id"])]


def test_tells_people_of_policy_people_grants_and_freezes(desk):
    stream = Stream(desk.di)

    def news(*fields):
        event = stream.news()
        return (event["event"], *(event["data"][field] for field in fields))

    desk.ada.post("/v1/freeze").expect(200)
    assert news("agent", "frozen", "by") == ("freeze.set", None, True, "ada")
    desk.ada.post("/v1/thaw").expect(200)
    assert news("frozen") == ("freeze.set", False)
    desk.ada.post("/v1/users/cy", {"disabled": True}).expect(200)
    assert news("name", "disabled") == ("user.set", "cy", True)
    desk.gateway.reload("version: [")
    assert news() == ("policy.refused",)
    desk.gateway.reload(POLICY + "\n")
    assert news("hash") == ("policy.loaded", desk.bo.get("/v1/policy").json["hash"])

    grant = desk.bo.approve(desk.refund(60), grant={"for": "1h"}).expect(200)["granted"]
    assert [news(), news("grant"), news()] == [
        ("action.pending",), ("grant.created", grant), ("action.authorized",)]
    desk.bo.post(f"/v1/grants/{grant}/revoke").expect(200)
    assert news("grant") == ("grant.revoked", grant)


def test_events_stay_small_and_text_stays_text(desk):
    stream = Stream(desk.bo)
    padded = desk.bot.submit("note", {"text": "x" * 4_000_000, "amount": 9000})
    desk.bot.submit("note", {"command": "a\u202eb\r\n\nevent: forged"},
                    reason="\n\ndata: forged\n\n" + "y" * 900)
    large, odd = stream.news(), stream.news()
    assert len(json.dumps(large)) < 2000 and len(json.dumps(odd)) < 2000
    assert large["data"]["action"]["summary"].startswith("amount=9000 text=xxx")
    desk.bo.act("reject", padded).expect(200)
    assert stream.news()["data"]["action"]["summary"].startswith("amount=9000 text=xxx")
    assert odd["data"]["action"]["summary"] == r'command="a<U+202E>b\r\n\nevent: forged"'
    assert odd["data"]["action"]["reason"].startswith("<U+000A><U+000A>data: forged")


def test_what_commands_write_arrives_by_the_heartbeat(serve):
    desk = Desk(serve(POLICY, "timeouts: {heartbeat: 200ms}"))
    stream, doomed = Stream(desk.bo), Stream(desk.bot)
    desk.gateway.command("agent", "disable", "bot")
    event = stream.news()
    assert (event["event"], event["data"]["name"]) == ("agent.set", "bot")
    assert doomed.news() == {"event": "closed", "data": {"reason": "this token is disabled"}}
    assert doomed.read() is None


def test_a_rotated_token_or_a_lost_role_ends_the_stream(desk):
    for person, path, body in ((desk.bo, "bo/rotate", {}), (desk.cy, "cy", {"roles": []}),
                               (desk.di, "di", {"disabled": True})):
        stream = Stream(person)
        desk.ada.post(f"/v1/users/{path}", body).expect(200)
        assert stream.news()["event"] == "closed"
        assert stream.read() is None


def test_streams_take_no_threads_and_are_limited(desk):
    def threads():
        return len(os.listdir(f"/proc/{desk.gateway.process.pid}/task"))

    before = threads()
    streams = [Stream(desk.bo) for _ in range(64)]
    assert threads() == before
    refusal = desk.bo.get("/v1/events")
    assert refusal.status == 429 and refusal.headers["Retry-After"]
    action = desk.refund(60)
    assert {stream.news()["data"]["action"]["id"] for stream in streams} == {action["id"]}
    streams.pop().close()
    eventually(lambda: desk.bo.request("HEAD", "/v1/events").status == 200)

    desk.gateway.stop()
    assert [stream.news() for stream in streams] == [None] * 63


def test_a_reader_that_stalls_holds_nobody_up_and_loses_nothing(desk):
    with socket.socket() as slow:
        slow.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        slow.connect(("127.0.0.1", desk.gateway.port))
        slow.sendall(f"GET /v1/events HTTP/1.0\r\nAuthorization: Bearer {desk.bo.token}\r\n\r\n"
                     .encode())
        lines = slow.makefile("rb")
        while lines.readline() != b"event: heartbeat\n":
            pass
        lines.readline()
        quick = Stream(desk.cy)
        sent = [desk.refund(1, reason="\t" * 200)["id"] for _ in range(150)]
        assert [quick.news()["data"]["action"]["id"] for _ in sent] == sent
        data = (json.loads(line[6:]) for line in lines if line.startswith(b'data: {"record"'))
        assert [next(data)["action"]["id"] for _ in sent] == sent
