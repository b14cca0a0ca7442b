"""edit_file, ranged reads, search_files, links, a call's timeout, and long output."""

import concurrent.futures
import hashlib
import json
import re

import pytest

from harness import assent
from mcp_wire import call, text
from plans import actions, finish, send, shell, step
from workbench import Workbench, assert_ends, host  # noqa: F401

RULES = [{"id": "private", "effect": "deny", "tool": "read_file", "path": "**/private/**"},
         {"id": "mail", "effect": "ask", "tool": "read_file", "path": "**/mail/**"},
         {"effect": "allow", "tool": "read_file", "path": "**/metered",
          "budget": {"max": 5, "per": "1h"}}]


@pytest.fixture(scope="module")
def bench(serve_shared):
    return Workbench(serve_shared, file_write=True, hide=["hidden"], rules=RULES,
                     limits={"output": "200KB"})


def use(bench, tool, **args):
    return bench.agent.submit(tool, args)


def found(bench, pattern, **args):
    action = use(bench, "search_files", pattern=pattern, **args)
    assert action["status"] == "succeeded", action
    return [f"{match['path']}:{match['line']}" for match in action["result"]["matches"]]


def sha256(content):
    return hashlib.sha256(content.encode()).hexdigest()


@pytest.mark.parametrize("file_write", [True, pytest.param(["*.py"], marks=pytest.mark.slow)])
def test_a_file_is_edited_searched_and_written_if_unchanged(host, file_write):
    bench = Workbench(host.serve, {"a.py": "x = 1\r\ny = 1\r\n"}, file_write=file_write)
    (bench.folder / "a.py").chmod(0o750)
    seen = use(bench, "read_file", path="a.py")["result"]["sha256"]
    assert_ends(use(bench, "edit_file", path="a.py", old="1", new="2"), "failed", "more than once")
    assert_ends(use(bench, "edit_file", path="b.py", old="1", new="2"), "failed", "no such file")
    assert use(bench, "edit_file", path="a.py", old="1\ny", new="2\nz")["result"] == {"bytes": 14}
    assert_ends(use(bench, "write_file", path="a.py", content="", if_sha256=seen),
                "failed", "has changed since it was read")
    assert (bench.folder / "a.py").read_bytes() == b"x = 2\r\nz = 1\r\n"
    assert (bench.folder / "a.py").stat().st_mode == 0o100750
    assert found(bench, "^z.*1$") == ["a.py:2"]
    use(bench, "write_file", path="a.py", content="new",
        if_sha256="sha256:" + sha256("x = 2\r\nz = 1\r\n").upper())
    assert bench.tree() == {"a.py": "new"}


def test_under_review_an_edit_is_held_once_with_its_diff(serve):
    bench = Workbench(serve, {"a": "old\n", "b": "old\n"}, file_write="review",
                      approval_required=True)
    held = use(bench, "edit_file", path="a", old="old", new="newer")
    assert bench.approver.fetch(held)["changes"][0]["diff"].endswith("-old\n+newer\n")
    assert held["changes"][0]["diff"] is None
    assert bench.accept(held)["result"] == {"bytes": 6}

    held = use(bench, "edit_file", path="a", old="newer", new="newest")
    bench.put({"a": "newer, and mine\n"})
    assert bench.accept(held)["status"] == "stale"
    assert found(bench, "mine") == []

    planned = send(bench.agent, step("edit", "edit_file", path="b", old="old", new="planned"),
                   step("show", "shell", ["edit"], command="cat b")).json
    bench.approver.post(f"/v1/plans/{planned['id']}/approve",
                        {"digest": planned["digest"]}).expect(200)
    assert actions(finish(bench.agent, planned))["show"]["result"]["stdout"] == "planned\n"
    assert bench.tree() == {"a": "newer, and mine\n", "b": "planned\n"}


def test_edits_side_by_side_in_a_draft_are_all_kept(serve):
    words = [f"<{number}>" for number in range(8)]
    bench = Workbench(serve, {"a": "".join(words) + "." * 500_000}, file_write="draft")
    assert found(bench, "<7>") == ["a:1"]
    use(bench, "shell", command="exec 3< .; flock 3; sleep 900 &")
    with concurrent.futures.ThreadPoolExecutor(len(words)) as pool:
        list(pool.map(lambda word: use(bench, "edit_file", path="a", old=word, new="x"), words))
    assert use(bench, "read_file", path="a")["result"]["content"].strip(".") == "x" * len(words)


def test_a_range_is_read_from_a_file_past_the_output_limit(bench):
    rows = "".join(f"row {number}\n" for number in range(1, 100_001))
    bench.put({"rows": rows})
    assert_ends(use(bench, "read_file", path="rows"), "failed", "from_line")
    assert use(bench, "read_file", path="rows", from_line=99_999, lines=5)["result"] == {
        "content": "row 99999\nrow 100000\n", "total_lines": 100_000, "sha256": sha256(rows)}
    assert text(call(bench.agent, "read_file", {"path": "rows", "from_line": 7, "lines": 1})) == (
        f"row 7\n[From line 7 of 100000. The file's sha256 is {sha256(rows)}.]\n")
    done = finish(bench.agent, send(
        bench.agent, shell("at", "echo '{\"line\": 3}'"),
        step("read", "read_file", path="rows", from_line={"$ref": "at.stdout.line"}, lines=1)).json)
    assert actions(done)["read"]["result"]["content"] == "row 3\n"


@pytest.mark.parametrize("tool, args, words", [
    ("read_file", {"path": "a", "from_line": 0}, "1 or more"),
    ("edit_file", {"path": "a", "old": "", "new": "b"}, "use write_file"),
    ("write_file", {"path": "a", "content": "", "if_sha256": "abc"}, "64 hex digits"),
    ("search_files", {"pattern": ""}, "1 to 1024 bytes"),
    ("shell", {"command": "true", "timeout": 0}, "above zero")])
def test_a_bad_argument_is_named(bench, tool, args, words):
    reply = bench.agent.post("/v1/actions", {"tool": tool, "args": args})
    assert reply.status == 422 and words in reply.json["detail"]


def test_a_search_shows_only_what_may_be_read_unasked(bench):
    many = "needle\n" * 300
    bench.put({f"s/{name}": many for name in [
        "mail/a", "metered", "private/a", ".git/a", "node_modules/a", "env/pyvenv.cfg"]})
    bench.put({"hidden/a": many, "s/binary": b"\0needle", "s/x.c": b"\xef\xbb\xbfneedle",
               "s/y/z.h": b"caf\xe9\nneedle \xe9\n",
               "s/y/wide.js": "é" * 9000 + "needle" + "." * 999})
    bench.link("s/link", "private/a")
    result = use(bench, "search_files", pattern="needle")["result"]
    assert [match["path"] for match in result["matches"]] == ["s/x.c", "s/y/wide.js", "s/y/z.h"]
    assert set(result) == {"matches", "truncated", "files"} and not result["truncated"]
    assert re.fullmatch(r"\.\.\.é{50}needle\.{197}", result["matches"][1]["text"])
    assert found(bench, "(?i)^NEEDLE", glob="*.{c,h}") == ["s/x.c:1", "s/y/z.h:2"]
    assert found(bench, "needle", path="s", glob="y/*.h") == found(bench, "needle", path="s/y/z.h")
    told = text(call(bench.agent, "search_files", {"pattern": "needle", "path": "s/node_modules"}))
    assert told.count("s/node_modules/a:") == 200 and "Narrow" in told


def test_a_search_that_could_not_look_does_not_pass_for_one_without_a_match(bench):
    bench.put({"u/a.ps1": "needle".encode("utf-16"), "u/private/a.c": "needle"})

    def told(**args):
        return text(call(bench.agent, "search_files", {"pattern": "needle", "path": "u", **args}))

    assert "u/a.ps1, as it is UTF-16" in told()
    assert "Nothing was searched" in told(glob="*.ps1,*.h")
    assert told(glob="*.c") == told(glob="*.absent")


def test_a_pattern_cannot_hang_a_search(bench):
    bench.put({"slow/a": "a" * 60 + "!", "slow/b": "aa"})
    result = use(bench, "search_files", pattern="^(a|aa)+$", path="slow")["result"]
    assert [item["path"] for item in result["unsearched"] + result["matches"]] == [
        "slow/a", "slow/b"]
    assert_ends(use(bench, "search_files", pattern="f("), "failed", "malformed regex")


@pytest.mark.slow
def test_a_search_misses_and_repeats_nothing_among_many_files(serve):
    bench = Workbench(serve, {f"{folder}/{number:04}": "x" if number > 4950 else ""
                              for folder in ["a", "a-b/c", "b"] for number in range(5010)})
    assert found(bench, "x") == [f"{folder}/{number}:1" for folder in ["a", "a-b/c", "b"]
                                 for number in range(4951, 5010)]


def test_a_link_is_decided_as_its_target_and_read(bench):
    bench.put({"l/AGENTS.md": "rules", "l/private/a": "SECRET", "l/mail/a": "SECRET",
               "hidden/b": "SECRET"})
    links = {"beside": "AGENTS.md", "chain": "./beside", "host": bench.folder / "l/AGENTS.md",
             "here": ".", "denied": "private/a", "asked": "mail/a", "covered": "../hidden/b",
             "circle": "circle"}
    for name, target in links.items():
        bench.link(f"l/{name}", target)
    for name in ["beside", "chain", "host", "here/here/beside"]:
        result = use(bench, "read_file", path=f"l/{name}")["result"]
        assert (result["content"], result["target"]) == ("rules", "l/AGENTS.md")
    assert "AGENTS.md" in str(use(bench, "list_files", path="l/here")["result"]["entries"])
    assert found(bench, "rules|SECRET", path="l/here") == ["l/AGENTS.md:1"]
    for name, words in [("denied", "denies reading"), ("asked", "give the path l/mail/a"),
                        ("covered", "is hidden"), ("circle", "is a link")]:
        action = use(bench, "read_file", path=f"l/{name}")
        assert_ends(action, "failed", words)
        assert action["result"] is None
    bench.link("l/mail/b", "a")
    bench.link("l/mail/c", "../private/a")
    held = use(bench, "read_file", path="l/mail/b")
    assert held["args"] == {"path": "l/mail/a"}
    assert bench.accept(held)["result"]["content"] == "SECRET"
    assert_ends(use(bench, "read_file", path="l/mail/c"), "denied", "l/private/a")
    assert_ends(use(bench, "edit_file", path="l/beside", old="rules", new=""),
                "failed", "give the real path")


def test_a_call_shortens_its_time_and_cannot_lengthen_it(serve):
    bench = Workbench(serve, limits={"timeout": "1s"})
    assert use(bench, "shell", command="sleep 600", timeout=600)["result"]["limit"] == "timeout"
    done = assent("shell", "--json", "--timeout", "50ms", "sleep 0.9", expect=None,
                  env={"ASSENT_URL": bench.gateway.url, "ASSENT_TOKEN": bench.agent.token})
    assert json.loads(done.stdout)["result"]["limit"] == "timeout"


def over_mcp(agent, tool, args):
    return text(call(agent, tool, args))


def by_function_calling(agent, tool, args):
    offered = agent.get("/v1/tools?output=short").json["tools"]
    assert tool in [definition["name"] for definition in offered]
    function = {"type": "function_call", "name": tool, "arguments": json.dumps(args)}
    return agent.post("/v1/actions?output=short", function).json["result"]["stdout"]


@pytest.mark.parametrize("ask", [over_mcp, by_function_calling])
def test_a_model_gets_the_head_and_tail_of_long_output_and_can_read_on(bench, ask):
    told = ask(bench.agent, "shell", {"command": "seq -f 'é%g' 20000"})
    assert len(told) < 20_000 and told.endswith("é19999\né20000\n")
    lines = []
    while way_on := re.search(r"\[\.\.\. .* call (\w+) with (.*) \.\.\.\]\n", told):
        lines += re.findall("é.*", told[:way_on.start()])
        told = ask(bench.agent, way_on[1], json.loads(way_on[2]))
    assert lines + told.split() == [f"é{number}" for number in range(1, 20001)]
    refused = call(bench.gateway.agent(f"other-{ask.__name__}"), "assent_wait", {
        "id": bench.agent.shell("echo mine")["id"], "part": "stdout"})
    assert "there is no action" in text(refused)

    told = ask(bench.agent, "shell", {"command": "seq 100000"})
    assert len(told) < 20_000 and "588895 bytes" in told and "\n100000\n" in told
