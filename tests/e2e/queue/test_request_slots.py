"""A request by code takes no slot while it waits, and holds a lease while it is sent."""

import json

from harness import PATIENCE, eventually, one_profile
from hosts import output
from web import site  # noqa: F401


def test_others_run_while_it_waits_and_its_lease_is_renewed_while_it_is_sent(serve, site):
    def slowly(handler):
        server.released.wait(PATIENCE)
        handler.reply("sent")

    server = site({"/": slowly})
    policy = one_profile(approval_required=False, network=[server.host],
                         rules=[{"effect": "ask", "method": "POST"}])
    gateway = serve(policy, json.dumps({"concurrent_runs": 1, "timeouts": {"lease": "500ms"}}))
    bot, other, bo = gateway.agent(), gateway.agent("other", "main"), gateway.user()
    run = bot.post("/v1/actions?wait=0", {
        "tool": "shell", "args": {"command": f"curl -s -d x {server.url}/"}}).expect(202)
    [request] = eventually(lambda: bo.get(f"/v1/actions?parent={run['id']}").json["actions"])
    assert output(other.shell("echo meanwhile")) == "meanwhile\n"

    def lease_end():
        return gateway.sql(f"SELECT deadline FROM actions WHERE id = '{request['id']}'")[0][0]

    bo.approve(request).expect(200)
    eventually(lambda: server.requests)
    first = lease_end()
    eventually(lambda: lease_end() > first)
    server.released.set()
    assert output(bot.wait(run)) == "sent"
    assert bo.fetch(request)["result"] == {"status": 200, "url": server.url + "/"}
