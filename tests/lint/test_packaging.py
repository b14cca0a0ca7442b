"""What `make install` and `make deb` deliver. Nothing here changes the host, or compiles."""

import json
import os
import re
import shlex
import subprocess

import pytest
import yaml

from harness import BINARY, BUILD, PATIENCE, ROOT, assent, environment, one_profile

pytestmark = pytest.mark.slow


def run(*arguments, **options):
    env = {name: value for name, value in environment().items() if not name.startswith("MAKE")}
    env["PATH"] += ":/usr/sbin:/sbin"
    done = subprocess.run(list(map(str, arguments)), env={**env, **options.pop("env", {})},
                          text=True, capture_output=True, timeout=PATIENCE, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def make(*arguments):
    return run("make", "--assume-old", BINARY, f"BUILD={BUILD}", *arguments, cwd=ROOT, umask=0o077)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    make("install", f"PREFIX={folder}")
    return folder


@pytest.fixture(scope="module")
def commands():
    """Each command's options, as its line of usage has them."""
    names = re.findall(r"^  (\S.*?) +[A-Z]", assent("--help").stdout, re.MULTILINE)
    assert len(names) == (ROOT / "gateway/main.c").read_text().count("&COMMAND_")
    return {name: re.findall(r"--[a-z-]+", assent(*name.split(), "--help").stdout.split("\n")[0])
            for name in names}


def manual(prefix, name):
    [path] = (prefix / "share/man").glob(f"*/{name}")
    assert run("mandoc", "-Tlint", "-Wwarning", path) == ""
    return re.sub(".\b", "", run("mandoc", "-Tascii", "-Owidth=200", path))


def test_the_manual_has_every_command_with_its_options(prefix, commands):
    entries = re.split(r"\n {7}assent ", manual(prefix, "assent.1"))
    for name, options in commands.items():
        entry = next(entry for entry in entries if re.match(rf"{name}\b", entry))
        assert re.findall(r"^ {11}(--[a-z-]+)(?: \S+)?$", entry, re.MULTILINE) == options, name


def test_every_page_is_installed_with_what_it_links_to(prefix):
    folder = prefix / "share/doc/assent"
    for source in ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/**/*.md"):
        page = folder / source.relative_to(ROOT)
        links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
        assert [link for link in links if not (page.parent / link).exists()] == [], page
    assert (folder / "docs/policy.schema.json").exists()


def complete(prefix, lines):
    script = f"source {prefix}/share/bash-completion/completions/assent\n" + "".join(
        f"COMP_WORDS=({shlex.join(line.split(' '))}); COMP_CWORD={line.count(' ')}; _assent\n"
        'echo "${COMPREPLY[*]}"\n' for line in lines)
    return [line.split() for line in run("bash", "-c", script).splitlines()]


def test_bash_completes_every_command_and_option(prefix, commands):
    assert complete(prefix, [f"assent {name} --" for name in commands]) == [
        [*options, "--help"] for options in commands.values()]
    for name, offered in zip(commands, complete(prefix, [f"assent {name}" for name in commands])):
        assert name.split()[-1] in offered
    lines = "assent policy check ", "assent serve --dir -", "assent shell $(x) --h"
    assert complete(prefix, lines) == [[], [], ["--help"]]


def keys_in(schema):
    if isinstance(schema, dict):
        return {*schema.get("properties", ())}.union(*map(keys_in, schema.values()))
    return set().union(*map(keys_in, schema)) if isinstance(schema, list) else set()


def test_the_manuals_of_the_files_have_every_key_and_examples_that_load(prefix, tmp_path):
    settings = re.findall(r'YAML_FIELD\("(\w+)"', (ROOT / "gateway/config/config.c").read_text())
    policy = keys_in(json.loads((ROOT / "docs/policy.schema.json").read_text()))
    for page, keys, name in (("assent.yaml.5", settings, "assent.yaml"),
                             ("assent-policy.5", policy, "policy.yaml")):
        lines = (ROOT / "packaging/man" / page).read_text()
        bold = " ".join(re.findall(r"^\.BR? .*|(?<=\\fB)\w+", lines, re.MULTILINE)).split()
        assert keys and set(keys) - set(bold) == set(), f"describe these in packaging/man/{page}"
        example = re.search(r"EXAMPLES\n(.*)SEE ALSO", manual(prefix, page), re.DOTALL)[1]
        (tmp_path / name).write_text(json.dumps(yaml.safe_load(example)))
    assent("init", "--dir", tmp_path)
    assent("policy", "check", tmp_path / "policy.yaml")


def test_systemd_takes_the_unit_and_its_user(prefix, tmp_path):
    unit = prefix / "lib/systemd/system/assent.service"
    said = run("systemd-analyze", "verify", "--man=no", unit)
    assert "assent" not in said, said
    run("systemd-analyze", "security", "--offline=yes", "--threshold=40", unit)
    (tmp_path / "etc").mkdir()
    assert "Creating user 'assent'" in run("systemd-sysusers", "--dry-run", f"--root={tmp_path}",
                                           prefix / "lib/sysusers.d/assent.conf")


def test_the_unit_makes_a_state_folder_only_at_the_first_start(prefix, tmp_path):
    unit = (prefix / "lib/systemd/system/assent.service").read_text()
    before = shlex.split(re.search(r"\nExecStartPre=(.*)", unit)[1].replace("$$", "$"))
    run(*before, env={"HOME": str(tmp_path)})
    (tmp_path / ".assent/policy.yaml").unlink()
    run(*before, env={"HOME": str(tmp_path)})
    assert not (tmp_path / ".assent/policy.yaml").exists()


def test_the_unit_sets_nothing_that_the_manual_says_would_break_the_sandbox(prefix):
    page = (ROOT / "docs/operating/install.md").read_text()
    left_out = re.search(r"(?s)\| Left out \|.*?\n\n", page)
    harmful = re.findall(r"`([A-Z][a-z]\w+)`", left_out[0])
    settings = re.findall(r"^(\w+)=", (prefix / "lib/systemd/system/assent.service").read_text(),
                          re.MULTILINE)
    assert "ProtectKernelTunables" in harmful and "Delegate" in settings
    assert set(harmful) & set(settings) == set()


def test_apparmor_takes_the_profile(prefix):
    profile = (prefix / "share/assent/apparmor-profile").read_text()
    assert f"profile assent {prefix}/bin/assent " in profile and "  userns,\n" in profile
    if not os.path.exists("/etc/apparmor.d/abi/4.0"):
        # An older parser can check only the rest.
        profile = profile.replace("abi/4.0", "abi/3.0").replace("  userns,\n", "")
    run("apparmor_parser", "--skip-kernel-load", "--skip-cache", input=profile)


def test_destdir_leaves_no_trace_in_the_files_and_uninstall_leaves_no_file(tmp_path):
    places = f"DESTDIR={tmp_path}/a stage", "PREFIX=/opt/assent"
    make("install", *places)
    unit = tmp_path / "a stage/opt/assent/lib/systemd/system/assent.service"
    assert "\nExecStart=/opt/assent/bin/assent serve\n" in unit.read_text()
    assert [path for path in tmp_path.rglob("*") if not path.stat().st_mode & 0o004] == []
    make("uninstall", *places)
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []


def test_installing_again_removes_a_page_that_has_moved(prefix):
    stale = prefix / "share/doc/assent/moved.md"
    stale.touch()
    make("install", f"PREFIX={prefix}")
    assert not stale.exists()


def test_the_packaged_program_holds_an_action_and_runs_it_once_approved(serve, tmp_path):
    make("deb", f"DEB_FOLDER={tmp_path}")
    [package] = tmp_path.glob("assent_*.deb")
    assert "libmicrohttpd" in run("dpkg-deb", "--field", package, "Depends")
    listing = run("dpkg-deb", "--contents", package)
    assert {line.split()[1] for line in listing.splitlines()} == {"root/root"}
    assert "./usr/share/man/man1/assent.1.gz" in listing
    assert "./usr/share/doc/assent/CHANGELOG.md" in listing
    run("dpkg-deb", "--extract", package, tmp_path / "root")

    gateway = serve(one_profile(), binary=tmp_path / "root/usr/bin/assent", cwd="/")
    bot, bo = gateway.agent(), gateway.user()
    action = bot.python("print(6 * 7)")
    bo.approve(action).expect(200)
    assert bot.wait(action)["result"]["stdout"] == "42\n"
    assert b"<html" in bo.get("/").body
