"""One agent's flood of messages leaves room for the others'."""

from harness import eventually, one_profile
from receivers import Slack
from receivers import connect  # noqa: F401


def test_an_endless_burst_holds_up_no_other_card_and_no_edit(connect):
    chat = Slack()
    gateway = connect(one_profile(caller_tools=["refund"], limits={"pending": 1000}), chat)
    bot, quiet = gateway.agent(), gateway.agent("quiet", "main")
    early = quiet.submit("refund", {"amount": 1})
    chat.await_card(early)
    amounts, late = iter(range(1000)), []

    def flood(call):
        """Another burst is waiting by the end of each call."""
        for _ in range(11 if len(chat.calls) < 12 else 0):
            bot.submit("refund", {"amount": next(amounts)})
        if not late:
            late.append(quiet.submit("refund", {"amount": 2}))
            quiet.act("cancel", early).expect(200)
    chat.fault = flood
    bot.submit("refund", {"amount": -1})

    eventually(lambda: len(chat.calls) >= 12)
    during = [call.body.decode() for call in chat.calls[:10]]
    assert any("from bot: held for approval" in body for body in during)
    assert any(late[0]["id"] in body for body in during)
    assert any(early["id"] in body and "Cancelled" in body for body in during)
