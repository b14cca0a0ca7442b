"""`assent show`, `approve` and `reject` on a whole change, in a pipe and through less."""
import os
import re
import shlex
import subprocess
from hashlib import sha256

import pytest

from drafting import GIT
from harness import BINARY, assent, environment, one_profile
from terminal import on_terminal

PNG = b"\x89PNG\r\n\x1a\n\0"
BEFORE = {
    "job.txt": b"run: quietly\n",
    "latin.txt": b"caf\xe9\n",
    "logo.png": PNG + b"old",
    "long.json": b"[" + b"1," * 5000 + b'"old",' + b"2," * 5000 + b"3]\n",
    "old name.txt": b"".join(b"line %d\n" % number for number in range(20)),
    "signs.txt": "\ufeffkeep\r\n\u26a0 careful\r\nkeep\r\nend\r\n".encode(),
}
CHANGE = r'''
import os
def write(path, data): open(path, "wb").write(data)
def edit(path, old, new): write(path, open(path, "rb").read().replace(old, new))
os.makedirs(".github/workflows")
write(".github/workflows/ci.yml", b"run: make\n")
write("big.csv", b"".join(b"%d,%s\n" % (n, b"x" * 40) for n in range(9001)))
write("codes\x1b[2J.txt", b"\x1b]0;title\x07 \x9b\n")
write("windows.c", "\ufeff#define A \\\r\n  \u2764\ufe0f\r\n".encode())
edit("latin.txt", b"\xe9", b"\xe8")
edit("logo.png", b"old", b"new")
edit("long.json", b"old", b"new")
edit("signs.txt", "\u26a0".encode(), "\u26a0\ufe0f".encode())
edit("signs.txt", b"end\r", b"end")
os.rename("job.txt", ".github/workflows/job.yml")
os.rename("old name.txt", "new.txt")
edit("new.txt", b"line 7", b"seven")
'''


class Scene:
    def __init__(self, gateway):
        self.gateway, self.bot, self.bo = gateway, gateway.agent(), gateway.user()
        self.env = {"ASSENT_URL": gateway.url, "ASSENT_USER_TOKEN": self.bo.token}
        self.workspace = gateway.workspace(self.bot.name)

    def hold(self):
        fill(self.workspace)
        held = self.bot.submit("execute_python", {"code": CHANGE})
        assert (held["status"], held["gate"]) == ("pending", "changes")
        return held

    def run(self, *arguments, **options):
        return assent(*arguments, env=self.env, **options)

    def approve(self, held, dialogue, **env):
        return on_terminal([str(BINARY), "approve", held["id"]], {**self.env, **env}, dialogue)


def fill(folder):
    for name, content in BEFORE.items():
        (folder / name).write_bytes(content)
        os.chown(folder / name, folder.stat().st_uid, folder.stat().st_gid)


@pytest.fixture(scope="module")
def scene(serve_shared):
    return Scene(serve_shared(one_profile(file_write="review", approval_required=False)))


def test_a_pipe_gets_every_line_with_true_counts(scene, tmp_path):
    held = scene.hold()
    shown = scene.run("show", held["id"]).stdout
    assert shown.splitlines()[2] == "Runs later    .github/workflows/ci.yml (CI)"
    assert re.findall("^Hidden text +(.*)", shown, re.M) == ["codes<U+001B>[2J.txt"]
    assert re.search(r"\n10 files, \+9010 -5\n +\+1 +added .github/workflows/ci.yml", shown)
    for line in [
        "  +9001         added big.csv", "       9001 | +9000," + "x" * 40,
        '     +1     -1  moved "old name.txt" to new.txt', "    8       | -line 7",
        "moved job.txt to .github/workflows/job.yml [runs later: CI]\n   1 | run: quietly",
        "    1       | -caf<0xE9>", "          1 | +caf<0xE8>",
        "            | new: image/png, 12 bytes, sha256:" + sha256(PNG + b"new").hexdigest(),
        "          1 | +<U+001B>]0;title<U+0007> <0x9B>",
        "          1 | +#define A \\", "          2 | +  \u2764\ufe0f", "    1     1 |  keep",
        "          2 | +\u26a0<U+FE0F> careful<U+000D>",
        "    4       | -end<U+000D>", "          4 | +end",
    ]:
        assert f"\n{line}\n" in shown, line
    assert re.search(r'\+\[9\d+ unchanged bytes][1,]+"new",[2,]+\[9\d+ unchanged bytes]', shown)
    assert not re.search("[\0-\x08\x0b-\x1f\x7f-\x9f]|line 19", shown)
    assert " +9010 -5; runs later: ci] import os ..." in scene.run("queue").stdout

    at_once, singly = (scene.run("show", held["id"], *only).stdout.partition("\nadded .github")[2]
                       for only in ([], ["--path", "."]))
    assert "9000,x" in singly and at_once.startswith(singly)
    listed = scene.run("show", held["id"], "--stat").stdout
    assert "added big.csv" in listed and " | " not in listed
    one = scene.run("show", held["id"], "--path", "old name.txt", "--path", "./.github/").stdout
    assert "+seven" in one and "+run: make" in one and "big.csv" not in one
    assert "nothing at" in scene.run("show", held["id"], "--path", "big", expect=1).stderr
    scene.run("show", held["id"], "--stat", "--json", expect=2)

    fill(tmp_path)
    patch = subprocess.run([BINARY, "show", held["id"], "--patch"], env=environment(scene.env),
                           check=True, capture_output=True).stdout
    subprocess.run(["git", "apply"], cwd=tmp_path, input=patch, check=True, capture_output=True)
    assert (tmp_path / "logo.png").read_bytes() == PNG + b"new"
    assert (tmp_path / "latin.txt").read_bytes() == b"caf\xe8\n"

    assert "PATH:LINE" in scene.run("reject", held["id"], "--note", "new.txt", expect=2).stderr
    scene.run("reject", held["id"], "--note", "new.txt:8:At 10:30: no", "--note", "big.csv::Why?",
              "--note", "latin.txt:-1:Keep")
    notes = scene.bot.fetch(held)["votes"][0]["notes"]
    assert [(note["path"], note.get("line"), note["text"]) for note in notes] == [
        ("new.txt", 8, "At 10:30: no"), ("big.csv", None, "Why?"), ("latin.txt", 1, "Keep")]
    assert "latin.txt:1 (old)\n   1 | Keep\n" in scene.run("show", held["id"]).stdout


def test_approve_asks_after_the_pager_and_never_after_a_failure(scene):
    held = scene.hold()
    for pager in "no-such-pager", "kill -9 $$":
        code, shown = scene.approve(held, [("[y/N]", "y\n")], PAGER=pager)
        assert code == 1 and "the pager" in shown and "[y/N]" not in shown

    code, shown = scene.approve(held, [("Runs later", "q"), ("[y/N]", "n\n")], NO_COLOR="1")
    assert code == 1 and "You left the pager" in shown and "\x1b[33m" not in shown

    arguments = [str(BINARY), "show", held["id"], "--patch", "--path", "codes\x1b[2J.txt"]
    code, shown = on_terminal(arguments, {**scene.env, "PAGER": ""}, [])
    assert code == 0 and "+<U+001B>]0;title" in shown and "\x1b]" not in shown

    review = next((scene.gateway.folder / "staged" / held["id"]).rglob("*review"))
    whole = review.read_bytes()
    review.write_bytes(whole.replace(b"+seven", b"+eight"))
    code, shown = scene.approve(held, [("[y/N]", "y\n")], PAGER="cat")
    assert code == 1 and "9000,x" in shown and "eight" not in shown and "[y/N]" not in shown
    assert scene.bo.fetch(held)["votes"] == []
    review.write_bytes(whole)

    code, shown = scene.approve(held, [("Runs later", "G"), ("Exit code", "q"), ("[y/N]", "y\n")])
    assert code == 0 and "You left" not in shown and "\x1b[32m" in shown and "\x1b]" not in shown
    assert scene.bot.wait(held)["status"] == "succeeded"


def test_a_draft_has_its_claim_its_commands_and_each_diff_once(serve):
    scene = Scene(serve(one_profile(file_write="draft", approval_required=False,
                                    network=["allowed.invalid"])))
    scene.bot.shell(f"git init -q; echo kept > a; echo gone > Makefile; git add .; "
                    f"{GIT} commit -qm First; rm Makefile")
    scene.bot.shell("curl -s http://refused.invalid\nexit 3")
    held = scene.bot.submit("submit_draft", {"summary": "All is well"})
    shown = scene.run("show", held["id"]).stdout
    assert "   1 | All is well\n" in shown and "Hosts refused refused.invalid" in shown
    assert "     exit 3 | curl -s http://refused.invalid\n            | exit 3\n" in shown
    assert re.search("^Runs later +Makefile .*, in git$", shown, re.M)
    assert (shown.count("| +kept"), shown.count("| +gone")) == (1, 1)
    assert "| First" in shown and "== Creates branch" in shown


def test_a_note_can_be_on_a_file_of_a_commit_or_of_the_index(serve):
    scene = Scene(serve(one_profile(file_write="review", approval_required=False)))
    held = scene.bot.shell(f"git init -q; echo a > a; git add a; {GIT} commit -qm First; "
                           "echo b > b; git add b; rm a b; echo c > c:d")
    scene.run("reject", held["id"], "--note", f"{held['commits'][0]['id'][:7]}:a:1:Why?",
              "--note", "staged:b::And this", "--note", "c:d:1:So")
    notes = scene.bo.fetch(held)["votes"][0]["notes"]
    assert [(note.get("part"), note["path"]) for note in notes] == [
        ("commits/0", "a"), ("staged/0", "b"), (None, "c:d")]


def test_approve_says_that_it_drops_a_grant_and_how_to_agree(serve):
    scene = Scene(serve(one_profile(caller_tools=["shell"], approval={"quorum": 2})))
    cy = scene.gateway.user("cy")
    for agrees in False, True:
        held = scene.bot.shell("make 'a'")
        cy.approve(held, grant={"uses": 2, "match": {"command": "make 'a' *"}}).expect(200)
        warned = scene.run("approve", held["id"], stdin="n\n", expect=1).stdout
        options = shlex.split(re.search("cy offered a grant.*\n(.*)", warned)[1]) if agrees else []
        said = scene.run("approve", held["id"], *options, stdin="y\n").stdout
        assert ("Its grant is" if agrees else "The grant that cy offered was not given.") in said
