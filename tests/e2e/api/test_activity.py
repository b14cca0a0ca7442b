import csv
import io

import pytest

import plans
from desk import POLICY, desk, ids, pages  # noqa: F401
from harness import ROOT


def search(client, query):
    return ids(client.get(f"/v1/actions?view=summary&{query}").expect(200)["actions"])


def download(client, query=""):
    reply = client.get(f"/v1/actions.csv?{query}")
    assert reply.status == 200 and "attachment" in reply.headers["Content-Disposition"]
    return list(csv.DictReader(io.StringIO(reply.body.decode("utf-8-sig"), newline="")))


@pytest.mark.store
def test_finds_what_a_person_voted_on_edited_or_cancelled(desk):
    approved, rejected, edited, cancelled = (desk.refund(60) for _ in range(4))
    theirs = desk.refund(60, desk.other)
    desk.bo.approve(approved).expect(200)
    desk.bo.act("reject", rejected).expect(200)
    desk.bo.approve(theirs).expect(200)
    successor = desk.di.act("edit", edited, digest=edited["digest"],
                            args={"amount": 55}).expect(200, 202)
    desk.ada.act("cancel", cancelled).expect(200)

    assert search(desk.di, "person=BO") == ids([theirs, rejected, approved])
    assert search(desk.di, "person=bo&status=rejected") == ids([rejected])
    assert search(desk.di, "person=bo&agent=other") == ids([theirs])
    assert search(desk.di, "person=di") == ids([successor, edited])
    assert search(desk.di, "person=ada") == ids([cancelled])
    assert search(desk.di, "person=nobody") == search(desk.di, "agent=nobody") == []
    assert search(desk.di, "to=2020-01-01") == search(desk.di, "tool=note") == []
    assert search(desk.bot, "person=bo") == ids([rejected, approved])
    assert search(desk.bot, "agent=other") == []
    assert [ids(page["actions"]) for page in pages(desk.di, "/v1/actions?person=bo&limit=2")] == [
        ids([theirs, rejected]), ids([approved])]
    [listed], whole = desk.di.get("/v1/actions?limit=1").json["actions"], desk.di.fetch(successor)
    assert listed["args"] == whole["args"] and listed["digest"] == whole["digest"]
    assert "full, summary" in desk.di.get("/v1/actions?view=x").expect(422)["detail"]


@pytest.mark.store
def test_finds_what_a_person_approved_also_in_a_log_from_before_the_index(desk):
    bot, bo, di = desk.bot, desk.bo, desk.di
    origin, refused = desk.refund(60), desk.refund(2000)
    bo.approve(origin, grant={"for": "1h"}).expect(200)
    use = desk.refund(60)
    bo.approve(refused).expect(200)
    desk.cy.act("reject", refused).expect(200)
    desk.gateway.reload(POLICY.replace("[note]", "[note, list_files]"))
    plan = plans.plan(bot, plans.step("look", "list_files", path="."))
    bo.approve(plan).expect(200)
    step = plans.actions(plans.finish(bot, plan))["look"]
    desk.refund(1)
    desk.ada.post("/v1/users/bo", {"disabled": True}).expect(200)

    assert search(di, "approved_by=BO") == ids([step, plan, use, refused, origin])
    assert search(di, "approved=true") == ids([step, plan, use, origin])
    assert search(di, "rejected_by=cy") == ids([refused])
    assert search(di, "approved_by=cy") == search(di, "rejected_by=bo") == []
    assert search(desk.other, "approved_by=bo") == search(di, "approved_by=nobody") == []
    assert di.get("/v1/actions?view=summary&approved_by=bo").json["actions"][2]["voters"] == [
        {"user": "bo", "verdict": "approve", "how": "grant", "through": origin["id"]}]
    rows = download(di, "approved_by=bo")
    assert [(row["approved_by"], row["voters"]) for row in rows] == [
        ("bo", f"bo approved by a vote on the plan {plan['id']}"), ("bo", "bo approved directly"),
        ("bo", f"bo approved by a grant given on {origin['id']}"),
        ("bo", "bo approved directly, cy rejected directly"), ("bo", "bo approved directly")]
    assert di.get("/v1/activity").json["tools"] == ["assent:plan", "list_files", "refund"]

    gateway = desk.gateway
    admin = gateway.user("adam", roles=["admin"])
    for route, comment in ("freeze", "Once"), ("thaw", ""), ("freeze", "Again"):
        admin.post(f"/v1/{route}", {"comment": comment}).expect(200)
    frozen = admin.post("/v1/freeze", {"agent": desk.bot.name, "comment": "Its own"}).json
    assert [freeze["comment"] for freeze in frozen["freezes"]] == ["Again", "Its own"]
    gateway.stop()
    gateway.sql("DROP TABLE approvers")
    gateway.sql("DELETE FROM marks WHERE name > 'frozen' AND name < 'frozeo'")
    [migration] = ROOT.glob(
        f"migrations/{'postgresql' if gateway.database_url else 'sqlite'}/*_approvers.sql")
    for statement in migration.read_text().split(";\n")[:-1]:
        gateway.sql(statement)
    gateway.start()
    assert download(di, "approved_by=bo") == rows
    assert admin.get("/v1/freeze").json == frozen


@pytest.mark.store
def test_finds_text_in_the_arguments_and_counts_what_is_erased(desk):
    sent = [desk.bot.submit("refund", {"to": {"name": name}, "amount": -1250 - at})
            for at, name in enumerate(["Zoë", "ZOË & co", "Ann", "zoë", "Zoë"])]
    theirs = desk.other.submit("ping", {"to": "Zoë"})
    desk.gateway.command("audit", "erase", "--action", sent[3]["id"])

    found = pages(desk.bo, "/v1/actions?q=zo%C3%AB&limit=2")
    assert [(ids(page["actions"]), page["erased"]) for page in found] == [
        (ids([theirs, sent[4]]), 0), (ids([sent[1], sent[0]]), 1)]
    mine = desk.other.get("/v1/actions?q=zo%C3%AB").json
    assert (ids(mine["actions"]), mine["erased"]) == (ids([theirs]), 0)
    *rows, last = download(desk.bo, "q=1252")
    assert ids(rows) == ids([sent[2]])
    assert (last["id"], last["summary"]) == ("", "1 erased action could not be searched.")
    assert search(desk.bo, "q=%C3%AB+%26") == ids([sent[1]])
    assert "1024 bytes" in desk.bo.get(f"/v1/actions?q={'x' * 1025}").expect(422)["detail"]


@pytest.mark.store
def test_padding_hides_an_amount_from_no_list_and_no_search(desk):
    padded = desk.bot.submit("ping", {"pad": "x" * 300_000, "amount": 4711})
    for number in range(35):
        desk.bot.submit("ping", {"amount": number})
    assert padded["status"] != "pending"
    [listed] = desk.bo.get("/v1/actions?q=4711&view=summary").json["actions"]
    [row] = download(desk.bo, "q=4711")
    assert row["summary"] == listed["summary"] and row["summary"].startswith("amount=4711 ")
    assert len(search(desk.bo, "q=3")) == len([3, 13, 23, 30, 31, 32, 33, 34])


@pytest.mark.store
def test_finds_open_actions_by_status(desk):
    mine, theirs, held = desk.refund(60), desk.refund(60, desk.other), desk.refund(60)
    desk.ada.post("/v1/freeze").expect(200)
    desk.bo.approve(mine).expect(200)
    desk.bo.approve(theirs).expect(200)
    assert search(desk.di, "status=approved") == ids([theirs, mine])
    assert search(desk.bot, "status=approved") == ids([mine])
    assert search(desk.bot, "status=pending") == ids([held])
    assert search(desk.other, "status=pending") == []
    desk.bo.act("reject", held).expect(200)
    assert search(desk.di, "status=rejected") == ids([held])
    assert search(desk.di, "status=running") == []


@pytest.mark.store
def test_csv_has_the_search_and_nothing_that_a_spreadsheet_runs(desk):
    cells = {"=1+1": "'=1+1", " +1": "' +1", "-1": "'-1", "@SUM(A1)": "'@SUM(A1)",
             "\t=1": "<U+0009>=1", "\uff1d1": "'\uff1d1", "a;=1": "a;'=1",
             'a,"b"\r\n=1': 'a,"b"<U+000D><U+000A>=1', "grüße": "grüße"}
    for reason in cells:
        desk.bot.submit("ping", {"@cmd": 1}, reason=reason)
    large = desk.refund(2000, desk.other)
    desk.bo.act("reject", large).expect(200)

    rows = download(desk.di, "tool=ping")
    assert [row["reason"] for row in reversed(rows)] == list(cells.values())
    assert {row["summary"] for row in rows} == {"'@cmd=1"}
    assert download(desk.other) == [{
        "id": large["id"], "created_at": large["created_at"], "agent": "other", "tool": "refund",
        "summary": "amount=2000", "reason": "", "status": "rejected", "effect": "ask",
        "rules": "large", "approved_by": "", "rejected_by": "bo", "url": large["url"],
        "decided_at": desk.bo.fetch(large)["votes"][0]["at"], "http_status": "",
        "voters": "bo rejected directly", "parent": ""}]
    assert download(desk.di, "person=nobody") == []
    assert desk.di.get("/v1/actions.csv?status=nope").status == 422


def test_long_results_come_whole(desk):
    sent = [desk.refund(1, reason="x" * 200)["id"] for _ in range(300)][::-1]
    assert ids(download(desk.bo)) == search(desk.bo, "limit=500") == sent


@pytest.mark.slow
def test_a_request_does_bounded_work_and_says_so(desk):
    wanted = desk.bot.submit("note", {})
    filler = desk.refund(1)
    desk.gateway.stop()
    # Index rows alone, just after a real action's, stand for a long history.
    desk.gateway.sql("""
        WITH RECURSIVE numbers(n) AS (
            SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 510000)
        INSERT INTO actions (id, agent, tool, status, record)
        SELECT substr(id, 1, 20) || '000000000' || (1000000 + n), agent, tool, status, record
        FROM numbers, actions WHERE id = ?1""", filler["id"])
    desk.gateway.start()

    found = pages(desk.bo, "/v1/actions?tool=note")
    assert [(page["partial"], ids(page["actions"])) for page in found] == [
        (True, []), (True, []), (False, [wanted["id"]])]
    assert ids(download(desk.bo, "tool=note")) == [wanted["id"]]
    assert pages(desk.bo, "/v1/actions?tool=note&status=authorized")[0]["partial"] is False
    desk.bo.approve(wanted).expect(200)
    assert ids(download(desk.bo, "tool=note&status=authorized")) == [wanted["id"]]
    for status in ("pending", "approved", "running"):
        assert not desk.bo.get(f"/v1/actions?agent=bot&status={status}").json["partial"]
    figures = desk.bo.get("/v1/stats").expect(200)
    assert figures["partial"] and figures["counted_from"] == filler["created_at"]
    assert 500_000 <= figures["total"] < 510_000 and figures["asked"] == 0
    again = desk.bo.get(f"/v1/actions/{desk.bot.submit('note', {})['id']}/repeats").expect(200)
    assert again == {"actions": [], "partial": True, "since": filler["created_at"]}


def test_repeats_have_the_same_agent_tool_and_arguments(desk):
    first = desk.bot.submit("note", {"a": 1, "b": [2]}, reason="once")
    desk.bo.approve(first).expect(200)
    desk.bot.submit("note", {"a": 1, "b": [3]})
    desk.bot.submit("ping", {"a": 1, "b": [2]})
    desk.other.submit("note", {"a": 1, "b": [2]})
    second = desk.bot.submit("note", {"b": [2], "a": 1}, reason="twice")

    found = desk.bo.get(f"/v1/actions/{second['id']}/repeats").expect(200)
    assert [(action["id"], action["status"]) for action in found["actions"]] == [
        (first["id"], "authorized")]
    assert not found["partial"]
    assert desk.bot.get(f"/v1/actions/{first['id']}/repeats").expect(200)["actions"] == []
    assert desk.other.get(f"/v1/actions/{second['id']}/repeats").status == 404
    assert desk.bo.get("/v1/actions/nope/repeats").status == 404


@pytest.mark.store
def test_statistics(desk):
    empty = desk.bo.get("/v1/stats").expect(200)
    assert (empty["total"], empty["decision_time"]["median_seconds"]) == (0, None)
    desk.refund(1), desk.refund(0), desk.bot.submit("note", {})
    desk.bo.approve(desk.refund(60)).expect(200)
    desk.bo.act("reject", desk.refund(60)).expect(200)
    desk.other.act("cancel", desk.refund(60, desk.other)).expect(200)
    desk.bo.approve(desk.refund(2000)).expect(200)

    figures = desk.bo.get("/v1/stats").expect(200)
    assert figures["outcomes"] == {
        "authorized": 2, "denied": 1, "pending": 2, "rejected": 1, "cancelled": 1}
    assert figures["total"] == sum(step["total"] for step in figures["volume"]) == 7
    assert figures["volume"][0]["at"] == figures["from"] and figures["step_seconds"] == 3 * 3600
    assert (figures["asked"], figures["held"], figures["partial"]) == (5, 5, False)
    assert figures["rules"] == [{"rule": "medium", "asked": 3, "approved": 1, "rejected": 1},
                                {"rule": None, "asked": 1, "approved": 0, "rejected": 0},
                                {"rule": "large", "asked": 1, "approved": 0, "rejected": 0}]
    times = figures["decision_time"]
    assert times["count"] == sum(bar["count"] for bar in times["histogram"]) == 2
    assert 0 <= times["median_seconds"] <= times["p90_seconds"]

    for query, total, asked in (("agent=other", 1, 1), ("tool=note", 1, 1), ("agent=nobody", 0, 0),
                                ("from=2020-01-01&to=2020-01-01", 0, 0), ("from=1970-01-01", 7, 5),
                                ("from=1970-01-01&to=9999-12-31", 7, 5)):
        part = desk.bo.get(f"/v1/stats?{query}").expect(200)
        assert (part["total"], part["asked"]) == (total, asked) and len(part["volume"]) <= 100
    steps = desk.bo.get("/v1/stats?from=2020-01-01&steps=2020-06-01,2021-01-01T00:00:00%2B01:00")
    assert [(step["at"][:13], step["total"]) for step in steps.json["volume"]] == [
        ("2020-01-01T00", 0), ("2020-06-01T00", 0), ("2020-12-31T23", 7)]
    assert desk.bo.get("/v1/stats?from=2020-01-01&steps=2019-01-01").status == 422
    assert desk.bo.get("/v1/stats?from=9999-01-01").status == 422


def test_policy_history(desk):
    desk.gateway.reload(POLICY + "# second\n")
    desk.gateway.reload("version: [")
    desk.gateway.reload(POLICY + "# third\n")
    policies = [policy for page in pages(desk.bo, "/v1/policy/history?limit=2")
                for policy in page["policies"]]
    assert [policy["in_force"] for policy in policies] == [True, False, False]
    assert "# second" in desk.bo.get(f"/v1/policy?record={policies[1]['record']}").json["text"]
    assert desk.bo.get(f"/v1/policy/history?cursor={policies[0]['record'] - 1}").status == 422
