from desk import desk  # noqa: F401
from harness import Client


def works(desk, token):
    return Client(desk.gateway, None, token).get("/v1/me").status == 200


def test_an_agents_life(desk):
    ada = desk.ada
    added = ada.post("/v1/agents", {"name": "new", "profile": "main"}).expect(201)
    assert added["agent"]["state"] == "active" and "warning" not in added
    assert desk.gateway.workspace("new").is_dir()
    assert desk.refund(1, Client(desk.gateway, "new", added["token"]))["status"] == "authorized"
    assert ada.get("/v1/agents").expect(200)["agents"].count(added["agent"]) == 1

    token = ada.post("/v1/agents/new/rotate").expect(200)["token"]
    assert works(desk, token) and not works(desk, added["token"])
    disabled = ada.post("/v1/agents/new", {"disabled": True}).expect(200)
    assert disabled["agent"]["state"] == "disabled" and "token" not in disabled
    assert not works(desk, token)
    ada.post("/v1/agents/new", {"disabled": False}).expect(200)
    assert works(desk, token)
    assert "denied everything" in ada.post("/v1/agents/new", {"profile": ""}).json["warning"]
    assert "wins" in ada.post("/v1/agents/bot", {"profile": "spare"}).json["warning"]

    records = desk.gateway.records()
    assert token not in str(records) + desk.gateway.log
    ada_id, = (user["id"] for user in ada.get("/v1/users").json["users"] if user["name"] == "ada")
    assert {record["actor"] for record in records
            if record.get("subject") == added["agent"]["id"]} == {ada_id}


def test_a_person_is_added_and_changed(desk):
    added = desk.ada.post("/v1/users", {"name": "ev+x@example.com", "roles": ["approver"],
                                        "groups": ["web"], "chat": {"ops": "U1"}}).expect(201)
    Client(desk.gateway, "ev", added["token"]).approve(desk.refund(60)).expect(200)
    user = desk.ada.post("/v1/users/ev%2Bx%40example.com", {"groups": ["cfo"]}).expect(200)["user"]
    assert (user["roles"], user["groups"], user["chat"]) == (["approver"], ["cfo"], {"ops": "U1"})
    path, version = "/v1/users/ev%2Bx%40example.com", added["user"]["version"]
    desk.ada.post(path, {"groups": ["web"], "if_version": version}).expect(409)
    desk.ada.post(path, {"groups": ["web"], "if_version": user["version"]}).expect(200)
    assert "no role" in desk.ada.post("/v1/users", {"name": "fi"}).expect(201)["warning"]


def test_refusals_name_their_cause_and_change_nothing(desk):
    before = desk.ada.get("/v1/inbox").json["last_record"]
    for path, body, status, cause in (
            ("agents", {"name": "BOT"}, 409, "exists"), ("agents", {"name": "../x"}, 422, "name"),
            ("agents", {}, 422, "name"), ("agents/bo", {"disabled": True}, 404, "no agent"),
            ("agents/bot", {"roles": ["admin"]}, 422, "roles"), ("users/bo", {}, 422, "nothing"),
            ("users/bo", {"name": "x"}, 422, "name"), ("users/bo", {"groups": [1]}, 422, "groups"),
            ("users/bo", {"roles": ["agent"]}, 422, "role"),
            ("users/bo", {"chat": {"ops": 1}}, 422, "chat"),
            ("users/bo/rotate", {"disabled": True}, 422, "disabled")):
        assert cause in desk.ada.post(f"/v1/{path}", body).expect(status)["detail"]
    for client in (desk.bo, desk.bot):
        assert client.post("/v1/users/bo", {"roles": ["admin"]}).status == 403
        assert client.get("/v1/users").status == client.get("/v1/groups").status == 403
    assert desk.ada.get("/v1/inbox").json["last_record"] == before


def test_the_last_admin_stays(desk):
    desk.ada.post("/v1/users/bo", {"roles": ["admin"], "disabled": True}).expect(200)
    for change in ({"disabled": True}, {"roles": ["approver"]}):
        assert "last admin" in desk.ada.post("/v1/users/ADA", change).expect(409)["detail"]
    desk.ada.post("/v1/users/bo", {"disabled": False}).expect(200)
    desk.ada.post("/v1/users/ada", {"disabled": True}).expect(200)
    assert desk.bo.post("/v1/users/bo", {"roles": []}).status == 409


def test_groups_and_names(desk):
    desk.ada.post("/v1/users/ada", {"groups": ["finance", "typo"]}).expect(200)
    assert desk.ada.get("/v1/groups").expect(200)["groups"] == [
        {"name": "cfo", "members": [], "approvers": 0, "in_policy": True},
        {"name": "finance", "members": ["ada", "bo", "cy"], "approvers": 2, "in_policy": True},
        {"name": "typo", "members": ["ada"], "approvers": 0, "in_policy": False}]
    assert desk.di.get("/v1/names").expect(200) == {
        "agents": ["bot", "other"], "users": ["ada", "bo", "cy", "di"],
        "groups": ["cfo", "finance", "typo"], "profiles": ["main"]}
    assert desk.bot.get("/v1/names").status == 403
