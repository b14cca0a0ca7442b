"""What people really run: renames of folders, test runners, toolchains and demanding programs."""

import io
import json
import tarfile
import zipfile

import pytest

from hosts import ONE_HOST, ROOT_AND_USER, Host, host, output  # noqa: F401
from workbench import assert_ends, kinds

EVERY_MODE = pytest.mark.parametrize("mode", ["draft", "review", True], ids=str)


def land(bot, run, text):
    """The output of a run, once its changes are in the workspace, whichever the mode."""
    approver = bot.gateway.user()
    action = run(text)
    if action["status"] == "pending":
        approver.approve(action).expect(200)
    if action.get("draft"):
        submitted = bot.submit("submit_draft", {"summary": "Work"})
        assert kinds(submitted)
        approver.approve(submitted).expect(200)
        assert bot.wait(submitted)["status"] == "succeeded"
    return output(bot.wait(action))


RENAMES = """
    import ctypes, errno, os, subprocess

    def tree(top):
        found = {}
        for folder, folders, files in os.walk(top):
            for path in [folder, *(os.path.join(folder, name) for name in files)]:
                about = os.lstat(path)
                found[os.path.relpath(path, top)] = (
                    about.st_mode, about.st_mtime_ns, os.listxattr(path, follow_symlinks=False))
        return found

    def refusal(*paths):
        try:
            os.rename(*paths)
        except OSError as error:
            return errno.errorcode[error.errno]

    before = tree("pkg")
    with open("pkg/a.py", "a") as held:
        os.rename("pkg/", os.path.abspath("lib"))
        assert tree("lib") == before, (tree("lib"), before)
        held.write("more")
    os.rename("deep", "up", src_dir_fd=os.open("lib", os.O_PATH))
    print(refusal("full", "lib"), refusal("full", "full/in"), refusal("full", "lib/a.py"))
    assert ctypes.CDLL(None).renameat2(-100, b"left", -100, b"right", 2) == 0
    subprocess.run(["node", "-e", "fs.renameSync('web', 'site')"], check=True)
    for folder, _, files in sorted(os.walk(".")):
        print(folder, *(f"{name}={open(f'{folder}/{name}').read()}" for name in sorted(files)))
    """


def folders_to_rename(host):
    folder = host.folder({"pkg/a.py": "a", "pkg/deep/b.py": "b", "pkg/deep/closed/c": "c",
                          "full/f": "f", "left/l": "l", "right/r": "r", "web/w": "w"})
    made = host.unconfined_python("""
        import os
        os.symlink("a.py", "pkg/link")
        os.setxattr("pkg/deep", "user.note", b"kept")
        os.chmod("pkg/deep/closed", 0o555)
        os.chmod("pkg", 0o750)
        """, cwd=folder)
    assert made.returncode == 0, made.stderr
    return folder


def listing(folder):
    return {path.relative_to(folder): (path.lstat().st_mode, path.is_file() and path.read_text())
            for path in folder.rglob("*")}


@ROOT_AND_USER
@pytest.mark.parametrize("profile", [{"file_write": "draft"}, {"file_write": "review"},
                                     {"file_write": True, "hide": ["secret"]}],
                         ids=["draft", "review", "true"])
def test_folders_are_renamed_as_outside_a_sandbox(host, profile):
    outside = folders_to_rename(host)
    control = host.unconfined_python(RENAMES, cwd=outside, env={"PATH": "/usr/bin:/bin"})
    assert control.stdout.startswith("ENOTEMPTY EINVAL ENOTDIR\n"), control.stderr
    bot = host.bot(workspace=folders_to_rename(host), **profile)
    output(bot.python("pass"))  # leaves a spare
    assert land(bot, bot.python, RENAMES) == control.stdout
    assert listing(bot.workspace) == listing(outside)


@ONE_HOST
def test_a_folder_too_large_to_rename_stays_whole(host):
    bot = host.bot({f"data/{name}": "x" * 600_000 for name in "abc"}, file_write="review",
                   limits={"disk": "1MB"})
    action = bot.python("""
        import os
        try:
            os.rename("data", "moved")
        except OSError as error:
            print(error.strerror, os.listdir(), sorted(os.listdir("data")))
        """)
    assert output(action) == "No space left on device ['data'] ['a', 'b', 'c']\n"


@ONE_HOST
def test_pytest_under_review_asks_nobody(host):
    bot = host.bot({"test_it.py": "def test_it():\n    open('run.log', 'w')\n"},
                   file_write="review", scratch=["*.log"],
                   env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
    action = bot.shell("python3 -m pytest -q")
    assert "1 passed" in output(action)
    assert [(item["path"], item["reason"]) for item in action["result"]["left_out"]["paths"]] == [
        (".pytest_cache/", "scratch"), ("run.log", "scratch")]
    refused = bot.submit("write_file", {"path": "other.log", "content": "x"})
    assert refused["status"] == "failed" and "is scratch" in json.dumps(refused)
    assert [path.name for path in bot.workspace.iterdir()] == ["test_it.py"]


def programs(host, files):
    """A folder in which each file is a script that prints its text."""
    folder = host.folder({name: f"#!/bin/sh\necho {text}\n" for name, text in files.items()})
    for name in files:
        (folder / name).chmod(0o755)
    return folder


@ROOT_AND_USER
@pytest.mark.parametrize("mode", ["draft", "review"])
def test_toolchains_take_one_line_each_and_show_no_credentials(host, mode):
    node = ".nvm/versions/node/v22.10.0"
    home = programs(host, {
        f"{node}/bin/node": "22.10", ".nvm/versions/node/v22.9.0/bin/node": "22.9",
        ".nvm/versions/node/v220.0.0/bin/node": "220",
        ".cargo/bin/rustup": "$(ls $RUSTUP_HOME/toolchains)", ".rustup/settings.toml": "",
        ".rustup/toolchains/stable/bin/rustc": "", "conda/bin/tool": "${CONDA_PREFIX##*/}",
        "kits/1.0/kit": "kit", ".pyenv/shims/shim": "${PYENV_ROOT##*/}", ".pyenv/libexec/pyenv": "",
        **dict.fromkeys([".npmrc", f"{node}/etc/npmrc", ".cargo/credentials.toml",
                         "conda/.condarc", "conda/conda-meta/history", "conda/pkgs/urls.txt",
                         "conda/envs/other/pip.conf", "kits/1.0/.env",
                         "conda/envs/other/conda-meta/a.json", ".pyenv/versions/3/pip.conf"],
                        "SECRET")})
    (home / ".nvm/alias/lts").mkdir(parents=True)
    (home / ".nvm/alias/default").write_text("lts/*\n")
    (home / ".nvm/alias/lts/*").write_text("22\n")
    (home / ".cargo/bin/cargo").symlink_to("rustup")
    (home / "kits/current").symlink_to("1.0")
    search = f"grep -rl SECRET {home} | wc -l"
    assert host.unconfined("sh", "-c", search).stdout == "10\n"
    names = (".nvm", ".rustup", "conda", ".pyenv", "kits/current")
    bot = host.bot(toolchains=[f"{home}/{name}" for name in names], file_write=mode)
    assert output(bot.shell(f"""set -e; node; cargo; tool; shim; kit; {search}
        cat {home}/conda/envs/other/conda-meta/history; cd {home}/conda; ! touch new""")) == (
        "22.10\nstable\nconda\n.pyenv\nkit\n0\n")


@ONE_HOST
def test_a_toolchain_shows_neither_the_state_folder_nor_hidden_paths(host):
    around = host.folder({"bin/tool": "", "project/.env": "SECRET", "project/tools/bin/tool": ""})
    workspace = around / "project"
    cases = {"around": around, "inside": workspace / "tools", "state": around / "state",
             "missing": around / "missing"}
    gateway = host.serve({"version": 1, "profiles": {
        name: {"approval_required": False, "workspace": str(workspace), "hide": [".env"],
               "toolchains": [str(folder)]} for name, folder in cases.items()}},
        state=around / "state")
    search = f"find {around} -type f ! -name state.log ! -path '*/tools/*'"
    found = {name: gateway.agent(name, profile=name).shell(search) for name in cases}
    assert output(found["around"]) == f"{around}/bin/tool\n"
    for name, words in [("inside", "lies in the workspace"), ("state", "lies in the state folder"),
                        ("missing", "No such file")]:
        assert found[name]["status"] == "failed" and words in json.dumps(found[name])


def make_venv(host, workspace):
    """With a program that prints app.SOURCE, from an editable install of the workspace's src/."""
    made = host.unconfined("sh", "-ec", """
        /usr/bin/python3 -m venv --without-pip .venv
        echo $PWD/src > $(echo .venv/lib/*/site-packages)/app.pth
        printf '#!%s\\nimport app; print(app.SOURCE)' $PWD/.venv/bin/python > .venv/bin/app
        chmod +x .venv/bin/app; mkdir src; echo 'SOURCE = "host"' > src/app.py
        echo SECRET > .env; .venv/bin/app
        """, cwd=workspace, env={"PATH": "/usr/bin:/bin", "PYTHONDONTWRITEBYTECODE": "1"})
    assert made.stdout == "host\n", made.stderr


EDIT_AND_RUN = """set -e; echo 'SOURCE = "edited"' > src/app.py; . .venv/bin/activate; app
    test ! -e $VIRTUAL_ENV/../.env
    """


@ROOT_AND_USER
@EVERY_MODE
def test_a_venv_of_the_hosts_and_demanding_programs_run(host, mode):
    bot = host.bot({"over.c": "int main(int count, char **words) { int a[2] = {0}; "
                              "return a[count]; }"}, file_write=mode, hide=[".env"])
    make_venv(host, bot.workspace)
    assert land(bot, bot.shell, EDIT_AND_RUN + """
        cc -fsanitize=address -o /tmp/over over.c
        /tmp/over; /tmp/over flow 2>&1 | grep -om1 stack-buffer-overflow
        sync -f .; sync -f /tmp; setarch -R true
        python -c 'import socket as s; a = s.create_server(("", 80)); \
print(s.create_connection(("localhost", 80)).getpeername()[1])'
        """) == "edited\nstack-buffer-overflow\n80\n"
    assert "edited" in (bot.workspace / "src/app.py").read_text()


@ONE_HOST
@EVERY_MODE
def test_read_file_follows_a_link_to_a_file_beside_it(host, mode):
    bot = host.bot({"open.txt": "open", "closed.txt": "closed"}, file_write=mode,
                   rules=[{"id": "no-closed", "effect": "deny", "tool": "read_file",
                           "path": "closed.txt"}])
    for name in ("open", "closed"):
        (bot.workspace / f"near-{name}").symlink_to(f"{name}.txt")
        (bot.workspace / f"far-{name}").symlink_to(bot.workspace / f"{name}.txt")
    for way in ("near", "far"):
        assert bot.submit("read_file", {"path": f"{way}-open"})["result"]["content"] == "open"
        assert_ends(bot.submit("read_file", {"path": f"{way}-closed"}), "failed", "no-closed")


@ONE_HOST
def test_a_link_by_the_hosts_path_is_pinned(host):
    bot = host.bot({"real.sh": "echo reviewed"}, approval_required=True)
    approver = bot.gateway.user()
    (bot.workspace / "run.sh").symlink_to(bot.workspace / "real.sh")
    action = bot.shell("sh run.sh")
    (bot.workspace / "real.sh").write_text("echo swapped")
    approver.approve(action).expect(200)
    assert bot.wait(action)["status"] == "stale"


@pytest.mark.slow
@ONE_HOST
def test_what_code_installs_for_itself_is_in_its_path_and_lasts_in_a_draft(host):
    bot = host.bot({"js/package.json": '{"name": "hi", "version": "1.0.0", "bin": "hi.js"}',
                    "js/hi.js": "#!/usr/bin/env node\nconsole.log('npm')"}, file_write="draft")
    (bot.workspace / "js/hi.js").chmod(0o755)
    with zipfile.ZipFile(bot.workspace / "hello-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("hello.py", "def main():\n    print('pip')\n")
        for name, text in {"METADATA": "Metadata-Version: 2.1\nName: hello\nVersion: 1\n",
                           "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n", "RECORD": "",
                           "entry_points.txt": "[console_scripts]\nhello = hello:main\n"}.items():
            wheel.writestr(f"hello-1.dist-info/{name}", text)
    output(bot.shell("""set -e; cp -r js /tmp; pip install -q --user --no-index *.whl
        npm install --silent --global --offline /tmp/js"""))
    assert output(bot.shell("hello; hi")) == "pip\nnpm\n"
    assert output(bot.python("import hello; hello.main()")) == "pip\n"
    assert not bot.submit("show_draft", {})["result"].get("changes")


@pytest.mark.slow
@ONE_HOST
def test_the_review_of_a_large_npm_install_shows_the_manifest_and_the_lock_file(host):
    bot = host.bot({"package.json": '{"name": "app"}', ".gitignore": "node_modules\n"},
                   file_write="draft")
    assert host.unconfined("git", "init", cwd=bot.workspace, env={}).returncode == 0
    with tarfile.open(bot.workspace / "large.tgz", "w:gz") as package:
        files = {f"{index // 100}/{index}.js": b"" for index in range(20_000)}
        files["package.json"] = b'{"name": "large", "version": "1.0.0"}'
        for name, content in files.items():
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size = len(content)
            package.addfile(entry, io.BytesIO(content))
    assert output(bot.wait(bot.shell("npm install --silent --offline ./large.tgz; "
                                     "find node_modules -name '*.js' | wc -l"))) == "20000\n"
    submitted = bot.submit("submit_draft", {"summary": "Add a dependency"})
    assert kinds(submitted) == {"package.json": "modified", "package-lock.json": "added"}
    assert [item["path"] for item in submitted["left_out"]["paths"]] == ["node_modules/"]


@pytest.mark.slow
@ROOT_AND_USER
@EVERY_MODE
def test_maven_and_chromium(host, mode):
    limits = {} if mode == "draft" else {"processes": 512, "memory": "2GB", "timeout": "100s"}
    bot = host.bot({"page.html": "<script>document.write(6 * 7 + '!')</script>"}, file_write=mode,
                   limits=limits)
    assert "Apache Maven" in output(bot.shell("mvn -v"))
    assert "42!" in output(bot.shell("chromium --headless --dump-dom page.html"))


@ONE_HOST
def test_a_script_that_is_named_by_the_hosts_path_is_pinned(host):
    bot = host.bot({"run.sh": "echo reviewed"}, approval_required=True)
    approver = bot.gateway.user()
    first, second = (bot.shell(f"sh {bot.workspace}/run.sh # {number}") for number in (1, 2))
    approver.approve(first).expect(200)
    assert output(bot.wait(first)) == "reviewed\n"
    (bot.workspace / "run.sh").write_text("echo swapped")
    approver.approve(second).expect(200)
    assert bot.wait(second)["status"] == "stale"


@ONE_HOST
def test_python_comes_from_the_toolchains_unless_the_profile_names_one(host):
    tools = host.folder()
    assert host.unconfined("/usr/bin/python3", "-m", "venv", "--without-pip", tools).returncode == 0
    plain = {"approval_required": False, "toolchains": [str(tools)]}
    gateway = host.serve({"version": 1, "profiles": {
        "plain": plain, "named": {**plain, "python": "/usr/bin/python3"},
        "missing": {**plain, "toolchains": [f"{tools}/missing"]}}})
    for name, prefix in (("plain", tools), ("named", "/usr")):
        agent = gateway.agent(name, profile=name)
        for more in ({}, {"interpreter": "kept"}):
            args = {"code": "import sys; print(sys.prefix)", **more}
            assert output(agent.submit("execute_python", args)) == f"{prefix}\n"
    assert "toolchain" not in gateway.command("doctor", expect=None).stdout
    gateway.agent("missing", profile="missing")
    assert f"toolchain {tools}/missing" in gateway.command("doctor", expect=1).stdout


@ONE_HOST
@EVERY_MODE
def test_a_workspace_within_a_shown_folder_has_its_writes_under_the_hosts_path(host, mode):
    around = host.folder({"project/README": ""})
    bot = host.bot(workspace=around / "project", toolchains=[str(around)], file_write=mode,
                   hide=[".env"] * (mode is not True))
    make_venv(host, bot.workspace)
    script = EDIT_AND_RUN.replace("test ! -e", "test -e") if mode is True else EDIT_AND_RUN
    assert land(bot, bot.shell, script) == "edited\n"
