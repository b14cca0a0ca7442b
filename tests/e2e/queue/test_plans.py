"""Plans: placeholders, inspection, what one vote covers, untrusted data, and restarts."""

import json

import pytest

from harness import assent, eventually, one_profile
from plans import actions, finish, plan, send, shell, statuses, step
from proxied import bench  # noqa: F401
from web import site  # noqa: F401
from workbench import Workbench, assert_ends


def ref(path, form=None):
    return {"$ref": path, **({"as": form} if form else {})}


def concat(*parts):
    return {"$concat": list(parts)}


def approve(bench, planned):
    bench.approver.post(f"/v1/plans/{planned['id']}/approve",
                        {"digest": planned["digest"]}).expect(200)


def held_step(agent, planned, name):
    eventually(lambda: statuses(agent.fetch(planned))[name] is not None)
    held = actions(agent.fetch(planned))[name]
    assert held["status"] == "pending", held
    return held


def test_results_flow_whole_in_part_and_by_field(serve):
    bench = Workbench(serve, file_write=True)
    data = {"items": [{"name": "it's $HOME"}], "count": 2}
    done = plan(
        bench.agent,
        step("save", "write_file", path=concat("out/", ref("word.stdout", "trim")),
             content=ref("data.stdout")),
        shell("word", "echo ' a.json '"),
        step("data", "execute_python", code=f"print({json.dumps(data)!r})"),
        shell("say", concat("echo ", ref("data.stdout.items.0.name", "shell"), " ",
                            ref("data.stdout.count"), " ", ref("word.stdout", ["trim", "url"]))),
        step("list", "list_files", ["save"], path="out"),
        step("dump", "write_file", path="b", content=ref("list.entries.0.name", "json")))
    assert done["status"] == "succeeded", statuses(done)
    assert json.loads(bench.tree()["out/a.json"]) == data and bench.tree()["b"] == '"a.json"'
    said = actions(done)["say"]
    assert said["result"]["stdout"] == "it's $HOME 2 a.json\n"
    assert (said["plan"], said["step"]) == (done["id"], "say")
    assert bench.agent.fetch(said) == said


def test_what_is_put_in_is_not_read_for_placeholders(serve):
    bench = Workbench(serve, caller_tools=["note"])
    done = plan(bench.agent, shell("a", """echo '{"x": {"$ref": "a.stderr"}}'"""),
                step("b", "note", deep=[{"got": ref("a.stdout.x")}], own={"$literal": ref("z")}))
    assert actions(done)["b"]["args"] == {"deep": [{"got": ref("a.stderr")}], "own": ref("z")}
    assert (done["status"], statuses(done)["b"]) == ("succeeded", "authorized")


def test_independent_steps_run_side_by_side(serve, site):
    def meet(handler):
        eventually(lambda: len(server.requests) == 3)
        handler.reply("met")
    server = site({"/": meet})
    bench = Workbench(serve, config="concurrent_runs: 3", network=[server.host])
    done = plan(bench.agent, *(step(name, "http_request", url=server.url) for name in "abc"))
    assert done["status"] == "succeeded"


def test_a_hundred_steps_run_in_order_within_the_agents_limits(serve):
    bench = Workbench(serve, {"n": "0"}, file_write=True, limits={"rate": "60/s", "pending": 2})
    steps = [step("s0", "read_file", path="n")] + [
        step(f"s{at}", "write_file", [f"s{at - 1}"], path="n", content=str(at))
        for at in range(1, 100)]
    assert plan(bench.agent, *steps)["status"] == "succeeded" and bench.tree() == {"n": "99"}
    send(bench.agent, *steps, shell("more", "true")).expect(422)


@pytest.fixture(scope="module")
def refused_bot(serve_shared):
    """Only for requests that make no action."""
    return Workbench(serve_shared, caller_tools=["pay"]).agent


@pytest.mark.parametrize("steps, words", [
    ([shell("a", ref("b.stdout")), shell("b", ref("a.stdout"))], '"a" is in a cycle'),
    ([shell("ok", "true"), shell("a", "true", ["a"])], '"a" is in a cycle'),
    ([shell("a", ref("nope.stdout"))], 'step "a": there is no step "nope"'),
    ([shell("a", "true", ["nope"])], 'step "a": there is no step "nope"'),
    ([shell("a", "true"), shell("a", "true")], 'step "a": an earlier step'),
    ([shell("a.b", "true")], "a step's id"),
    ([shell("a", "true"), shell("b", ref("a.stdout", "yaml"))], 'step "b": "as"'),
    ([shell("a", "true"), step("b", "shell", comand=ref("a.stdout"))], 'step "b"'),
    ([shell("a", "true"), {"id": "b", "tool": "shell", "args": ref("a")}], 'step "b": "args"'),
    ([step("a", "assent:plan", steps=[])], "cannot be a plan"),
    ([step("a", "pay"), shell("b", "true", "a")], 'step "b" cannot depend on step "a"'),
    ([], "1 to 100 steps")])
def test_a_malformed_plan_is_refused_naming_the_step(refused_bot, steps, words):
    bot = refused_bot
    assert words in send(bot, *steps).expect(422)["detail"]
    assert bot.get("/v1/actions").json["actions"] == []


RULES = [{"effect": "deny", "command": "git push"},
         {"effect": "deny", "tool": "write_file", "path": "ci/**"},
         {"effect": "deny", "host": "bad.example.org"},
         {"effect": "deny", "host": "api.example.org", "method": "DELETE"},
         {"effect": "deny", "tool": "pay", "args": {"order.amount": {"above": 100}}}]
UNKNOWN = ref("first.stdout")


@pytest.fixture(scope="module")
def ruled_bot(serve_shared):
    return Workbench(serve_shared, file_write=True, network=["*.example.org"],
                     caller_tools=["pay"], rules=RULES).agent


@pytest.mark.parametrize("last, is_sure", [
    (shell("last", "git push"), True),
    (shell("last", concat("git push ", UNKNOWN)), True),
    (shell("last", concat("git ", UNKNOWN)), False),
    (shell("last", UNKNOWN), False),
    (step("last", "write_file", path="ci/a", content=UNKNOWN), True),
    (step("last", "write_file", path=UNKNOWN, content_base64=UNKNOWN), False),
    (step("last", "http_request", url=concat("https://other.net/?q=", UNKNOWN)), True),
    (step("last", "http_request", url="https://bad.example.org/", body=UNKNOWN), True),
    (step("last", "http_request", url="https://api.example.org/", method=UNKNOWN), False),
    (step("last", "http_request", url=concat("https://", UNKNOWN, "/a"), headers=UNKNOWN), False),
    (step("last", "pay", order={"amount": 500, "note": UNKNOWN}), True),
    (step("last", "pay", order={"amount": UNKNOWN}), False),
    (step("last", "pay", order=UNKNOWN), False),
    (step("last", "other__tool", text=UNKNOWN), True)])
def test_if_one_step_is_sure_to_be_denied_nothing_runs(ruled_bot, last, is_sure):
    done = plan(ruled_bot, shell("first", "exit 1"), last)
    if is_sure:
        assert_ends(done, "denied", 'Step \\"last\\" is denied')
        assert statuses(done) == {"first": None, "last": None}
    else:
        assert statuses(done) == {"first": "failed", "last": "cancelled"}


def test_one_vote_covers_the_known_steps_and_the_others_are_asked_with_real_values(serve):
    bench = Workbench(serve, file_write="review", approval_required=True)
    held = plan(bench.agent, step("save", "write_file", path="job.sh", content="echo 42"),
                shell("run", "sh job.sh", "save"),
                shell("use", concat("echo got ", ref("run.stdout", "trim"))), reason="Sums")
    assert held["status"] == "pending" and set(statuses(held).values()) == {None}
    assert [each["effect"] for each in held["decision"]["steps"]] == ["ask", "ask", None]
    bench.agent.post(f"/v1/plans/{held['id']}/approve", {"digest": held["digest"]}).expect(403)
    bench.approver.approve(held, grant={"for": "1h"}).expect(422)
    bench.approver.act("edit", held, digest=held["digest"], args=held["args"]).expect(422)
    shown = assent("show", held["id"], env={"ASSENT_URL": bench.gateway.url,
                                            "ASSENT_USER_TOKEN": bench.approver.token}).stdout
    assert "Step run: shell" in shown and "sh job.sh" in shown
    approve(bench, held)

    asked = held_step(bench.agent, held, "use")
    assert (asked["args"], asked["reason"]) == ({"command": "echo got 42"}, "Sums")
    assert actions(bench.agent.fetch(held))["save"]["covered"]
    edited = bench.approver.act("edit", asked, digest=asked["digest"],
                                args={"command": "echo mended"}).expect(200)
    bench.gateway.user("cy").approve(edited).expect(403)
    bench.agent.act("cancel", edited).expect(200)
    assert actions(finish(bench.agent, held))["use"]["id"] == edited["id"]
    assert bench.tree() == {"job.sh": "echo 42"}


def test_a_covered_command_still_has_its_diff_reviewed(serve):
    bench = Workbench(serve, file_write="review", approval_required=True)
    held = plan(bench.agent, shell("a", "date > stamp"))
    approve(bench, held)
    staged = eventually(lambda: [action for action in actions(bench.agent.fetch(held)).values()
                                 if action and action["status"] == "pending"])[0]
    assert staged["gate"] == "changes" and bench.tree() == {}
    bench.accept(staged)
    assert finish(bench.agent, held)["status"] == "succeeded"


def test_a_plan_needs_whom_each_of_its_steps_needs(serve):
    rule = {"effect": "ask", "command": "id", "approval": {"groups": ["ops"]}}
    bench = Workbench(serve, approval_required=True, rules=[rule], approval={"groups": ["web"]})
    web, ops = (bench.gateway.user(name, groups=[name]) for name in ("web", "ops"))
    held = plan(bench.agent, shell("a", "id"), shell("b", "true"))
    assert web.approve(held).expect(200)["status"] == "pending"
    ops.approve(held).expect(200)
    assert finish(bench.agent, held)["status"] == "succeeded"


def test_a_rejected_plan_or_one_whose_files_changed_runs_nothing(serve):
    bench = Workbench(serve, {"job.sh": "echo safe"}, approval_required=True)
    rejected, stale = (plan(bench.agent, shell("a", "sh job.sh")) for _ in range(2))
    bench.approver.post(f"/v1/plans/{rejected['id']}/reject").expect(200)
    bench.put({"job.sh": "echo swapped"})
    approve(bench, stale)
    assert_ends(finish(bench.agent, stale), "stale", "job.sh has changed")
    assert [statuses(bench.agent.fetch(each)) for each in (rejected, stale)] == [{"a": None}] * 2


def gated(bench):
    """An approved plan whose covered step `last` waits behind a step that is held."""
    held = plan(bench.agent, shell("a", "echo true"), shell("gate", ref("a.stdout")),
                shell("last", "sh job.sh", "gate"))
    approve(bench, held)
    return held, held_step(bench.agent, held, "gate")


def test_a_vote_does_not_cover_a_file_that_changed_on_the_way(serve):
    bench = Workbench(serve, {"job.sh": "echo safe"}, approval_required=True)
    held, gate = gated(bench)
    bench.put({"job.sh": "echo swapped"})
    bench.accept(gate)
    held_step(bench.agent, held, "last")


def test_a_vote_stops_covering_when_its_voter_is_disabled(serve):
    bench = Workbench(serve, {"job.sh": "true"}, approval_required=True)
    other = bench.gateway.user("cy")
    held, gate = gated(bench)
    bench.gateway.command("user", "disable", "bo")
    other.approve(gate).expect(200)
    held_step(bench.agent, held, "last")


def test_a_step_that_does_not_succeed_cancels_only_those_that_depend_on_it(serve):
    bench = Workbench(serve, limits={"output": "1KB"}, rules=[{"effect": "deny", "command": "id"}])
    done = plan(bench.agent, shell("grandchild", "true", "child"),
                shell("child", ref("bad.stdout")),
                shell("bad", "exit 3"), shell("good", "echo id"), shell("long", "seq 9999"),
                shell("nul", "printf 'a\\0b'"), shell("denied", ref("good.stdout")),
                shell("no-field", ref("good.stdout.x")), shell("cut", ref("long.stdout")),
                shell("number", ref("good.exit_code")), shell("odd", ref("nul.stdout")))
    assert_ends(done, "failed", 'Step \\"bad\\" ended as failed')
    assert statuses(done) == {
        "bad": "failed", "child": "cancelled", "grandchild": "cancelled", "good": "succeeded",
        "long": "succeeded", "nul": "succeeded", "denied": "denied", "no-field": "failed",
        "cut": "failed", "number": "failed", "odd": "failed"}
    for name, words in ("no-field", "not strict JSON"), ("cut", "cut short"), ("number", "string"):
        assert words in actions(done)[name]["error"]


def test_cancelling_a_plan_cancels_its_steps(serve):
    bench = Workbench(serve, limits={"timeout": "100s"})
    running = plan(bench.agent, shell("a", "sleep 90"), shell("b", "true", "a"), query="?wait=0")
    eventually(lambda: statuses(bench.agent.fetch(running))["a"] == "running")
    bench.agent.post(f"/v1/plans/{running['id']}/cancel").expect(200)
    done = finish(bench.agent, running)
    assert {done["status"], *statuses(done).values()} == {"cancelled"}


def test_untrusted_data_is_marked_all_the_way_and_asks_before_it_changes_anything(serve, site):
    server = site({"/": "note", "/note": "seen"})
    opted_in = {"effect": "allow", "tool": "write_file", "path": "inbox/*", "untrusted": "allow"}
    bench = Workbench(serve, file_write=True, network=[server.host], caller_tools=["pay"],
                      rules=[{"effect": "allow", "tool": "*"}, opted_in])
    held = plan(
        bench.agent, step("fetch", "http_request", url=server.url),
        step("follow", "http_request", url=concat(server.url, "/", ref("fetch.body"))),
        step("keep", "write_file", path="inbox/a", content=ref("follow.body")),
        step("size", "write_file", path="size", content=ref("keep.bytes", "text")),
        step("post", "http_request", url=server.url, method="POST", body=ref("fetch.body")),
        step("pay", "pay", to=ref("fetch.body")),
        shell("curl", f"curl -s {server.url}"), shell("echo", concat("echo ", ref("curl.stdout"))),
        shell("local", "echo own"),
        step("own", "write_file", path="own", content=ref("local.stdout")))
    for name in "size", "post", "pay", "echo":
        asked = held_step(bench.agent, held, name)
        assert asked["untrusted"] and "untrusted data" in asked["decision"]["reason"]
    eventually(lambda: statuses(bench.agent.fetch(held))["own"] == "succeeded")
    assert bench.tree() == {"inbox": None, "inbox/a": "seen", "own": "own\n"}
    assert "POST" not in [request.method for request in server.requests]
    bench.approver.approve(asked, grant={"for": "1h"}).expect(422)
    assert bench.accept(asked)["result"]["stdout"] == "note\n"


def test_untrusted_data_is_marked_through_an_interpreter(serve, site):
    server = site({"/": "note"})
    bench = Workbench(serve, file_write=True, network=[server.host],
                      rules=[{"effect": "allow", "tool": "*"}])
    held = plan(
        bench.agent, step("fetch", "http_request", url=server.url),
        step("keep", "execute_python", interpreter="m",
             code=concat("x=", ref("fetch.body", "json"))),
        step("use", "execute_python", ["keep"], interpreter="m", code="open(x, 'w')"),
        step("apart", "execute_python", ["keep"], interpreter="n", code="1"))
    bench.accept(held_step(bench.agent, held, "keep"))
    assert held_step(bench.agent, held, "use")["untrusted"] and bench.tree() == {}
    eventually(lambda: statuses(bench.agent.fetch(held))["apart"] == "succeeded")
    assert bench.gateway.verify()["agreed"] == 5


def test_steps_in_one_interpreter_must_be_ordered(serve):
    bot = Workbench(serve).agent
    first = step("a", "execute_python", interpreter="m", code="x = 1")
    refused = send(bot, first, step("b", "execute_python", interpreter="m", code="x"))
    assert 'steps "a" and "b" may share an interpreter' in refused.expect(422)["detail"]
    apart = plan(bot, first, step("b", "execute_python", interpreter="n", code="1"))
    assert apart["status"] == "succeeded"


@pytest.mark.parametrize("item", ["[{}] * 60_000", "'x' * 500_000"])
def test_references_name_only_so_much(serve, item):
    done = plan(Workbench(serve).agent,
                step("a", "execute_python", code=f"import json; print(json.dumps([{item}]))"),
                shell("b", concat(*[ref("a.stdout.0")] * 1000)))
    assert "references name more than 8 MB or 100000 values" in actions(done)["b"]["error"]


def test_an_upstream_servers_result_is_untrusted_through_a_harmless_step(bench):
    bench.proxy(up=bench.official("modern", "stdio"))
    held = plan(bench.bot, step("a", "up__echo", word="hi"),
                shell("b", concat("echo ", ref("a.content.0.text", "shell"))),
                step("c", "up__echo", word=ref("b.stdout")))
    assert held_step(bench.bot, held, "c")["untrusted"]


def test_a_plan_survives_restarts_without_running_a_step_twice(serve):
    bench = Workbench(serve, file_write=True, limits={"timeout": "100s"},
                      rules=[{"effect": "ask", "command": "id"}])
    steps = [shell("one", "echo one >> log; echo id"), shell("held", ref("one.stdout")),
             shell("cut", "echo cut >> log; sleep 90", "held"), shell("never", "true", "cut")]
    key = {"Idempotency-Key": "k"}
    running = bench.agent.post("/v1/plans", {"steps": steps}, key).expect(202)
    held = held_step(bench.agent, running, "held")
    bench.gateway.kill()
    bench.gateway.start()
    assert bench.agent.post("/v1/plans", {"steps": steps}, key).json["id"] == running["id"]
    bench.accept(held)
    eventually(lambda: "cut" in bench.tree()["log"])
    bench.gateway.kill()
    bench.gateway.start()
    assert statuses(finish(bench.agent, running)) == {
        "one": "succeeded", "held": "succeeded", "cut": "unknown", "never": "cancelled"}
    assert bench.tree() == {"log": "one\ncut\n"}


def test_another_agent_cannot_see_a_plan_and_running_ones_are_limited(serve):
    gateway = serve(one_profile(approval_required=False, limits={"pending": 1, "timeout": "100s"}))
    bot = gateway.agent()
    running = plan(bot, shell("a", "sleep 90"), query="?wait=0")
    gateway.agent("rival").get(f"/v1/plans/{running['id']}").expect(404)
    assert "running plans" in send(bot, shell("a", "true")).expect(429)["detail"]
    bot.act("cancel", running).expect(200)


def test_through_mcp_the_model_gets_only_the_results_that_no_step_used(serve):
    bot = Workbench(serve).agent
    steps = [shell("big", "seq 7000 7999"),
             step("count", "execute_python",
                  code=concat("print(len(", ref("big.stdout", "json"), "))"))]
    result = bot.post("/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {
        "name": "assent_plan", "arguments": {"steps": steps, "reason": "Count"}}}).json["result"]
    text = result["content"][0]["text"]
    assert not result["isError"] and "5000" in text and "7500\n" not in text, text


@pytest.mark.store
def test_a_vote_covers_calls_only_to_an_interpreter_that_is_the_plans_own(serve):
    bench = Workbench(serve, approval_required=True)
    bench.accept(bench.agent.submit("execute_python", {"code": "x = 1", "interpreter": "used"}))
    held = plan(bench.agent, step("a", "execute_python", code="x = 2", interpreter="new"),
                step("b", "execute_python", "a", code="x", interpreter="new"),
                step("c", "execute_python", "b", code="x", interpreter="used"))
    approve(bench, held)
    assert len(bench.approver.fetch(held_step(bench.agent, held, "c"))["earlier_calls"]) == 1


def test_a_plan_does_not_overwrite_what_changed_while_it_waited(serve):
    bench = Workbench(serve, {"a": "old"}, file_write=True, approval_required=True)
    held = plan(bench.agent, step("a", "write_file", path="a", content="the agent's"))
    bench.put({"a": "a person's"})
    approve(bench, held)
    assert finish(bench.agent, held)["status"] == "stale" and bench.tree() == {"a": "a person's"}


def test_a_target_that_is_not_known_yet_is_no_sure_denial(serve):
    bench = Workbench(serve, {"out/keep": ""}, file_write=["out/**"])
    done = plan(bench.agent, shell("a", "printf out/a"), shell("b", "printf out"),
                shell("c", concat("echo c > ", ref("a.stdout", "shell"))),
                step("d", "shell", command="echo d > b", cwd=ref("b.stdout")))
    assert done["status"] == "succeeded" and {"out/a", "out/b"} <= set(bench.tree())
