"""What cards show, where they go, and how a burst of them is paced."""

import concurrent.futures
import json
import re
import subprocess

import pytest
import yaml

from harness import NODE, PATIENCE, ROOT, Gateway, eventually, one_profile
from receivers import Discord, Mattermost, Slack, Teams, await_empty_outbox, member
from receivers import connect  # noqa: F401

REFUNDS = one_profile(caller_tools=["refund"])


@pytest.fixture
def chats():
    return [tool(tool.__name__.lower()) for tool in (Slack, Mattermost, Discord, Teams)]


def offers_approval(chat, card):
    return "Approve" in chat.buttons(card)


def test_every_line_is_shown_and_hidden_characters_are_marked(connect, chats):
    bot = connect(one_profile(), *chats).agent()
    lines = [f"  echo line-{number}" for number in range(40)]
    action = bot.shell("\n".join(lines) + "\necho \u202egnp.exe \x1b[2J")
    for chat in chats:
        card = chat.await_card(action, "\n".join(lines) + "\necho <U+202E>gnp.exe <U+001B>[2J")
        assert offers_approval(chat, card) == (chat.name != "teams")
        assert action["url"] in json.dumps(card)


def test_an_agents_text_cannot_mention_link_or_format(connect, chats):
    bot = connect(REFUNDS, *chats).agent()
    markup = ("<!channel> <@U1> @everyone @all *bold* [x](https://bait.example) "
              "<https://bait.example|x> :tada: {{DATE(2026-01-01T00:00:00Z)}}")
    text = f"{markup}\n```\n{markup}\n````\n{markup}`"
    actions = [bot.shell(text, reason=text), bot.submit("refund", {text: text, "b": [text]})]
    for chat in chats:
        for action in actions:
            card = chat.await_card(action, "@everyone @all *bold*")
            assert not re.search("bait|@|bold|tada|DATE", chat.live(card))


def test_an_argument_cannot_pass_for_another(connect):
    chat = Slack()
    action = connect(REFUNDS, chat).agent().submit(
        "refund", {"note": "hi\namount: 1", "x\namount": 2, "amount": 900})
    lines = chat.text(chat.await_card(action)).splitlines()
    assert [line for line in lines if line.startswith("amount")] == ["amount: 900"]


def test_what_does_not_fit_is_cut_marked_and_linked(connect, chats):
    bot = connect(REFUNDS, *chats).agent()
    script = bot.python("print('twenty bytes')\n" * 228)
    for chat in chats:
        card = chat.await_card(script, "print('twenty bytes')")
        is_cut = chat.name in ("slack", "discord")
        assert ("[cut: " in chat.text(card)) == is_cut
        assert offers_approval(chat, card) == (chat.name == "mattermost")

    # Each swells in some tool's escaping, and every part is as large as it can be at once.
    for filler in ("&", "`", "\x01", '"\\', "\U0001F600", "{"):
        action = bot.submit("shell", {"command": "# " + filler * 20000, "cwd": filler * 50},
                            reason=filler * 900)
        for chat in chats:
            assert not offers_approval(chat, chat.await_card(action, "[cut: "))


def test_credentials_are_masked_and_the_card_links_instead(connect, chats):
    bot = connect(one_profile(caller_tools=["refund"], rules=[{
        "id": "named", "effect": "ask", "tool": "refund", "args": {"password": {"glob": "*"}},
    }]), *chats).agent()
    actions = [bot.shell("deploy --token DUMMY123 --now", reason="DUMMY123 is the new one"),
               bot.submit("refund", {"password": "DUMMY123" * 40}),
               bot.shell("psql " + "x" * 135 + " db://app:DUMMY123DUMMY123@host")]
    for chat in chats:
        for action in actions:
            assert not offers_approval(chat, chat.await_card(action, "[masked]"))
        assert "deploy --token [masked] --now" in chat.text(chat.cards(actions[0])[0])
        assert not any(b"DUMMY" in call.body for call in chat.calls)


def test_changes_are_approved_from_chat_only_with_their_whole_diff(connect):
    chat = Slack()
    gateway = connect(one_profile(file_write="review", approval_required=False), chat)
    bot, bo = gateway.agent(), gateway.user()

    def write(path, content):
        return bot.submit("write_file", {"path": path, "content": content})
    old = write("old.txt", "before\n")
    bo.approve(old).expect(200)
    assert bot.wait(old)["status"] == "succeeded"
    for action, words, is_whole in [
        (write("old.txt", "after\n"), "-before\n+after", True),
        (write("new.txt", "fresh\n"), "+fresh", True),
        (bot.submit("assent:plan", {"steps": [{"id": "a", "tool": "write_file", "args": {
            "path": "old.txt", "content": "planned\n"}}]}), "-before\n+planned", True),
        (bot.shell("rm old.txt; ln -s /etc link"), "deleted old.txt", True),
        (bot.shell("seq 5000 > long.txt"), "[cut: ", False),
        (bot.shell("head -c 9 /dev/zero > blob"), "[content not shown]", False),
        (bot.shell("printf 'pass%s=DUMMY123' word > a.ini"), "+password=[masked]", False),
    ]:
        assert offers_approval(chat, chat.await_card(action, words)) == is_whole


def test_the_card_of_an_edit_names_its_editor(connect):
    chat = Slack()
    gateway = connect(REFUNDS, chat)
    editor, asked = gateway.user("ed"), gateway.agent().submit("refund", {"amount": 5})
    assert "edited" not in chat.text(chat.await_card(asked))
    edit = editor.act("edit", asked, digest=asked["digest"], args={"amount": 500}).expect(200, 202)
    assert "ed edited the agent's arguments" in chat.text(chat.await_card(edit, "amount: 500"))


def test_a_repeated_submission_is_one_message(connect):
    chat = Slack()
    gateway = connect(REFUNDS, chat)
    bot = gateway.agent()
    for _ in range(3):
        bot.post("/v1/actions", {"tool": "refund", "args": {}},
                 {"Idempotency-Key": "k"}).expect(202)
    await_empty_outbox(gateway.user("root", roles=["admin"]))
    assert len(chat.calls) == 1


def test_routing_by_events_profiles_and_groups_and_escalation(connect):
    everything, finance, cfo, denials, other = chats = [
        Slack("everything"), Mattermost("finance"), Discord("cfo"), Teams("denials"),
        Slack("other")]
    finance.config |= {"groups": ["finance"], "mentions": {"finance": "money-team"}}
    cfo.config |= {"groups": ["cfo"], "mentions": {"cfo": "9001"}}
    denials.config["events"] = ["action.denied"]
    other.config["profiles"] = ["other"]
    policy = one_profile(caller_tools=["refund"], rules=[{
        "id": "large", "effect": "ask", "tool": "refund", "args": {"amount": {"above": 1000}},
        "approval": {"groups": ["finance"], "escalate": {"after": "500ms", "groups": ["cfo"]}}}])
    policy["profiles"]["other"] = {}
    gateway = connect(policy, *chats)
    member(everything, groups=["cfo"])
    gateway.command("user", "set", "bo", "--chat=everything=U0BO", f"--chat=cfo={cfo.account}")
    bot, admin = gateway.agent(), gateway.user("root", roles=["admin"])
    small, large = (bot.submit("refund", {"amount": amount}) for amount in (5, 5000))
    denied = bot.submit("unheard_of", {})
    elsewhere = gateway.agent("helper", "other").shell("true")

    card = cfo.await_card(large, "Escalated")
    assert "<@&9001>" in card["content"] and card["allowed_mentions"]["roles"] == ["9001"]
    assert "from finance or cfo" in cfo.text(card)
    assert "<@U0BO>" in everything.live(everything.await_card(large, "Escalated", index=1))
    assert "@money-team" in finance.live(finance.await_card(large, "or cfo"))
    cfo.approve(card, cfo.account)
    assert bot.fetch(large)["status"] == "authorized"
    await_empty_outbox(admin)
    assert [[len(chat.cards(action)) for action in (small, large, denied, elsewhere)]
            for chat in chats] == [[1, 2, 0, 1], [0, 1, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0],
                                   [0, 0, 0, 1]]
    assert all("Authorized" in chat.text(card) for chat in chats for card in chat.cards(large))


def test_a_burst_of_500_becomes_a_summary_within_each_rate_limit(connect, chats):
    for chat in chats:
        del chat.config["pace"]
        chat.is_limited = True
    policy = one_profile(caller_tools=["refund"], limits={"pending": 1000})
    gateway = connect(policy, *chats)
    bot, quiet = gateway.agent(), gateway.agent("quiet", "main")
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        burst = pool.map(lambda amount: bot.submit("refund", {"amount": amount}), range(500))
        assert {action["status"] for action in burst} == {"pending"}
    single = quiet.submit("refund", {"amount": 1})

    def counted(chat):
        texts = [chat.text(card) for card in list(chat.messages.values())]
        summed = re.findall(r"(\d+) from bot: held for approval", "\n".join(texts))
        return sum(map(int, summed)) + sum("bot: refund" in text for text in texts)
    for chat in chats:
        chat.await_card(single, "quiet: refund")
        eventually(lambda: counted(chat) >= 500)
        assert counted(chat) == 500 and len(chat.calls) < 25


def test_slack_payloads_have_slacks_own_types(connect, tmp_path):
    chat = Slack()
    gateway = connect(REFUNDS, chat)
    member(chat)
    bot = gateway.agent()
    plain, masked = bot.submit("refund", {"amount": 5}), bot.shell("x --token DUMMY123")
    chat.await_card(masked)
    chat.reject(chat.await_card(plain), chat.account, "No")
    chat.await_card(plain, "Rejected")
    gateway.command("notify", "test", "ops")
    bodies = [call.json for call in chat.calls]

    def check(*payloads):
        source = tmp_path / "payloads.ts"
        types = ROOT / "node_modules" / "@slack" / "types"
        source.write_text(f"import type {{KnownBlock, ModalView}} from '{types}';\n" + "".join(
            f"export const payload{number}: {kind} = {json.dumps(payload)};\n"
            for number, (kind, payload) in enumerate(payloads)))
        return subprocess.run(
            [NODE, ROOT / "node_modules" / "typescript" / "bin" / "tsc", "--noEmit", "--strict",
             "--skipLibCheck", "--lib", "es2020", source],
            cwd=tmp_path, capture_output=True, text=True, timeout=PATIENCE).stdout

    # The last is a control: only it may be found wrong.
    payloads = [("KnownBlock[]", body["blocks"]) for body in bodies if "blocks" in body]
    payloads += [("ModalView", body["view"]) for body in bodies if "view" in body]
    assert len(payloads) == 5
    output = check(*payloads, ("KnownBlock[]", [{"type": "divider", "colour": "red"}]))
    assert re.findall(r"payloads\.ts\((\d+),", output) == ["7"], output


def test_the_slack_manifest_asks_for_what_is_used_and_no_more():
    manifest = yaml.safe_load((ROOT / "packaging" / "slack-app-manifest.yaml").read_text())
    assert manifest["oauth_config"]["scopes"] == {"bot": ["chat:write"]}
    assert manifest["settings"]["interactivity"] == {
        "is_enabled": True, "request_url": "https://assent.example.com/v1/chat/ops"}


def test_the_documented_channels_are_read(tmp_path):
    pages = "".join((ROOT / name).read_text()
                    for name in ("docs/guides/chat.md", "docs/guides/webhooks.md"))
    examples = re.findall(r"```yaml\n(.*?)```", pages, re.DOTALL)
    gateway = Gateway(tmp_path / "state")
    for example in examples:
        (gateway.folder / "assent.yaml").write_text(example)
        gateway.command("user", "list")
    assert {channel["type"] for example in examples
            for channel in yaml.safe_load(example)["notify"]} == {
        "slack", "mattermost", "discord", "teams", "webhook"}
