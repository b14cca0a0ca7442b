"""What people really run: renames of folders, test runners, toolchains and demanding programs."""

import pytest

from hosts import ONE_HOST, ROOT_AND_USER, Host, host, output  # noqa: F401
from workbench import kinds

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
    return {str(path.relative_to(folder)): (path.lstat().st_mode, path.is_file() and path.read_text())
            for path in folder.rglob("*")}


@ROOT_AND_USER
@pytest.mark.parametrize("profile", [{"file_write": "review"},
                                     {"file_write": True, "hide": ["secret"]}],
                         ids=["review", "true"])
def test_folders_are_renamed_as_outside_a_sandbox(host, profile):
    outside = folders_to_rename(host)
    control = host.unconfined_python(RENAMES, cwd=outside,
                                     env={"PATH": "/usr/bin:/bin"})
    assert control.stdout.startswith("ENOTEMPTY EINVAL ENOTDIR\n"), control.stderr
    bot = host.bot(workspace=folders_to_rename(host), **profile)
    approver = bot.gateway.user()
    output(bot.python("pass"))  # leaves a spare
    action = bot.python(RENAMES)
    if profile["file_write"] == "review":
        assert kinds(action)["pkg/deep/closed/c"] == "deleted"
        approver.approve(action).expect(200)
    assert output(bot.wait(action)) == control.stdout
    assert listing(bot.workspace) == listing(outside)
