"""Several nodes on PostgreSQL: one queue, one log, and what happens when parts go away."""

import concurrent.futures
import contextlib
import hashlib
import json
import os
import re
import signal
import threading
import time

import psycopg2
import pytest

import postgres
from cluster import Cluster, Line, at
from desk import Stream
from harness import PATIENCE, Gateway, eventually, one_profile
from identity import Authenticator, Browser, invited
from receivers import Webhook
from traffic import SCALE, Traffic

pytestmark = pytest.mark.postgresql

PROFILE = {"caller_tools": ["ping", "refund"], "approval_required": ["refund", "shell"],
           "file_write": True}
POLICY = one_profile(**PROFILE)
REVIEWED = one_profile(file_write="review", approval_required=False)
LARGE = """
    import os, random
    os.makedirs('/tmp/artifacts', exist_ok=True)
    data = random.Random(1).randbytes(2_500_000)
    for path in 'made.bin', '/tmp/artifacts/large.bin':
        open(path, 'wb').write(data)
    open('/tmp/artifacts/empty.txt', 'w')
"""
SLEEPER = "open('began', 'a').write('x'); import time; time.sleep(100)"


@pytest.fixture
def cluster(tmp_path):
    with contextlib.ExitStack() as stack:
        def start(policy=POLICY, url=None, **options):
            made = Cluster(tmp_path, url or postgres.fresh_database(), policy, **options)
            return stack.enter_context(made)
        start.stack = stack
        yield start


def send(agent, code, **args):
    return agent.post("/v1/actions?wait=0", {"tool": "execute_python",
                                             "args": {"code": code, **args}}).expect(200, 202)


def starts(gateway, action):
    return [record for record in gateway.records(action) if record["type"] == "action.started"]


def test_a_sign_in_challenge_is_good_once_on_any_node(cluster):
    nodes = cluster(config=json.dumps({"public_url": "https://assent.test"}))
    one, two = nodes.first, nodes.add()
    one.user("bo")
    key = Authenticator(one, counts=False).enrol(invited(one, "bo"))
    assertion = key.sign(Browser(one).post("/v1/session/challenge").expect(200))
    Browser(two).sign_in(passkey=assertion).expect(200)
    Browser(one).sign_in(passkey=assertion).expect(401)


@pytest.mark.parametrize("shares_folder", [True, False])
def test_any_node_takes_any_request(cluster, shares_folder):
    nodes = cluster()
    one, two, three = nodes.first, nodes.add(shares_folder), nodes.add(shares_folder)
    bot, bo = one.agent(), one.user()
    stream = Stream(at(three, bo))
    held = bot.shell("echo once >> made")
    assert stream.news()["data"]["action"]["id"] == held["id"]
    with concurrent.futures.ThreadPoolExecutor() as pool:
        waited = pool.submit(at(three, bot).wait, held)
        at(two, bo).approve(held).expect(200)
        assert waited.result()["status"] == "succeeded"
    stream.close()
    assert at(three, bot).submit("read_file", {"path": "made"})["result"]["content"] == "once\n"
    assert len({at(node, bot).get("/v1/audit/checkpoint").body for node in nodes.nodes}) == 1

    two.command("agent", "disable", "bot")
    assert [at(node, bot).get("/v1/me").status for node in nodes.nodes] == [401] * 3


def test_limits_keys_and_claims_hold_across_nodes(cluster):
    budget = {"id": "few", "effect": "allow", "tool": "refund",
              "budget": {"sum": "amount", "max": 10, "per": "1h"}}
    nodes = cluster(one_profile(**PROFILE, rules=[budget]))
    bot = nodes.first.agent()
    bots = [bot, at(nodes.add(), bot), at(nodes.add(), bot)] * 8
    with concurrent.futures.ThreadPoolExecutor(len(bots)) as pool:
        refunds = list(pool.map(lambda each: each.submit("refund", {"amount": 1}), bots))
        assert [action["status"] for action in refunds].count("authorized") == 10
        [action] = {reply.json["id"] for reply in pool.map(lambda each: each.post(
            "/v1/actions", {"tool": "ping", "args": {}}, {"Idempotency-Key": "k"}), bots)}
        claims = [reply.status for reply in pool.map(
            lambda each: each.act("claim", {"id": action}), bots)]
        assert sorted(claims) == [200] + [409] * (len(bots) - 1)


def test_staged_changes_and_artifacts_outlive_their_node(cluster, tmp_path):
    nodes = cluster(REVIEWED)
    one, two = nodes.first, nodes.add()
    bot, bo = one.agent(), one.user()
    run = at(two, bot).python(LARGE)
    failed = at(two, bot).shell("printf kept > partial; false")
    written = at(two, bot).submit("write_file", {"path": "note", "content": "by two"})
    two.kill()
    for action in run, written:
        bo.approve(action).expect(200)
        assert bot.wait(action)["status"] == "succeeded"
    assert (one.workspace() / "note").read_text() == "by two"
    bo.approve(failed).expect(200)
    assert bot.wait(failed)["status"] == "failed"
    assert (one.workspace() / "partial").read_text() == "kept"
    for artifact in bot.fetch(run)["result"]["artifacts"]:
        served = bot.get(f"/v1/actions/{run['id']}/artifacts/{artifact['name']}").body
        assert artifact["sha256"].endswith(hashlib.sha256(served).hexdigest())
        assert served in (b"", (one.workspace() / "made.bin").read_bytes())
    assert one.sql("SELECT DISTINCT is_artifact FROM files") == [(1,)]

    one.command("backup", tmp_path / "backup")
    assert (tmp_path / f"backup/artifacts/{run['id']}/large.bin").stat().st_size == 2_500_000
    one.command("audit", "erase", "--action", run["id"])
    assert sorted(one.sql("SELECT action, name FROM files")) == sorted(
        (action["id"], "+review") for action in (failed, written))
    assert not list(two.folder.glob("*/act_*"))


def test_a_call_runs_on_the_node_that_holds_its_interpreter(cluster):
    nodes = cluster()
    one, two = nodes.first, nodes.add()
    bot = one.agent()

    def call(node, code):
        return at(node, bot).submit("execute_python", {"code": code, "interpreter": "main"})

    first = call(two, "kept = 41")
    upload = bot.request("PUT", "/v1/interpreters/main/variables/text", b"sent to one")
    assert bot.wait(upload.expect(200, 202))["status"] == "succeeded"
    second = call(one, "kept + 1, text")
    assert second["result"]["stdout"] == "(42, 'sent to one')\n"
    assert starts(one, first)[0]["node"] == starts(one, second)[0]["node"]
    two.kill()
    assert "is gone" in call(one, "kept")["error"]
    eventually(lambda: call(one, "'kept' in globals()")["status"] == "succeeded")


def test_a_run_is_stopped_from_another_node_and_is_unknown_if_its_own_dies(cluster):
    nodes = cluster()
    one, two = nodes.first, nodes.add()
    bot = one.agent()
    began = one.workspace() / "began"
    running = send(at(two, bot), SLEEPER)
    eventually(began.exists)
    bot.act("cancel", running).expect(200, 202)
    assert bot.wait(running)["status"] == "cancelled"

    running = send(at(two, bot), SLEEPER)
    eventually(lambda: began.read_text() == "xx")
    behind = send(bot, "print('my turn')")
    nodes.add(shares_folder=True)
    assert [bot.fetch(action)["status"] for action in (running, behind)] == ["running", "approved"]
    two.kill()
    assert [bot.wait(action)["status"] for action in (running, behind)] == ["unknown", "succeeded"]
    assert began.read_text() == "xx"


def test_deadlines_plans_and_deliveries_pass_to_the_node_that_is_left(cluster):
    hook = Webhook()
    cluster.stack.callback(hook.close)
    hook.fault = lambda call: (503, {}, {})
    hook.config.update(retries=["300ms"] * 30, timeout="1s")
    nodes = cluster(one_profile(**PROFILE, rules=[{
        "id": "brief", "effect": "ask", "tool": "refund", "approval": {"expires": "2s"}}]),
        config=f"notify: [{hook.config}]", env=hook.env)
    one, two = nodes.first, nodes.add()
    bot, bo = one.agent(), one.user()
    plan = at(two, bot).post("/v1/plans", {"steps": [
        {"id": "a", "tool": "shell", "args": {"command": "echo a"}}]}).expect(202)
    expiring = at(two, bot).submit("refund", {})
    two.kill()
    hook.fault = lambda call: None
    bo.approve(plan).expect(200)
    assert [bot.wait(action)["status"] for action in (plan, expiring)] == ["succeeded", "expired"]
    assert [event["type"] for event in hook.await_events(expiring, 2)] == [
        "action.pending", "action.expired"]


def test_a_delivery_that_arrives_while_the_database_is_away_is_not_repeated(cluster):
    hook, may_answer = Webhook(), threading.Event()
    cluster.stack.callback(hook.close)
    hook.fault = lambda call: may_answer.wait(PATIENCE) and None
    line = cluster.stack.enter_context(contextlib.closing(Line(postgres.fresh_database())))
    node = cluster(url=line.url, config=f"notify: [{hook.config}]", env=hook.env).first
    bot, admin = node.agent(), node.user("ada", ["admin"])
    bot.submit("refund", {})
    eventually(lambda: hook.calls)
    line.is_cut = True
    eventually(lambda: bot.get("/v1/me").status == 503)
    may_answer.set()
    assert bot.post("/v1/actions", {"tool": "refund", "args": {}}).status == 503
    time.sleep(0.5)
    line.is_cut = False
    eventually(lambda: admin.get("/v1/deliveries").json.get("deliveries") == [])
    assert len(hook.calls) == 1


def test_while_the_database_is_away_the_answer_is_503(cluster):
    server = cluster.stack.enter_context(postgres.Server())
    nodes = cluster(url=postgres.fresh_database(server.url))
    one, two = nodes.first, nodes.add()
    bot, bo = one.agent(), one.user()
    held = bot.shell("echo 1")
    with concurrent.futures.ThreadPoolExecutor() as pool:
        server.stop(signal.SIGQUIT)
        for node in one, two:
            refusal = at(node, bot).post("/v1/actions", {"tool": "ping", "args": {}})
            assert refusal.status == 503 and server.password not in refusal.body.decode() + node.log
            assert at(node, bot).get("/readyz").status == 503
        server.start()
        for node in one, two:
            eventually(lambda: at(node, bot).get("/readyz").status == 200)
        waited = pool.submit(bot.wait, held)
        at(two, bo).approve(held).expect(200)
        assert waited.result()["status"] == "succeeded"


@pytest.mark.endurance
def test_three_nodes_under_load_lose_nothing_to_a_kill_and_a_restart_of_the_database(cluster):
    server = cluster.stack.enter_context(postgres.Server(durable=True))
    nodes = cluster(Traffic.policy(), url=postgres.fresh_database(server.url))
    nodes.add(shares_folder=True)
    nodes.add()
    traffic = Traffic(nodes.nodes)
    with traffic:
        for turn in range(SCALE(1, 12)):
            victim = nodes.nodes[(turn + 1) % 3]
            traffic.await_more(100)
            victim.kill()
            traffic.await_more(50)
            server.stop(signal.SIGINT if turn % 2 else signal.SIGQUIT)
            server.start()
            traffic.await_more(50)
            victim.start()
        traffic.await_more(50)
    assert len({record["node"] for record in traffic.check() if "node" in record}) >= 3


@pytest.fixture
def far(cluster):
    """A cluster, its second node, and the line by which that reaches the database."""
    nodes = cluster()
    line = Line(nodes.first.database_url)
    cluster.stack.callback(line.close)
    node = nodes.add(url=line.url, lease="3s")
    yield nodes.first, node, line
    line.is_cut = line.is_silent = False
    node.stop()


@pytest.mark.parametrize("lost, status, count", [("answer", 202, 1), ("commit", 503, 0)])
def test_a_commit_in_doubt_is_looked_up(far, lost, status, count):
    one, two, line = far
    bot = at(two, one.agent())
    line.marker, line.lose = b"IN-DOUBT", lost
    reply = bot.post("/v1/actions", {"tool": "shell", "args": {"command": "echo IN-DOUBT"}})
    assert (reply.status, line.lose) == (status, None)
    assert len(at(one, bot).get("/v1/actions").json["actions"]) == count
    assert bot.submit("ping", {})["status"] == "authorized"


def test_a_step_that_stays_in_doubt_is_not_recorded_twice(cluster):
    line = Line(postgres.fresh_database())
    cluster.stack.callback(line.close)
    one = cluster(one_profile(file_write="review", rules=[{"effect": "allow", "tool": "*"}]),
                  url=line.url).first
    line.marker, line.lose, line.stays_lost = b"action.staged", "answer", True
    bot = one.agent()
    run = send(bot, "open('made', 'a').write('x')")
    eventually(lambda: "not known whether" in one.log)
    line.is_cut = False
    eventually(lambda: bot.get("/readyz").status == 200)
    assert bot.wait(run)["status"] == "succeeded" and (one.workspace() / "made").read_text() == "x"


def test_a_node_that_vanishes_with_the_logs_lock_costs_the_others_no_run(far):
    one, two, line = far
    bot = one.agent()
    running = send(bot, "import os, time\nwhile not os.path.exists('go'): time.sleep(0.05)")
    eventually(lambda: starts(one, running))
    time.sleep(1.2)  # until just before its lease is renewed
    line.silence_at = b"LAST-WORDS"
    with concurrent.futures.ThreadPoolExecutor() as pool:
        pool.submit(at(two, bot).post, "/v1/actions", {"tool": "ping", "args": {"a": "LAST-WORDS"}})
        eventually(lambda: line.is_silent)
        assert bot.submit("ping", {})["status"] == "authorized"
        (one.workspace() / "go").touch()
        assert bot.wait(running)["status"] == "succeeded"
        line.is_silent = False


def test_interpreters_outlast_an_outage_longer_than_their_leases(cluster):
    server = cluster.stack.enter_context(postgres.Server())
    nodes = cluster(url=postgres.fresh_database(server.url))
    bot = nodes.first.agent()
    bots = {"one": bot, "two": at(nodes.add(), bot)}
    for name, each in bots.items():
        each.submit("execute_python", {"code": "kept = 1", "interpreter": name})
    server.stop()
    time.sleep(8.5)
    server.start()
    for name, each in bots.items():
        eventually(lambda: each.get("/readyz").status == 200)
    for name, each in bots.items():
        call = each.submit("execute_python", {"code": "kept", "interpreter": name})
        assert call["status"] == "succeeded", call


def test_a_log_that_was_rolled_back_and_has_grown_again_is_not_extended(cluster, tmp_path):
    server = cluster.stack.enter_context(postgres.Server())
    url = postgres.fresh_database(server.url)
    name, gateway = url.rpartition("/")[2], Gateway(tmp_path / "state", POLICY, database=url)
    bot = gateway.agent()
    gateway.start().stop()
    postgres.execute(server.url, f"CREATE DATABASE standby TEMPLATE {name}")
    cluster.stack.callback(gateway.start().stop)
    bot.submit("ping", {})
    postgres.execute(server.url, f"DROP DATABASE {name} WITH (FORCE)")
    postgres.execute(server.url, f"ALTER DATABASE standby RENAME TO {name}")
    gateway.user()
    eventually(lambda: "not those signed" in bot.post(
        "/v1/actions", {"tool": "ping", "args": {}}).expect(503)["detail"])
    assert gateway.verify()["agreed"] == 0


@pytest.mark.parametrize("how", ["is_cut", "is_silent"])
def test_a_node_that_is_cut_off_stops_writing_before_another_begins(far, how):
    one, two, line = far
    bot = one.agent()
    running = send(at(two, bot), "import time\nwhile True: open('beats', 'a').write('a'); "
                                 "time.sleep(0.01)")
    beats = one.workspace() / "beats"
    eventually(beats.exists)
    setattr(line, how, True)
    two.process.send_signal(signal.SIGHUP)
    follower = bot.python("import time; open('beats', 'a').write('b'); time.sleep(0.2)")
    assert (follower["status"], bot.fetch(running)["status"]) == ("succeeded", "unknown")
    assert beats.read_text().endswith("ab")


def test_a_row_that_somebody_has_locked_does_not_hold_up_the_log(cluster):
    one = cluster(one_profile(**PROFILE, approval={"expires": "1s"})).first
    bot = one.agent()

    def lock_one_in_time():
        action, cursor = bot.submit("refund", {}), session.cursor()
        cursor.execute("SELECT status FROM actions WHERE id = %s FOR UPDATE", [action["id"]])
        return cursor.fetchone() == ("pending",) and action

    with contextlib.closing(psycopg2.connect(one.database_url)) as session:
        locked, free = eventually(lock_one_in_time), bot.submit("refund", {})
        assert bot.wait(free)["status"] == "expired" and bot.fetch(locked)["status"] == "pending"
    assert bot.wait(locked)["status"] == "expired"


@pytest.mark.slow
def test_a_restart_loads_an_edited_policy_although_a_wrong_clock_dated_the_last(cluster):
    def denying(tool):
        return one_profile(**PROFILE, rules=[{"id": "no", "effect": "deny", "tool": tool}])

    def set_database_clock(ahead):
        one.sql("CREATE OR REPLACE FUNCTION public.clock_timestamp() RETURNS timestamptz"
                f" RETURN pg_catalog.clock_timestamp() + interval '{ahead}'")

    url = postgres.fresh_database()
    name = postgres.execute(url, "SELECT current_database()")[0][0]
    postgres.execute(url, f"ALTER DATABASE {name} SET search_path = public, pg_catalog")
    one = cluster(url=url).first
    bot = one.agent()
    one.stop()
    set_database_clock("1 day")
    one.start().reload(denying("refund"))
    one.stop()
    set_database_clock("0")
    one.write_policy(POLICY)
    assert "older than the policy in force" in one.start().log
    assert bot.submit("refund", {})["status"] == "denied"
    one.stop()
    one.write_policy(denying("ping"))
    one.start()
    assert bot.submit("ping", {})["status"] == "denied"


def test_every_node_hears_that_a_broken_policy_was_put_back(cluster):
    nodes = cluster()
    one, two = nodes.first, nodes.add()
    bo = at(two, one.user())
    with contextlib.closing(Stream(bo)) as stream:
        for policy, event, failed in ("version: [", "refused", 1), (POLICY, "recovered", 0):
            one.reload(policy)
            assert stream.news()["event"] == f"policy.{event}"
            assert bool(bo.get("/v1/policy").json["reload_error"]) == failed
            assert f"\nassent_policy_reload_failed {failed}\n" in bo.get("/metrics").body.decode()


def test_a_node_with_an_old_policy_or_key_undoes_nothing(cluster):
    nodes = cluster()
    one, two = nodes.first, nodes.add()
    bot = at(two, one.agent())
    one.reload(one_profile(**PROFILE, rules=[{"id": "no", "effect": "deny", "tool": "ping"}]))
    assert bot.submit("ping", {})["status"] == "denied"
    two.stop()
    assert "older than the policy in force" in two.start().log
    assert bot.submit("ping", {})["status"] == "denied"

    one.command("audit", "rotate")
    assert "copy the new key" in bot.post("/v1/actions", {"tool": "ping", "args": {}}).expect(
        503)["detail"]
    (two.folder / "signing.key").write_bytes((one.folder / "signing.key").read_bytes())
    assert bot.submit("ping", {})["status"] == "denied"


def test_an_mcp_server_cannot_read_the_databases_credentials(cluster, tmp_path):
    home = tmp_path / "home"
    (home / ".postgresql").mkdir(parents=True)
    files = [home / name for name in (".pgpass", ".postgresql/postgresql.key", "named", "other")]
    for path in files:
        path.write_text(f"# inside {path.name}\n")
        path.chmod(0o600)
    command = ["/bin/sh", "-c", 'cat "$@" >&2', "sh", *map(str, files)]
    one = cluster(url=f"{postgres.fresh_database()}?passfile={home}/named", env={"HOME": str(home)},
                  config=json.dumps({"mcp_servers": {"up": {"command": command}}})).first
    eventually(lambda: "inside other" in one.log)
    assert set(re.findall(r"inside (\S+)", one.log)) == {"other"}


def test_an_install_moves_across_with_the_same_checkpoint(tmp_path):
    gateway = Gateway(tmp_path / "state", REVIEWED, database="sqlite")
    url = postgres.fresh_database()
    with contextlib.ExitStack() as stack:
        stack.callback(gateway.stop)
        bot, bo = gateway.start().agent(), gateway.user()
        run = bot.python(LARGE)
        assert "stop the gateway" in gateway.command("migrate", "--to", url, expect=1).stderr
        gateway.stop()
        assert "postgresql://" in gateway.command("migrate", "--to", "x.db", expect=2).stderr
        before = gateway.command("audit", "checkpoint").stdout
        assert before in gateway.command("migrate", "--to", url).stdout
        for command in ["agent", "add", "late"], ["serve"], ["migrate", "--to", url]:
            assert "has moved" in gateway.command(*command, expect=1).stderr
        assert "never replaces" in Gateway(tmp_path / "other", database="sqlite").command(
            "migrate", "--to", url, expect=1).stderr

        gateway.database_url = url
        assert gateway.command("audit", "checkpoint").stdout == before
        for name in "staged", "artifacts":
            os.rename(gateway.folder / name, tmp_path / name)
        gateway.start()
        bo.approve(run).expect(200)
        assert bot.wait(run)["status"] == "succeeded"
        assert bot.get(f"/v1/actions/{run['id']}/artifacts/large.bin").body == (
            gateway.workspace() / "made.bin").read_bytes()
        assert gateway.verify()["agreed"] == 1


def test_a_database_that_is_slow_to_accept_a_connection_is_waited_for(tmp_path):
    gateway = Gateway(tmp_path / "state", database=postgres.fresh_database())
    assert gateway.command("audit", "checkpoint", env={"PGOPTIONS": "-c post_auth_delay=3"}).stdout


def test_a_database_from_a_newer_version_is_refused_untouched(cluster):
    one = cluster().first
    bot = one.agent()
    one.sql("UPDATE assent_schema SET version = version + 1")
    before = one.tables()
    assert "upgrade this node" in bot.get("/v1/me").expect(503)["detail"]
    assert "newer Assent" in one.command("agent", "add", "late", expect=1).stderr
    assert one.tables() == before
    one.sql("UPDATE assent_schema SET version = version - 1")
