"""Credentials for code: a placeholder, and a value in `env` that nothing keeps."""

import json
import types

import pytest

from hosts import ONE_HOST, ROOT_AND_USER, output
from internet import host, internet  # noqa: F401

pytestmark = ONE_HOST

TOKEN = "tok_7Hq2xV9mKd4RbZ"
PASSWORD = "pw9Xk2Lq7vTz4Rb8"
KEY_LINE = "Zm9yIHRlc3RzIG9ubHksIGFuZCBubyBrZXkgYXQgYWxs"
KEY = f"-----BEGIN KEY-----\n{KEY_LINE}\n-----END KEY-----\n"
DUMMY = "assent-placeholder-not-a-real-credential"
HOLDERS = ["runs", "drafts"]
CONFIG = {"secrets": [
    {"name": "api", "hosts": ["api.test"], "header": "Authorization", "value": {"env": "AUTH"},
     "placeholder": "API_TOKEN"},
    {"name": "db", "profiles": HOLDERS, "value": {"env": "DB"}},
    {"name": "key", "profiles": HOLDERS, "value": {"env": "KEY"}}]}
ENV = {"PGPASSWORD": {"secret": "db"}, "SSH_KEY": {"secret": "key"}}
GIT = "git -c user.name=Ana -c user.email=ana@example.com"


@pytest.fixture(scope="module")
def office(internet):
    """One gateway, with an agent for each profile."""
    folder = internet.host.folder
    project = folder({"settings": f"user=ana\npassword={PASSWORD}\n"})
    internet.host.unconfined("sh", "-ec", f"git init -q; git add .; {GIT} commit -qm Begin",
                             cwd=project, check=True)
    base = {"approval_required": False, "network": ["api.test"], "env": ENV,
            "limits": {"output": 2000}}
    profiles = {
        "runs": {**base, "file_write": True, "workspace": str(project)},
        "drafts": {**base, "file_write": "draft", "workspace": str(folder()), "limits": {}},
        "stranger": base,
        "offline": {"approval_required": False, "network": ["other.test"]}}
    gateway = internet.serve({"version": 1, "profiles": profiles}, json.dumps(CONFIG), env={
        "AUTH": f"Bearer {TOKEN}", "DB": PASSWORD, "KEY": KEY.replace("\n", "\r\n")})
    yield types.SimpleNamespace(gateway=gateway, project=project, approver=gateway.user(),
                                **{name: gateway.agent(name, name) for name in profiles})
    kept = [gateway.log_path, *(path for path in gateway.folder.rglob("*")
                                if "drafts" not in path.parts and path.is_file())]
    for path in kept:
        content = path.read_bytes().lower()
        assert not [value for value in (TOKEN, PASSWORD, KEY_LINE)
                    if value.lower().encode() in content], path


@ROOT_AND_USER
def test_code_has_a_dummy_and_the_server_gets_the_real_header(internet, office):
    def echo(handler):
        handler.reply(f"you sent {handler.headers['Authorization']}")
    site = internet.site("api.test", {"/": echo})
    action = office.runs.shell("""
        echo $API_TOKEN
        curl -sS -H "Authorization: token $API_TOKEN" -d $PGPASSWORD https://api.test/?$PGPASSWORD
        """)

    assert output(action) == f"{DUMMY}\nyou sent [redacted]"
    assert site.requests[0].headers.get_all("Authorization") == [f"Bearer {TOKEN}"]
    assert site.requests[0].body.decode() == PASSWORD  # which its record lacks
    context = office.approver.fetch(action)["context"]
    assert context["placeholders"] == ["api"]
    assert context["env_secrets"] == {"PGPASSWORD": "db", "SSH_KEY": "key"}
    assert "$API_TOKEN holds a dummy" in office.runs.get("/v1/tools").body.decode()
    assert output(office.offline.shell("echo ${API_TOKEN-none}")) == "none\n"
    assert office.runs.get("/v1/me").json["secrets"] == [
        {"name": "api", "variable": "API_TOKEN", "hosts": ["api.test"]},
        {"name": "db", "variable": "PGPASSWORD"}, {"name": "key", "variable": "SSH_KEY"}]


def test_a_held_value_is_scrubbed_from_all_that_a_run_gives(office):
    result = office.runs.shell("""
        echo $PGPASSWORD | rev; printf %s "$SSH_KEY" | wc -c; echo $SSH_KEY
        printf '\\377%s' $PGPASSWORD >&2
        echo $PGPASSWORD > /tmp/artifacts/dump; echo fine > /tmp/artifacts/fine
        curl -s http://$PGPASSWORD.test/ > /dev/null
        for n in $(seq 500); do echo $PGPASSWORD; done""")["result"]

    reverse, length, key, *rest = result["stdout"].splitlines()
    assert (reverse, int(length)) == (PASSWORD[::-1], len(KEY))  # it does hold the values
    assert key == "-----BEGIN KEY----- [redacted] -----END KEY-----"
    assert set(rest) == set(result["stdout_tail"].split()) == {"[redacted]"}
    assert result["stderr_base64"] == "/1tyZWRhY3RlZF0="
    assert [artifact["name"] for artifact in result["artifacts"]] == ["fine"]
    assert result["artifacts_skipped"] == [{"name": "dump", "reason": "it holds a secret"}]
    assert "[redacted].test" in result["notice"]


@pytest.mark.parametrize("command, place", [
    ("echo $PGPASSWORD > notes", "notes holds"),
    ("mkdir $PGPASSWORD", "the name [redacted] holds"),
    ("ln -s $PGPASSWORD link", "link holds"),
    ("git config db.password $PGPASSWORD", ".git/config holds"),
    ('echo "$SSH_KEY" > id; git add id; rm id', "committed or staged for id holds"),
    ("echo $PGPASSWORD > a; git add a; git commit -qm One; git rm -q a; git commit -qm Two",
     "committed or staged for a holds"),
    ("git commit -q --allow-empty -m $PGPASSWORD", ": commit "),
    ("git tag -m $PGPASSWORD v1", "refs/tags/v1 holds"),
    ("git branch $PGPASSWORD", "refs/heads/[redacted] holds")])
def test_a_change_set_that_holds_the_value_is_refused(office, command, place):
    action = office.runs.shell(f"set -e; touch beside; {command}")
    assert action["status"] == "denied" and place in action["error"], action
    assert not (office.project / "beside").exists()


def test_a_cause_that_is_cut_keeps_no_start_of_the_value(office):
    folder = "/".join(["0" * 250] * 3 + ["0" * 216])
    action = office.runs.shell(f"mkdir -p {folder}; touch {folder}/{'0' * 30}$PGPASSWORD")
    assert action["status"] == "denied" and action["error"].endswith("000..."), action


def test_a_file_that_had_the_value_is_read_without_it_and_can_be_mended(office):
    bot = office.runs
    read = bot.submit("read_file", {"path": "settings"})["result"]
    assert read["content"] == "user=ana\npassword=[redacted]\n" and "secret" in read["notice"]
    found = bot.submit("search_files", {"pattern": "password"})["result"]
    assert [match["text"] for match in found["matches"]] == ["password=[redacted]"]

    mended = bot.shell("sed -i /password/d settings; git commit -qam Mend")
    assert mended["status"] == "succeeded", mended
    assert "-password=[redacted]" in mended["changes"][0]["diff"]
    assert (office.project / "settings").read_text() == "user=ana\n"


def test_a_draft_shows_no_value_and_is_kept_when_it_is_refused(office):
    bot, approver = office.drafts, office.approver
    started = bot.shell("""
        echo "key: $PGPASSWORD" > notes; mkfifo /tmp/go
        git init -q; git add notes; git commit -qm "With $PGPASSWORD"
        sh -c 'read go < /tmp/go; echo late $0; curl -s $0.test; read go < /tmp/go' $PGPASSWORD &
        """)
    saved = started["result"]["notice"].split()[-1].rstrip(".")
    output(bot.shell(f"echo > /tmp/go; until grep -q late {saved}; do sleep 0.01; done"))
    shown = bot.submit("show_draft", {})["result"]
    assert "+key: [redacted]" in shown["changes"][0]["diff"]
    assert any(process["command"].endswith("/tmp/go [redacted]") for process in shown["processes"])
    assert shown["commits"][0]["message"] == "With [redacted]\n"
    look = approver.post("/v1/drafts/main/looks?agent=drafts").expect(200, 201)
    patch = approver.get(look["base"] + "/patch").body
    assert b"+key: [redacted]" in patch, (look, patch)

    refused = bot.submit("submit_draft", {"summary": "Notes"})
    assert refused["status"] == "failed" and "notes holds" in refused["error"]
    holding = [path.name for path in office.gateway.folder.rglob("*") if ".git" not in path.parts
               and path.is_file() and PASSWORD.lower().encode() in path.read_bytes().lower()]
    assert holding == ["notes"]
    output(bot.shell("rm -rf .git; sed -i 's/ .*//' notes"))
    assert bot.submit("submit_draft", {"summary": "Notes"})["changes"][0]["path"] == "notes"


def test_a_draft_that_had_the_value_serves_no_profile_that_lacks_it(office, request):
    gateway, bot = office.gateway, office.gateway.agent("mover", "drafts")
    output(bot.shell("echo $PGPASSWORD > notes"))
    policy = (gateway.folder / "policy.yaml").read_text()
    request.addfinalizer(lambda: gateway.reload(policy))
    moved = json.loads(policy)
    moved["profiles"]["lesser"] = {**moved["profiles"]["drafts"], "env": {}}
    gateway.reload({**moved, "agents": {"mover": "lesser"}})

    for tool, args in ("read_file", {"path": "notes"}), ("submit_draft", {"summary": "Notes"}):
        assert 'may hold the secret "db"' in bot.submit(tool, args)["error"]
    office.approver.post("/v1/drafts/main/looks?agent=mover").expect(409)
    assert bot.submit("discard_draft", {})["status"] == "succeeded"
    assert output(bot.shell("echo ran")) == "ran\n"


def test_a_profile_that_may_not_have_its_secret_runs_nothing(office):
    cause = 'profile "stranger" sets PGPASSWORD to the secret "db", which does not list that'
    action = office.stranger.shell("echo ran")
    assert action["status"] == "failed" and cause in action["error"], action
    assert cause in office.gateway.log
