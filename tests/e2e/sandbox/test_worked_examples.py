"""The guides on pushing and on PostgreSQL, with the very settings and commands that they show."""

import base64
import hashlib
import json
import os
import re
import secrets
import subprocess
import types

import pytest
import yaml

import postgres
from harness import ROOT, eventually
from hosts import ONE_HOST, ROOT_AND_USER, output
from internet import host, internet  # noqa: F401
from servers import Forge, serve_database

pytestmark = [pytest.mark.sqlite, ROOT_AND_USER]


class Guide:
    def __init__(self, name):
        self.text = (ROOT / "docs/guides" / name).read_text()

    def blocks(self, kind):
        return re.findall(rf"^```{kind}\n(.*?)^```", self.text, re.MULTILINE | re.DOTALL)

    def serve(self, internet, folders, variables):  # noqa: F811
        """`folders` has a stand-in for each that the guide names."""
        config, policy = self.blocks("yaml")[:2]
        for named, folder in folders.items():
            policy = policy.replace(named, str(folder))
        gateway = internet.gateway(policy, config)
        subprocess.run(
            [*internet.host.become(internet.host.gateway_uid), "sh", "-ec", *self.blocks("sh")],
            cwd=gateway.folder, env={"PATH": "/usr/bin:/bin", **variables}, check=True)
        return gateway.start()


def start(agent, command, **fields):
    return agent.post("/v1/actions?wait=0",
                      {"tool": "shell", "args": {"command": command}, **fields}).expect(200, 202)


def held_by(approver, run):
    def found():
        held = approver.get(f"/v1/actions?status=pending&parent={run['id']}").json["actions"]
        assert held or approver.fetch(run)["status"] in ("approved", "running"), str(
            approver.fetch(run))
        return held
    [request] = eventually(found)
    return approver.fetch(request)


def assert_nowhere(gateway, *values):
    kept = json.dumps(gateway.records()) + gateway.log
    assert [value for value in values if value in kept] == []


@pytest.fixture(scope="module")
def shop(host, internet):  # noqa: F811
    guide, forge, token = Guide("git-push.md"), Forge(internet), secrets.token_hex(16)
    credential = base64.b64encode(f"oauth2:{token}".encode()).decode()
    site = forge.serve_https("git.example.com", f"Basic {credential}")
    clone = host.folder()
    forge.git(f"-c safe.directory={clone} clone -q --no-hardlinks . {clone}")
    forge.git(f"config -f {clone}/.git/config remote.origin.url {site.url}/acme/shop.git")
    (clone / "readme").write_text("fixed\n")
    gateway = guide.serve(internet, {"/srv/shop": host.give(clone)}, {"GIT_TOKEN": token})
    return types.SimpleNamespace(
        guide=guide, forge=forge, gateway=gateway, secrets=(token, credential), workspace=clone,
        agent=gateway.agent("coder"), approver=gateway.user(),
        pushes=lambda: [each for each in site.requests if each.path.endswith("/git-receive-pack")])


def test_a_push_is_held_while_a_fetch_passes_with_a_token_that_code_never_had(shop):
    before = len(shop.pushes())
    run = start(shop.agent, f"""set -e
        (until [ -e held ]; do sleep 0.02; done; git fetch -q origin; touch fetched) &
        {shop.guide.blocks('bash')[0]} git rev-parse HEAD; env""")
    push = held_by(shop.approver, run)
    [ref] = push["args"]["refs"]
    assert (ref["name"], ref.get("old")) == ("refs/heads/fix-total", None)
    (shop.workspace / "held").touch()
    eventually((shop.workspace / "fetched").exists)
    assert len(shop.pushes()) == before

    shop.approver.approve(push).expect(200)
    printed = output(shop.agent.wait(run))
    assert printed.split()[0] == ref["new"] == shop.forge.git("rev-parse fix-total")
    assert len(shop.pushes()) == before + 1
    assert "GIT_TOKEN=" in printed and "[redacted]" not in printed
    assert_nowhere(shop.gateway, *shop.secrets)

    shop.forge.git("config receive.advertisePushOptions true")
    run = start(shop.agent, "git push -o ci.skip origin :fix-total")
    push = held_by(shop.approver, run)
    assert push["args"]["push_options"] == ["ci.skip"]
    shop.approver.act("reject", push, comment="Keep it.").expect(200)
    result = shop.agent.wait(run)["result"]
    assert "403" in result["stderr"] and "Keep it." in result["notice"]
    assert len(shop.pushes()) == before + 1


@pytest.mark.slow
def test_a_large_push_is_one_question_and_its_approval_covers_a_retry(shop):
    before = len(shop.pushes())
    output(shop.agent.shell("head -c 6M /dev/urandom > large; git add large; git commit -qm large"))
    command = "git push -q origin HEAD:refs/heads/large"
    run = start(shop.agent, f"{command} & until [ -e leave ]; do sleep 0.02; done")
    push = held_by(shop.approver, run)
    assert [ref["name"] for ref in push["args"]["refs"]] == ["refs/heads/large"]
    body = shop.approver.get(f"/v1/actions/{push['id']}/body").body
    assert len(body) > 6 << 20 and hashlib.sha256(body).hexdigest() in json.dumps(push["args"])

    (shop.workspace / "leave").touch()
    shop.agent.wait(run)
    shop.approver.approve(push).expect(200)
    assert len(shop.pushes()) == before
    output(shop.agent.shell(command))
    assert [each.body for each in shop.pushes()[before:]] == [body]
    assert shop.forge.git("cat-file -s large:large") == str(6 << 20)


@ONE_HOST
@pytest.mark.slow
def test_a_draft_pushes_too_and_goes_on_meanwhile(shop, request):
    agent, policy = shop.agent, (shop.gateway.folder / "policy.yaml").read_text()
    request.addfinalizer(lambda: shop.gateway.reload(policy))
    shop.gateway.reload(policy.replace("file_write: true", "file_write: draft"))
    run = start(agent, "git commit -q --allow-empty -m drafted; git push -q origin HEAD:drafted",
                draft="task")
    push = held_by(shop.approver, run)
    output(agent.shell("git fetch origin", draft="task"))
    shop.approver.approve(push).expect(200)
    output(agent.wait(run))
    assert shop.forge.git("log -1 --format=%s drafted") == "drafted"


@pytest.fixture(scope="module")
def warehouse():
    password = secrets.token_urlsafe(24)
    with postgres.Server() as server:
        postgres.execute(server.url, "CREATE DATABASE shop")
        subprocess.run(
            ["psql", "-Xq", "-vON_ERROR_STOP=1", f"-vpassword={password}",
             f"{server.url.rpartition('/')[0]}/shop"], text=True, check=True,
            input="CREATE TABLE orders (region text, total int);"
                  "INSERT INTO orders VALUES ('north', 1), ('south', 5), ('north', 2);"
                  + Guide("postgresql-analyst.md").blocks("sql")[0])
        yield server, password


@pytest.mark.slow
def test_an_analyst_reads_a_database_and_nothing_else(host, internet, warehouse):  # noqa: F811
    guide, (server, password) = Guide("postgresql-analyst.md"), warehouse
    serve_database(internet, server, "warehouse.example.com", private=True)
    elsewhere = internet.site("elsewhere.example.com")
    folder = host.folder({"ca.pem": internet.authority.read_text()})
    gateway = guide.serve(internet, {"/srv/warehouse": folder}, {"WAREHOUSE_PASSWORD": password})
    agent, approver = gateway.agent("analyst"), gateway.user()

    report = agent.shell(guide.blocks("bash")[0])
    assert report["hosts"]["contacted"] == ["warehouse.example.com:5432"], report
    approver.approve(report).expect(200)
    assert agent.wait(report)["status"] == "succeeded"
    assert (gateway.workspace("analyst") / "totals.csv").read_text() == (
        "region,sum\nnorth,3\nsouth,5\n")
    assert output(agent.python("""
        import os, psycopg2
        cursor = psycopg2.connect("").cursor()
        cursor.execute("SELECT count(*) FROM orders")
        print(*cursor.fetchone(), os.environ["PGPASSWORD"])""")) == "3 [redacted]\n"

    result = agent.shell("psql -c 'DELETE FROM orders'; psql -h elsewhere.example.com -p 443")[
        "result"]
    assert "permission denied" in result["stderr"] and elsewhere.connections == 0
    assert "elsewhere.example.com:443" in result["notice"]
    leak = agent.shell('echo "$PGPASSWORD" > kept')
    assert leak["status"] in ("denied", "failed") and "secret" in json.dumps(leak), leak
    assert os.listdir(gateway.workspace("analyst")) == ["totals.csv"]

    policy = yaml.safe_load((gateway.folder / "policy.yaml").read_text())
    policy["profiles"]["analysis"]["rules"] = yaml.safe_load(guide.blocks("yaml")[2])
    assert "in force" in gateway.reload(policy)
    run = start(agent, "psql -Atc 'SELECT 1'; psql -Atc 'SELECT 2'")
    approver.approve(held_by(approver, run)).expect(200)
    assert output(agent.wait(run)) == "1\n2\n"
    assert_nowhere(gateway, password)
