"""Python behaves as it does for a script, the shell as `bash -c`, and real programs run."""

import base64
import json
import subprocess
import sys
import textwrap

import pytest

from harness import eventually
from hosts import ONE_HOST, ROOT_AND_USER, Host, host, output  # noqa: F401

SCRIPT = "/run/assent/agent-code.py"

SCRIPTS = [
    "def outer():\n    inner()\n\ndef inner():\n    return {}['key']\n\nouter()\n",
    "print('never')\nif True\n    pass\n",
    "try:\n    1 / 0\nexcept Exception as error:\n    raise ValueError('é') from error\n",
    "import traceback\ndef f():\n    traceback.print_stack()\nf()\n",
    "import warnings\nwarnings.warn('careful')\n",
    "import sys\nsys.exit(7)\n",
    "import sys\nsys.exit('a message')\n",
    "import sys\nprint(repr(sys.stdin.read()))\ninput()\n",
    "import atexit, threading, time\natexit.register(print, 'last')\n"
    "threading.Thread(target=lambda: (time.sleep(0.05), print('thread'))).start()\n",
    "import sys\nprint(__name__, sorted(globals()), sys.argv, __file__, sys.flags.isolated)\n",
    "def down():\n    down()\ndown()\n",
    "",
]


@pytest.fixture(scope="module")
def shared():
    """For what does not depend on who runs the gateway."""
    with Host("with_cgroup") as made:
        yield made


@pytest.fixture(scope="module")
def bot(shared):
    return shared.bot({"helper.py": "ANSWER = 42\n", "sub/file.txt": "inner\n",
                       "usercustomize.py": "print('unasked')\n",
                       "sitecustomize.py": "print('unasked')\n"})


@pytest.mark.parametrize("code", SCRIPTS, ids=range(len(SCRIPTS)))
def test_python_says_what_it_says_for_a_script(shared, bot, code):
    script = shared.folder({"script.py": code}) / "script.py"
    control = shared.unconfined("/usr/bin/python3", script)
    action = bot.submit("execute_python", {"code": code or "\n"})
    result = action["result"]
    assert (result["exit_code"], result["stdout"], result["stderr"]) == (
        control.returncode, control.stdout.replace(str(script), SCRIPT),
        control.stderr.replace(str(script), SCRIPT))
    assert action["status"] == ("failed" if control.returncode else "succeeded")


def test_a_result_has_every_field(bot):
    result = bot.python("print(1)")["result"]
    assert isinstance(result.pop("duration_ms"), int)
    assert result == {"exit_code": 0, "stdout": "1\n", "stderr": "", "truncated": False,
                      "limit": None, "artifacts": []}


def test_workspace_modules_are_imported_only_when_asked_for(bot):
    assert output(bot.python("""
        import helper, os
        print(helper.ANSWER, os.getcwd(), "PYTHONPATH" in os.environ)
        """)) == "42 /workspace False\n"


def test_a_profiles_pythonpath_is_kept(shared):
    bot = shared.bot({"src/tool.py": "print('tool')"}, env={"PYTHONPATH": "/workspace/src"})
    for _ in range(2):
        assert output(bot.python("import os, tool; print(os.environ['PYTHONPATH'])")) == (
            "tool\n/workspace/src\n")


def test_the_shell_is_bash(bot):
    assert output(bot.shell("[[ a == a ]] && cat <(echo $0) > /dev/stdout")) == "bash\n"
    assert output(bot.shell("yes | head -1; echo ${PIPESTATUS[0]}")) == "y\n141\n"
    assert bot.shell("kill -SEGV $$")["result"]["exit_code"] == 139
    assert bot.shell("--version")["result"]["exit_code"] == 127
    assert output(bot.submit("shell", {"command": "cat file.txt", "cwd": "sub"})) == "inner\n"
    lost = bot.submit("shell", {"command": "echo ran", "cwd": "missing"})
    assert (lost["status"], lost["result"]["stdout"]) == ("failed", "")
    assert "/workspace/missing: No such file" in lost["result"]["stderr"]


def test_a_command_may_be_longer_than_an_argument(bot):
    assert output(bot.shell(f"wc -c <<'END'\n{'x' * 200_000}\nEND\necho $0")) == "200001\nbash\n"


def test_output_that_is_not_utf8_is_kept_exactly(bot):
    result = bot.shell(r"printf 'a\377b'; printf 'c\0d' >&2")["result"]
    assert (result["stdout"], result["stderr"]) == ("a\ufffdb", "c\0d")
    assert base64.b64decode(result["stdout_base64"]) == b"a\xffb"
    assert "stderr_base64" not in result


def test_a_run_ends_with_its_program(shared, bot):
    assert output(bot.shell("setsid sleep 600 & echo done")) == "done\n"
    assert not shared.named("sleep")


@pytest.mark.slow
@ONE_HOST
def test_data_work_with_a_read_only_workspace(host):
    bot = host.bot({"sales.csv": "region,amount\nnorth,1\nsouth,2\nnorth,4\n"})
    action = bot.python("""
        import matplotlib.pyplot as plt, numpy, pandas
        totals = pandas.read_csv("sales.csv").groupby("region").amount.sum()
        print(totals.to_dict(), round(numpy.linalg.det(2 * numpy.eye(3))))
        totals.plot.bar()
        plt.savefig("/tmp/artifacts/chart.png")
        """)
    assert (output(action), action["result"]["stderr"]) == ("{'north': 5, 'south': 2} 8\n", "")
    assert bot.get(f"/v1/actions/{action['id']}/artifacts/chart.png").body.startswith(b"\x89PNG")


@pytest.mark.slow
@ROOT_AND_USER
def test_the_standard_library(host):
    assert output(host.bot({"helper.py": "def square(n):\n    return n * n\n"}).python("""
        import asyncio, getpass, helper, multiprocessing, os, sqlite3, ssl, tempfile, zoneinfo

        def cube(n):
            return n * helper.square(n)

        async def echo():
            child = await asyncio.create_subprocess_exec("echo", "async", stdout=-1)
            return (await child.communicate())[0].decode().strip()

        if __name__ == "__main__":
            for method in ("fork", "spawn", "forkserver"):
                with multiprocessing.get_context(method).Pool(2) as pool:
                    print(pool.map(cube, [2, 3]))
            database = sqlite3.connect(tempfile.mktemp())
            print(asyncio.run(echo()), *database.execute("pragma journal_mode=wal").fetchone())
            print(os.ttyname(os.openpty()[1]), getpass.getuser())
            print(ssl.create_default_context().cert_store_stats()["x509_ca"] > 0)
        """)) == "[8, 27]\n" * 3 + "async wal\n/dev/pts/0 sandbox\nTrue\n"


@pytest.mark.slow
@ROOT_AND_USER
@pytest.mark.parametrize("mode", [False, True, "review"])
def test_git_finds_a_clean_repository_clean(host, mode):
    bot = host.bot({"a.txt": "a\n", "sub/b.txt": "b\n"}, file_write=mode)
    made = host.unconfined("sh", "-ec", "git init -q; git add .; git -c user.name=t "
                           "-c user.email=t@example.com commit -qm first", cwd=bot.workspace,
                           env={"PATH": "/usr/bin:/bin"})
    assert made.returncode == 0, made.stderr
    action = bot.shell("git status --short && git diff && git log --format=%s")
    assert (output(action), action["result"]["stderr"]) == ("first\n", "")


@pytest.mark.slow
@ONE_HOST
def test_make_builds_a_c_program(host):
    bot = host.bot({"hello.c": '#include <stdio.h>\nint main(void) { puts("hello"); }\n'},
                   file_write=True)
    assert output(bot.shell("make -s hello && ./hello")) == "hello\n"
    assert host.unconfined(bot.workspace / "hello").stdout == "hello\n"


@pytest.mark.slow
@ONE_HOST
def test_node(host):
    bot = host.bot({"main.js": textwrap.dedent("""
        const { Worker } = require("node:worker_threads");
        require("node:fs").promises.readFile("main.js").then(() => {
            console.log(require("node:child_process").execSync("echo child").toString().trim());
            new Worker("console.log('worker')", { eval: true });
        });
        """)})
    assert output(bot.shell("node main.js")) == "child\nworker\n"


@pytest.mark.slow
@ROOT_AND_USER
@pytest.mark.parametrize("flags", [[], ["--copies"]], ids=["links", "copies"])
def test_a_virtual_environment_outside_usr(host, flags):
    around = host.folder({"beside.txt": "private"})
    subprocess.run(["/usr/bin/python3", "-m", "venv", "--without-pip", *flags, around / "venv"],
                   check=True)
    version = "python%d.%d" % sys.version_info[:2]
    (around / "venv/lib" / version / "site-packages/only_here.py").write_text("print('here')")
    bot = host.bot(python=f"{around}/venv/bin/python3")
    assert output(bot.python(f"""
        import only_here, os, sys
        print(sys.prefix, os.listdir("{around}"), os.access(sys.prefix, os.W_OK))
        """)) == f"here\n{around}/venv ['venv'] False\n"
    assert output(bot.shell("python3 -c 'import only_here'")) == "here\n"


def test_a_link_to_python_shows_nothing_around_it(shared):
    home = shared.folder({"bin/private": "", "private": ""})
    (home / "bin/python3").symlink_to("/usr/bin/python3")
    bot = shared.bot(python=f"{home}/bin/python3")
    assert output(bot.python("print(1)")) == "1\n"
    assert output(bot.shell(f"cd {home}; find")).split() == [".", "./bin", "./bin/python3"]


@pytest.mark.parametrize("profile, cause", [
    ({"python": "/opt/missing/bin/python3"}, "/opt/missing/bin/python3: No such file"),
    ({"mounts": {"/data": "/opt/missing"}}, "/opt/missing"),
])
def test_a_sandbox_that_cannot_be_built_runs_nothing(shared, profile, cause):
    bot = shared.bot(file_write=True, **profile)
    action = bot.python("open('ran', 'w')")
    assert action["status"] == "failed" and cause in json.dumps(action), action
    assert not (bot.workspace / "ran").exists()


@ROOT_AND_USER
@pytest.mark.parametrize("mode", [False, True, "review"])
def test_a_spare_sees_its_folders_as_they_are_at_dispatch(host, mode):
    data = host.folder()
    bot = host.bot({"note": "old"}, file_write=mode, mounts={"/data": str(data)})
    output(bot.python("print(open('note').read())"))
    [spare] = eventually(lambda: host.pythons())
    with open(f"/proc/{spare}/stat") as about:
        born = about.read().split()[21]

    (bot.workspace / "note").unlink()
    (bot.workspace / "note").write_text("new")
    (bot.workspace / "fresh.py").write_text("")
    (data / "late").write_text("late")
    assert output(bot.python("""
        import fresh
        born = open("/proc/self/stat").read().split()[21]
        print(open("note").read(), open("/data/late").read(), born)
        """)) == f"new late {born}\n"
    assert spare not in host.processes()

    eventually(lambda: host.pythons())
    bot.workspace.rename(host.path / "before")
    host.folder({"note": "replaced"}).rename(bot.workspace)
    assert output(bot.python("print(open('note').read())")) == "replaced\n"


def test_a_spare_starts_without_compiling_anything(bot):
    """Python makes the classes of its syntax trees when it first compiles a module."""
    has_compiled = "print(any(kind.__name__ == 'AST' for kind in object.__subclasses__()))"
    assert [output(bot.python(has_compiled)) for _ in range(12)][-1] == "False\n"
    assert output(bot.python(f"compile('', '', 'exec'); {has_compiled}")) == "True\n"
