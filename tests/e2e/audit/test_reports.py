"""What the log is turned into: a report for auditors, and lines for a SIEM."""

import contextlib
import html.parser
import json
import subprocess

import pytest

from forgery import forge
from harness import BINARY, Gateway, assent, environment, eventually, one_profile
from identity import invited

POLICY = one_profile(caller_tools=["refund", "ping"], approval_required=["refund"],
                     rules=[{"id": "no-rm", "effect": "deny", "command": "rm"}])
HOSTILE = "<script>alert(1)</script><img src=x>\u202e\x1b[2J"


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    gateway = Gateway(tmp_path_factory.mktemp("reports") / "state", POLICY).start()
    try:
        bot, bo = gateway.agent(), gateway.user("bettina")
        gateway.approved = bot.submit("refund", {"note": HOSTILE})
        bo.approve(gateway.approved, comment=HOSTILE, grant={"for": "1h"}).expect(200)
        bot.submit("refund", {"note": HOSTILE})
        rejected = bot.submit("refund", {"memo": "x" * 5000, "amount": 7})
        bot.approve(rejected).expect(403)
        bo.act("reject", rejected, comment="too much").expect(200)
        invited(gateway, "bettina")
        gateway.reload({**POLICY, "agents": {"bot": "main", "other": "main"}})
        gateway.denied = bot.shell("rm --token DUMMY123")
    finally:
        gateway.stop()
    return gateway


class Page(html.parser.HTMLParser):
    """`sections` holds the text under each heading, by the heading's words."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.sections, self.heading = set(), {"": ""}, ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        assert not {"src", "href"} & dict(attributes).keys()

    def handle_data(self, data):
        if self.lasttag == "h2" and data.strip():
            self.heading = data.split(" (")[0]
        self.sections[self.heading] = self.sections.get(self.heading, "") + data + "|"


def report(gateway, export, out, *flags, **options):
    return assent("audit", "report", export, out, "--key", gateway.key(), *flags, **options)


def test_a_report_tells_who_did_what_and_keeps_text_as_text(gateway, tmp_path):
    report(gateway, gateway.export(), tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    sections, whole = page.sections, "".join(page.sections.values())
    assert "4 actions agreed" in sections[""] and "All|4|" in sections["Totals"]
    assert "bot|4|2|1|" in sections["Totals"] and "bettina|1|1|" in sections["Totals"]
    for title, words in {
            "Who approved what": ["bettina", gateway.approved["id"], "<script>alert(1)"],
            "Denials and rejections": ["too much", "amount=7", "no-rm", gateway.denied["id"]],
            "Grants": ["Gave a grant", "Used a grant"], "Exceptions": ["A vote was refused"],
            "Policy changes": [gateway.denied["decision"]["policy"]]}.items():
        assert all(word in sections[title] for word in words), sections[title]
    assert not page.tags & {"script", "img"}
    assert not any(text in whole for text in ("\u202e", "\x1b", "DUMMY123"))


def test_a_report_counts_an_action_as_held_once_at_whichever_gates(serve, tmp_path):
    gateway = serve(one_profile(file_write="review", approval={"quorum": 2},
                                rules=[{"effect": "allow", "command": ["touch b", "true"]}]))
    bot, approvers = gateway.agent(), [gateway.user(name) for name in ("ana", "bo")]
    twice = bot.shell("echo > a")
    for approver in approvers:
        approver.approve(twice).expect(200)
    eventually(lambda: bot.fetch(twice)["gate"] == "changes")
    assert bot.shell("touch b")["gate"] == "changes" and bot.shell("true")["status"] == "succeeded"
    report(gateway, gateway.export(), tmp_path / "report.html")
    assert "bot|3|2|" in Page(tmp_path / "report.html").sections["Totals"]


def test_a_report_keeps_to_its_period(gateway, tmp_path):
    report(gateway, gateway.export(), tmp_path / "late.html",
           "--from", gateway.denied["created_at"])
    sections = Page(tmp_path / "late.html").sections
    assert "All|1|" in sections["Totals"] and "None" in sections["Who approved what"]


def test_a_broken_rule_heads_the_report_and_a_broken_export_gets_none(gateway, tmp_path):
    log = forge(gateway, tmp_path / "forged")
    log.chain(gateway.denied)[0].update(effect="allow", status="approved")
    report(gateway, log.sign(), tmp_path / "forged.html", "--to", "2001-01-01", expect=1)
    sections = Page(tmp_path / "forged.html").sections
    assert "broken rules" in sections[""] and "the policy says deny" in sections["Broken rules"]

    path = log.folder / "payloads.jsonl"
    path.write_text(path.read_text().replace("too much", "too little"))
    assert "was changed" in report(gateway, log.folder, tmp_path / "none.html", expect=1).stderr
    assert not (tmp_path / "none.html").exists()


def tail(gateway, *flags):
    printed = gateway.command("audit", "tail", *flags).stdout
    assert "\x1b" not in printed
    return [json.loads(line) for line in printed.splitlines()]


def test_the_tail_resumes_by_index_and_holds_content_only_if_asked(gateway):
    lines = tail(gateway)
    assert [line["index"] for line in lines] == list(range(len(lines)))
    assert tail(gateway, "--after", 4) == lines[5:] and "DUMMY123" not in json.dumps(lines)
    vote = next(line for line in tail(gateway, "--content") if line["type"] == "action.voted")
    assert (vote["actor_name"], vote["agent_name"], vote["tool"]) == ("bettina", "bot", "refund")
    assert vote["content"]["comment"] == HOSTILE
    assert "ends before" in gateway.command("audit", "tail", "--after=99999", expect=1).stderr


def test_ocsf_events_have_what_their_classes_require(gateway):
    events = tail(gateway, "--format", "ocsf")
    assert [event["metadata"]["sequence"] for event in events] == list(range(len(events)))
    assert {event["class_uid"] for event in events} == {3002, 6003}
    for event in events:
        required = {3002: {"user", "service"}, 6003: {"actor", "api", "src_endpoint"}}
        assert required[event["class_uid"]] | {"time", "severity_id"} <= event.keys()
        assert event["type_uid"] == event["class_uid"] * 100 + event["activity_id"]
        assert event["category_uid"] == event["class_uid"] // 1000
    [denial] = [event for event in events
                if event["metadata"].get("correlation_uid") == gateway.denied["id"]]
    assert (denial["action_id"], denial["disposition_id"]) == (2, 2)


def test_a_follower_gets_each_new_record_once_across_a_restart(serve):
    gateway = serve(POLICY)
    bot = gateway.agent()
    last = tail(gateway)[-1]["index"]
    with contextlib.ExitStack() as stack:
        follower = stack.enter_context(subprocess.Popen(
            [BINARY, "audit", "tail", "--follow", f"--after={last}", "--dir", gateway.folder],
            stdout=subprocess.PIPE, env=environment()))
        stack.callback(follower.kill)
        for index in range(last + 1, last + 4):
            action = bot.submit("ping", {})
            line = json.loads(follower.stdout.readline())
            assert (line["index"], line["action"]) == (index, action["id"])
            gateway.kill()
            gateway.start()
