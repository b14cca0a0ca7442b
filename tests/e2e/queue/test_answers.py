"""The answer to a submission is what a later read gives, whoever listens for events."""

import itertools
import re

from harness import one_profile
from receivers import Webhook, connect  # noqa: F401

PROFILE = one_profile(caller_tools=["refund", "read_file"], approval_required=False, rules=[
    {"id": "small", "effect": "allow", "tool": "refund", "args": {"amount": {"max": 5}}},
    {"id": "vast", "effect": "deny", "tool": "refund", "args": {"amount": {"above": 99}},
     "reason": 'Too "much" \u2028 é'}])
POLICY = {**PROFILE, "agents": {"bot": "main", "owned": {"profile": "main", "owner": "bo"}}}
CALLS = [("refund", {"amount": 1, "z": [1.5, None, {"b": 1, "a": "\n\"é\U0001f600"}]}),
         ("refund", {"amount": 50}), ("refund", {"amount": 100}), ("unlisted", {}),
         ("read_file", {"path": "/workspace/./a"}), ("write_file", {"path": "a", "content": ""}),
         ("http_request", {"url": "https://example.com/"})]
FIELDS = [{}, {"reason": "why \\ not", "conversation": "c\t1"}, {"enforcement": "caller"}]
VARYING = re.compile(r"(act|agt|usr)_\w+|sha256:\w+|\d{4}-[\d:.T-]+Z|localhost:\d+|state\d|"
                     r"'salt': '\w+'")


def answers_and_records(gateway):
    gateway.user()
    answers = []
    for agent, (tool, args), fields in itertools.product(
            [gateway.agent(name) for name in ("bot", "owned", "without-profile")], CALLS, FIELDS):
        reply = agent.post("/v1/actions", {"tool": tool, "args": args, **fields})
        assert agent.get(f"/v1/actions/{reply.expect(200)['id']}").body == reply.body
        answers.append(reply.json)
    records = [record for record in gateway.records() if "action" in record]
    for record in records:
        context = record["payloads"]["request"]["context"]
        record["payloads"]["request"]["context"] = sorted(context.items())
    return [VARYING.sub("", repr(each)) for each in answers + records]


def test_answers_and_records_do_not_depend_on_listeners(connect):  # noqa: F811
    hook = Webhook()
    unheard = answers_and_records(connect(POLICY))
    assert unheard == answers_and_records(connect(POLICY, hook))
    assert hook.calls and len(unheard) == 2 * 3 * len(CALLS) * len(FIELDS)
