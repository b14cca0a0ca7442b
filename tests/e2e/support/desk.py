"""A gateway with refunds to decide, and a client for its event stream."""

import http.client
import json

import pytest

from harness import PATIENCE

POLICY = """
    version: 1
    agents: {bot: main, other: {profile: main, owner: cy}}
    profiles:
      main:
        caller_tools: [refund, note, ping]
        approval_required: [note]
        limits: {pending: 1000}
        rules:
          - {id: never, effect: deny, tool: refund, args: {amount: {max: 0}}}
          - {id: small, effect: allow, tool: refund, args: {amount: {above: 0, max: 50}}}
          - {id: medium, effect: ask, tool: refund, args: {amount: {above: 50, max: 1000}},
             approval: {expires: 30m}}
          - {id: large, effect: ask, tool: refund, args: {amount: {above: 1000}},
             approval: {groups: [finance], quorum: 2, expires: 4h,
                        escalate: {after: 1h, groups: cfo}}}
"""


class Desk:
    def __init__(self, gateway):
        self.gateway = gateway
        self.bot, self.other = gateway.agent("bot"), gateway.agent("other")
        self.bo = gateway.user("bo", groups=["finance"])
        self.cy = gateway.user("cy", groups=["finance"])
        self.di = gateway.user("di")
        self.ada = gateway.user("ada", roles=["admin"])

    def refund(self, amount, agent=None, **fields):
        return (agent or self.bot).submit("refund", {"amount": amount}, **fields)


@pytest.fixture
def desk(serve):
    return Desk(serve(POLICY))


def ids(actions):
    return [action["id"] for action in actions]


def pages(client, path):
    """Every page of a list whose path has a query."""
    found = [client.get(path).expect(200)]
    while found[-1]["next_cursor"] is not None:
        found.append(client.get(f"{path}&cursor={found[-1]['next_cursor']}").expect(200))
    return found


class Stream:
    def __init__(self, client, query="", headers=None):
        self.connection = http.client.HTTPConnection("127.0.0.1", client.gateway.port,
                                                     timeout=PATIENCE)
        self.connection.request("GET", f"/v1/events{query}", None,
                                {"Authorization": f"Bearer {client.token}", **(headers or {})})
        self.response = self.connection.getresponse()
        assert self.response.status == 200, self.response.read()
        self.opening = self.read()

    def read(self):
        """The next event, or None at the stream's end."""
        event = {}
        while line := self.response.readline().decode().rstrip("\n"):
            field, value = line.split(": ", 1)
            assert field in ("id", "event", "data") and field not in event
            event[field] = json.loads(value) if field != "event" else value
        return event or None

    def news(self):
        """The next event that is no heartbeat."""
        while (event := self.read()) and event["event"] == "heartbeat":
            pass
        return event

    def close(self):
        self.response.close()
        self.connection.close()
