"""The shell parser, against shfmt's parser and against what bash really runs."""

import collections
import json
import random
import shlex
import subprocess

import pytest

from harness import BUILD, PATIENCE, assent

TOOL = BUILD / "tests/unit/policy/shell/shell_tool"


def parse(lines):
    return json.loads(assent(binary=TOOL, stdin=json.dumps(lines)).stdout)


class Generator:
    """Makes command lines whose programs are p1, p2 and so on, none of which exists."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.count = 0

    def fill(self, forms, depth):
        parts = {"C": self.command, "L": self.sequence, "W": self.word, "S": self.simple}
        first, *rest = self.random.choice(forms).split("%")
        return first + "".join(parts[piece[0]](depth - 1) + piece[1:] for piece in rest)

    def word(self, depth):
        plain = ["a", "-l", "'x; y'", '"a | b"', r"a\ b", r"\;", "'$(no)'", r'"\$(no)"', "$v",
                 '"$v"', "${v:-d}", "*.c", "{a,b}", "a#b", r"$'a\'b'", "fi", "done", "$((1 + 2))",
                 '"it\'s"', "'\"'", "a=b", "é", r"\\"]
        nested = ["$( %L )", '"a $( %L ) b"', "<( %L )", "${v:-$( %C )}", '"${v:-$( %S )}"',
                  "%W%W", "$(( $( %S ) + 1 ))"]
        if depth > 0 and self.random.random() < 0.1:
            return f"`{self.simple(0).replace(chr(92), chr(92) * 2)}`"
        return self.fill(plain + (nested * 2 if depth > 0 else []), depth)

    def simple(self, depth):
        self.count += 1
        name = self.random.choice(["p{}", "p{}", "'p{}'", 'p"{}"', "\\p{}", "p\\\n{}"])
        before = self.fill([""] * 6 + ["v=%W ", "2>&1 ", ">out "], depth + 1)
        after = self.fill(["", " %W", " %W %W", " %W >out", " 2>>log %W", " <<< %W", " \\\n %W",
                           " </dev/null"], depth + 1)
        return before + name.format(self.count) + after

    def command(self, depth):
        compound = [
            "( %L )", "{ %L; }", "{ %L; } >out", "if %L; then %L; fi",
            "if %S; then %S; elif %S; then %S; else %L; fi", "while %S; do %L; break; done",
            "until %S\ndo %L\nbreak; done", "for v in %W %W; do %L; done",
            "case %W in a|b) %L;; (*) %L;; esac", "{ f() { %L; }; f; }", "[[ -n %W || a == %W ]]",
            "{ %S <<E\na $( %S ) 'b\nE\n}", "{ %S <<'E'\n$(no) \"\nE\n}",
            "{ %S <<-E | %S\n\tno\n\tE\n}", "{ %S # no; 'no\n}",
        ]
        return self.fill(["%S"] * 10 + (compound if depth > 0 else []), depth + 1 - (depth > 0))

    def sequence(self, depth):
        return self.fill(["%C"] * 5 + ["%C; %C", "%C && %C", "%C || %C", "%C | %C", "%C\n%C",
                                       "%C & %C", "! %C", "%C |& %C"], depth)

    def damaged(self, line):
        at = self.random.randrange(len(line))
        insert = self.random.choice(["", "\\\n", *"'\"`\\$(){};&|#\n <"])
        return line[:at] + insert + line[at + self.random.randrange(2):]


def generate(count):
    sound = [Generator(seed).sequence(3) for seed in range(count)]
    return sound, [Generator(seed).damaged(line) for seed, line in enumerate(sound)]


def nodes(tree):
    if isinstance(tree, dict):
        yield tree
    if isinstance(tree, (dict, list)):
        for child in tree.values() if isinstance(tree, dict) else tree:
            yield from nodes(child)


def programs_by_shfmt(line):
    """The generated names among the programs that shfmt finds; None if it refuses the line."""
    done = subprocess.run(["shfmt", "-ln", "bash", "--to-json"], input=line.encode(),
                          capture_output=True, timeout=PATIENCE)
    if done.returncode != 0:
        return None
    calls = [node["Args"][0] for node in nodes(json.loads(done.stdout))
             if node.get("Type") == "CallExpr" and node.get("Args")]
    names = ["".join(part.get("Value", "") for part in nodes(call)) for call in calls]
    names = [name.replace("\\\n", "").replace("\\", "") for name in names]
    return [name for name in names if name[:1] == "p" and name[1:].isdigit()]


@pytest.mark.slow
def test_finds_every_command_that_shfmt_finds():
    sound, _ = generate(400)
    compared = 0
    for line, found in zip(sound, parse(sound)):
        expected = programs_by_shfmt(line)
        if expected is not None and not found["unknowable"]:
            compared += 1
            ours = [name for name in found["programs"] if name not in ("break", "f")]
            assert collections.Counter(ours) == collections.Counter(expected), line
    assert compared > 280, "calling everything unknowable is no way to pass"


def test_finds_every_command_that_bash_runs_in_damaged_lines(tmp_path):
    _, damaged = generate(400)
    start_up = tmp_path / "start-up"
    start_up.write_text("PATH=/nonexistent\n"
                        "command_not_found_handle() { printf '%s\\0' \"$1\" >>$LOG; false; }\n")
    compared = 0
    for number, (line, found) in enumerate(zip(damaged, parse(damaged))):
        if found["unknowable"] or "until" in line:  # a damaged loop may never end
            continue
        folder = tmp_path / str(number)
        folder.mkdir()
        log = folder.with_suffix(".log")  # its own, since a job in the background may outlive bash
        log.touch()
        subprocess.run(["/bin/bash", "-c", line], cwd=folder,
                       env={"BASH_ENV": str(start_up), "LOG": str(log)},
                       stdin=subprocess.DEVNULL, capture_output=True, timeout=PATIENCE)
        ran = set(log.read_bytes().decode(errors="replace").split("\0")[:-1])
        assert ran <= set(found["programs"]), line
        assert found["writes"] > 0 or not any(folder.iterdir()), line
        compared += bool(ran)
    assert compared > 100


POLICY = """
version: 1
agents: {bot: open}
profiles:
  open:
    file_write: true
    approval_required: false
    rules: [{id: no-touch, effect: deny, command: touch}]
"""

HELD = shlex.quote("a[$(touch x)]")

# Each of these really runs touch, as the test shows before it asks the policy.
PLAIN_TO_SEE = [
    "t'ou'ch x", "\\touch x", "to\\\nuch x", "$'\\x74ouch' x", "/usr/bin/touch x", ">&-touch x",
    "echo $\\\n(touch x)", "echo `echo \\`touch x\\``", "echo ${v:-$(touch x)}", "v=$(touch x)",
    "cat <(touch x)", "cat <<E\n$(touch x)\nE", "cat <<E\nE\\\n\ntouch x", "echo # \\\ntouch x",
    "cat <<'E'\n\\\nE\ntouch x", "v=(a $(touch x))", "f() { touch x; }; f", "! touch x",
    "time touch x", "case a in a) touch x;; esac", "[[ -n $(touch x) ]]", "trap 'touch x' EXIT",
    "env -u A B=1 touch x", "timeout -s KILL 5 nice -n 1 nohup touch x", "command -p touch x",
    "exec -a other touch x", "echo x | xargs -n 1 touch", "echo x | xargs -I{} touch {}",
    "find . -maxdepth 0 -exec touch x \\;", "bash -ec 'touch x'", "sh -c \"sh -c 'touch x'\"",
    "flock lock -c 'touch x'", "stdbuf -oL setsid -w touch x", "echo >$(touch x; echo y)",
    "jobs -x touch x",
]
UNKNOWABLE = [
    "v=touch; $v x", "eval 'touch x'", "echo touch x | sh", "bash <<< 'touch x'", "{touch,x}",
    "bash <(echo touch x)", ". <(echo touch x)", "echo touch x | bash /dev/stdin",
    "$(echo touch) x", "/usr/bin/t?uch x", "echo touch x | xargs env", "env -S 'touch x'",
    "echo 'touch x' | xargs -I{} sh -c {}", f"v={HELD}; echo $((v))", f"v={HELD}; echo ${{!v}}",
    f"for v in {HELD}; do [[ $v -eq 1 ]]; done", f"echo {HELD}; echo $((_))", f"test -v {HELD}",
    f"printf -v {HELD} 1", f"read {HELD} <<< 1", f"let {HELD}", f"declare -i v={HELD}",
    f"v={HELD}; echo ${{PWD:v}}", f"RANDOM={HELD}", "v='$(touch x)'; echo ${v@P}",
    "v='$(touch x)'; echo {$,}{v@P}", "echo \"${v:-'$(touch x)'}\"", "echo >&'$(touch x)'",
    "hash -p /usr/bin/touch ls; ls x", "BASH_CMDS[ls]=/usr/bin/touch; ls x",
    "shopt -s expand_aliases; alias t=touch\nt x", "BASH_ENV='$(touch x)' bash -c :",
    "sh -c '[[ a || touch x ]]'", "sh -c 'echo &>/dev/null touch x'", "{v}>/dev/null touch x",
    "echo $(cat <<E\nE)\ntouch x\nE\n)", "v=-exec; find . -maxdepth 0 $v touch x \\;",
]


@pytest.mark.parametrize("command, effect", [*((line, "deny") for line in PLAIN_TO_SEE),
                                             *((line, "ask") for line in UNKNOWABLE)])
def test_nothing_hides_a_denied_command(tmp_path, command, effect):
    subprocess.run(["/bin/bash", "-c", command], cwd=tmp_path, stdin=subprocess.DEVNULL,
                   capture_output=True, timeout=PATIENCE)
    assert (tmp_path / "x").exists()
    assert decide(tmp_path, command)["effect"] == effect


def decide(folder, command):
    (folder / "policy.yaml").write_text(POLICY)
    done = assent("policy", "explain", folder / "policy.yaml", "--agent", "bot", "--json",
                  stdin=json.dumps({"tool": "shell", "args": {"command": command}}))
    return json.loads(done.stdout)


@pytest.mark.parametrize("piece", ["(", "$(", "${a:-", "$((", "{ ", "a;", "a ", "env ", ">a ",
                                   "f()", "\"$(", "find -exec ", "a <<E\n$("])
def test_a_command_past_a_limit_is_asked_about(tmp_path, piece):
    assert decide(tmp_path, piece * (4_000_000 // len(piece)))["effect"] == "ask"


def test_here_documents_count_toward_the_depth(tmp_path):
    assert "too deeply nested" in decide(tmp_path, "a <<E\n$(" * 100)["reason"]
