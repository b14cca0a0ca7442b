"""`policy check`, `policy explain` and `policy test`, and the schema against the loader."""

import json
import re

import jsonschema
import pytest
import yaml

from harness import ROOT, assent

CASES = ROOT / "tests/e2e/policy/cases"
EXAMPLES = ROOT / "examples/policies"
SCHEMA = json.loads((ROOT / "docs/policy.schema.json").read_text())
TEST_FILES = sorted([*CASES.glob("*.test.yaml"), *EXAMPLES.glob("*.test.yaml")])
POLICIES = sorted({*CASES.iterdir(), *EXAMPLES.glob("*.yaml")} - {*TEST_FILES})


@pytest.fixture
def check(tmp_path):
    def run(content, *options, expect=None):
        path = tmp_path / "p.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return assent("policy", "check", "p.yaml", *options, expect=expect, cwd=tmp_path)
    return run


def profile(keys):
    return f"version: 1\nprofiles:\n  p: {{{keys}}}\n"


def rules(*items, keys=""):
    return profile(keys + "rules: [" + ", ".join(f"{{{item}}}" for item in items) + "]")


def explain(path, agent, tool, args, *options):
    return assent("policy", "explain", path, "--agent", agent, *options,
                  stdin=json.dumps({"tool": tool, "args": args})).stdout


@pytest.mark.parametrize("path", TEST_FILES, ids=lambda path: path.name)
def test_cases_pass_and_reach_every_rule(path):
    assent("policy", "test", path, "--strict")


@pytest.mark.parametrize("path", POLICIES, ids=lambda path: path.name)
def test_sound_policies_fit_the_schema(path):
    assent("policy", "check", path, *(["--strict"] if path.parent == EXAMPLES else []))
    jsonschema.validate(yaml.safe_load(path.read_text()), SCHEMA)


def test_the_manual_shows_policies_that_load(check):
    page = (ROOT / "docs/reference/policy.md").read_text()
    blocks = re.findall(r"```yaml\n(version: .*?)```", page, re.S)
    assert blocks
    for block in blocks:
        check(block, "--strict", expect=0)


UNKNOWN = "qqqqqqqqqqqqqqqq: 1"
PLACES = {
    "policy": UNKNOWN,
    "agent": f"version: 1\nagents: {{a: {{{UNKNOWN}}}}}",
    "profile": profile(UNKNOWN),
    "limits": profile(f"limits: {{{UNKNOWN}}}"),
    "git": profile(f"git: {{{UNKNOWN}}}"),
    "approval": profile(f"approval: {{{UNKNOWN}}}"),
    "rule": rules(UNKNOWN),
    "budget": rules(f"effect: allow, budget: {{{UNKNOWN}}}"),
    "operators": rules(f"effect: ask, tool: t, args: {{a: {{{UNKNOWN}}}}}"),
    "one_agent": f"- {UNKNOWN}",
    "sandbox": f"agent_id: a\nsandbox: {{{UNKNOWN}}}",
}


def test_the_schema_and_the_loader_know_the_same_keys(check):
    objects = {name: set(value["properties"]) for name, value in SCHEMA["definitions"].items()
               if "properties" in value}
    assert objects == {
        name: set(check(text, expect=1).stderr.strip().split("one of ")[1].split(", "))
        for name, text in PLACES.items()}


WRONG_FOR_BOTH = [
    (profile("aproval_required: true"),
     'p.yaml:3:7: unknown key "aproval_required"; did you mean "approval_required"?'),
    (rules("effect: denny"), 'p.yaml:3:24: unknown effect "denny"; did you mean "deny"?'),
    ("", "the file is empty"),
    ("version: 2", "only version 1"),
    (profile("network: nnoe"), 'did you mean "none"'),
    (profile("network: yes"), "unknown network"),
    (profile("network: ['https://a.example']"), "without a scheme"),
    (profile("file_write: reveiw"), 'did you mean "review"'),
    (profile("approval_required: flase"), 'did you mean "false"'),
    (profile("hide: ['*.pem']"), "not patterns"),
    (profile("workspace: site"), "absolute"),
    (profile("file_write: drafts"), 'did you mean "draft"'),
    (profile("toolchains: [~/.nvm]"), "absolute"),
    (profile("workspace_roots: repos"), "absolute"),
    (profile("git: {email: 'Bot <bot@example.com>'}"), "without < or >"),
    (profile("limits: {timeout: 30}"), "with a unit"),
    (profile("limits: {memory: lots}"), "no size"),
    (profile("limits: {rate: 60}"), "60/min"),
    (profile("approval: {quorum: 0}"), "from 1 to 100"),
    (profile("approval: {via: [email]}"), "way to vote"),
    (rules("command: ls"), '"effect" is missing'),
    (rules("effect: allow, command: []"), "never match"),
    (rules("effect: allow, command: "), "never match"),
    (rules("effect: ask, args: {a: 1}"), "needs a tool"),
    (rules("effect: deny, budget: {max: 1, per: 1h}"), "only an allow"),
    (rules("effect: allow, approval: {quorum: 2}"), "only an ask"),
    (rules("effect: deny, url_path: admin"), "starts with /"),
    ("agent_id: a\nsandbox: {tool_execution: alowed}", 'did you mean "allowed"'),
]
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
WRONG_FOR_THE_LOADER = [
    (profile("network: none, network: any"), "is repeated"),
    ("version: 1\n---\nversion: 1\n", "p.yaml:2:1: a second document"),
    (profile("extends: p"), "extend itself"),
    ("version: 1\nagents: {a: codr}\nprofiles: {coder: {}}", 'did you mean "coder"'),
    (rules("id: a, effect: ask", "id: a, effect: deny"), 'already has a rule "a"'),
    (rules("effect: deny, command: ls, path: a"), "contradict"),
    (rules("effect: deny, tool: refund, host: a.example"), "contradict"),
    (rules("effect: ask, tool: t, args: {a: {above: 5, max: 5}}"), "contradict"),
    (rules("effect: ask, tool: t, args: {a: {glob: x, max: 5}}"), "contradict"),
    (rules("effect: ask, tool: t, args: {a: {regex: '('}}"), "malformed regex"),
    (rules("effect: deny, command: 'curl * | sh'"), "one simple command"),
    (rules("effect: deny, path: '*.{pem,key}'"), "as a list"),
    (rules("effect: deny, path: ../a"), "leaves the workspace"),
    (rules("effect: deny, method: DELET"), 'did you mean "DELETE"'),
    (profile("mounts: {/workspace/a: /srv}"), "overlap"),
    (rules("effect: deny, command: git\u00a0push"), "U+00A0, a no-break space"),
    (rules("effect: allow, command: git diff*"), 'write "git diff *"'),
    (BOMB, "aliases expanded"),
    ("[" * 100_000, "deeper than 64"),
    ("#" * (4 * 1024 * 1024 + 1), "limit of 4 MB"),
]


@pytest.mark.parametrize("text, message", WRONG_FOR_BOTH + WRONG_FOR_THE_LOADER,
                         ids=lambda value: value[-40:])
def test_errors_name_their_place_and_cause(check, text, message):
    said = check(text, expect=1).stderr
    assert re.match(r"p\.yaml:\d+:\d+: ", said) and message in said, said
    if (text, message) in WRONG_FOR_BOTH:
        assert not jsonschema.Draft7Validator(SCHEMA).is_valid(yaml.safe_load(text))


REFUNDS = "tools: [], caller_tools: [refund], approval_required: false, "


def amount(effect, bounds):
    return f"effect: {effect}, tool: refund, args: {{amount: {{{bounds}}}}}"


@pytest.mark.parametrize("text, warning", [
    (rules("effect: allow, command: git push origin", "effect: ask, command: git push"), "shadow"),
    (rules("effect: allow, command: git log *", "effect: ask, command: git push"), None),
    (rules("effect: allow, path: a/b/*.c", "effect: deny, path: a/**"), "shadow"),
    (rules("effect: allow, path: a/**", "effect: deny, path: a/*"), None),
    (rules("effect: allow, host: a.b.example", "effect: deny, host: '*.b.example'"), "shadow"),
    (rules("effect: allow, host: '*.b.example'", "effect: deny, host: b.example"), None),
    (profile("approval_required: false, network: any"), "reach the network"),
    (profile("approval_required: [shell], file_write: true"), "execute_python can run"),
    (profile("approval_required: false, file_write: review"), None),
    (rules("effect: allow, command: xargs *"), "runs other programs"),
    (rules("effect: allow, command: python3 -c *"), "runs other programs"),
    (rules("effect: allow, command: timeout 5 make"), None),
    (rules(amount("allow", "max: 50"), amount("ask", "above: 100"), keys=REFUNDS), "50 and 100"),
    (rules(amount("allow", "below: 50"), amount("ask", "above: 50"), keys=REFUNDS), "gap"),
    (rules(amount("allow", "max: 50"), amount("ask", "above: 50"), keys=REFUNDS), None),
    (rules("effect: allow, tool: refund, budget: {max: 5, per: 1h}", keys=REFUNDS), "is spent"),
    (rules("effect: allow, tool: shell, args: {cwd: {regex: src}}"), "match the whole"),
    (rules("effect: deny, tool: shel"), 'did you mean "shell"'),
    (profile("approval_required: [shel]"), 'did you mean "shell"'),
    (profile("network: ['localhost:8080']"), "reaches nothing"),
    (profile("file_write: review, workspace_roots: [/srv]"), "needs file_write: draft"),
    (profile("file_write: true, scratch: [tmp/**]"), "scratch does nothing"),
    (rules("effect: allow, tool: write_file", keys="file_write: draft, "), "with no review"),
    (rules("effect: allow, path: '**'", keys="file_write: draft, "), "with no review"),
    (rules("effect: allow, tool: write_file, path: docs/**", keys="file_write: draft, "), None),
    (rules("effect: deny, tool: write_file, args: {content: {regex: AKIA}}",
           keys="file_write: draft, "), "denies every draft"),
    (rules("effect: deny, path: /.github/**"), "leave out the first /"),
    (rules("effect: deny, path: /workspace/.github/**"), None),
    (rules("effect: deny, path: /data/hr/**", keys="mounts: {/data: /srv}, "), None),
])
def test_warnings(check, text, warning):
    said = check(text, expect=0).stderr
    if warning is None:
        assert said == ""
    else:
        assert re.match(r"p\.yaml:3:\d+: warning: ", said) and warning in said, said
        assert not json.loads(check(text, "--strict", "--json", expect=1).stdout)["ok"]


@pytest.mark.parametrize("save", [
    lambda text: b"\xef\xbb\xbf" + text.encode(),
    lambda text: text.replace("\n", "\r\n").encode(),
    lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    lambda text: text.replace("\n", "  \n").encode(),
    lambda text: json.dumps(yaml.safe_load(text), indent="\t").encode(),
    lambda text: text.replace("false", '"False"').replace("true", "yes").encode(),
    lambda text: text.replace("  coder:\n", "  coder: &coder\n")
                     .replace("extends: coder", "<<: *coder").encode(),
])
def test_files_as_people_save_them_decide_alike(tmp_path, save):
    (tmp_path / "commands.policy.yaml").write_bytes(
        save((CASES / "commands.policy.yaml").read_text()))
    (tmp_path / "t.yaml").write_bytes(save((CASES / "commands.test.yaml").read_text()))
    assert "26 passed" in assent("policy", "test", tmp_path / "t.yaml").stdout


def test_the_one_agent_form(tmp_path):
    one = json.loads((CASES / "one-agent.json").read_text())
    others = [{"agent_id": word, "sandbox": {"tool_execution": word}}
              for word in ("allowed", "denied")]
    (tmp_path / "list.yaml").write_text(yaml.safe_dump([one, *others]))
    for path, agent, code, effect in [(CASES / "one-agent.json", "survey-bot", "1", "ask"),
                                      (tmp_path / "list.yaml", "survey-bot", "1" * 2000, "deny"),
                                      (tmp_path / "list.yaml", "allowed", "1", "allow"),
                                      (tmp_path / "list.yaml", "denied", "1", "deny")]:
        decision = json.loads(explain(path, agent, "execute_python", {"code": code}, "--json"))
        assert decision["effect"] == effect
        assert list(decision) == ["effect", "rules", "reason", "policy"]


def test_explain_says_who_must_approve():
    said = explain(EXAMPLES / "support-agent.yaml", "new-bot", "refund", {"amount": 2000},
                   "--profile", "support")
    assert said.startswith('ask: Rule "large-refund" requires approval for refund, as amount is 2')
    assert "2 approvals from finance, within 4h; after 30m also from cfo" in said


def test_explain_marks_what_could_steer_a_terminal():
    said = explain(EXAMPLES / "coding-agent.yaml", "coder", "shell", {"command": "a\x1b[2J\u202e"})
    assert "\x1b" not in said and "<U+202E>" in said


def test_a_failing_test_and_an_unreached_rule_are_reported(tmp_path):
    (tmp_path / "t.yaml").write_text(
        f"policy: {CASES / 'commands.policy.yaml'}\ntests:\n"
        "  - {name: wrong, agent: coder, tool: shell, args: {command: ls}, expect: deny}\n")
    said = assent("policy", "test", tmp_path / "t.yaml", expect=1).stdout
    assert "t.yaml:3:5: FAIL wrong: expected deny, got allow" in said
    report = json.loads(assent("policy", "test", tmp_path / "t.yaml", "--json", expect=1).stdout)
    assert [rule["id"] for rule in report["unreached"]] == ["no-tags", "no-touch", "folders"]


def test_a_test_with_a_pasted_character_does_not_pass_for_the_command(tmp_path):
    (tmp_path / "t.yaml").write_text(
        f"policy: {CASES / 'commands.policy.yaml'}\ntests:\n"
        "  - {agent: coder, tool: shell, args: {command: git\u00a0tag}, expect: ask}\n")
    assert "a no-break space" in assent("policy", "test", tmp_path / "t.yaml", expect=1).stderr
