"""What `doctor` and start-up say of a host. Broken hosts exist only in namespaces made here."""

import subprocess
import sys

import pytest

from harness import BUILD, PATIENCE, ROOT, SANITIZER_REPORT, environment, one_profile
from hosts import IS_ROOT, Host, as_root, host  # noqa: F401

# Each is set up by the root of a new user namespace. Then an ordinary user starts the gateway.
BROKEN_HOSTS = {
    "restricted": ("echo 1 > /proc/sys/user/max_user_namespaces",
                   "user namespaces are restricted", "max_user_namespaces"),
    "masked": ("mount --bind /dev/null /proc/uptime",
               "parts of /proc are masked", "systempaths=unconfined"),
}


def run_after(host, set_up, *arguments):
    return host.unconfined(
        "unshare", "--map-root-user", "--mount", "sh", "-ec",
        f'{set_up}; exec unshare --map-user=1000 --map-group=1000 "$@"', "sh",
        host.path / "assent", *arguments)


def test_doctor_builds_a_sandbox_and_names_a_missing_cgroup(host):
    said = host.gateway().command("doctor").stdout
    assert "A sandbox was built" in said and "Python runs" in said
    assert "with no proxy setting" in said
    assert ("Delegate=yes" in said) != host.has_cgroup
    assert not host.subgroups()


def test_doctor_names_files_of_other_owners(host):
    workspace = host.folder({"mine.txt": "", "sub/theirs.txt": ""})
    gateway = host.gateway(one_profile(workspace=str(workspace)))
    gateway.agent()
    assert "other owners" not in gateway.command("doctor").stdout
    as_root(f"chown 4321 {workspace}/sub/theirs.txt")
    said = gateway.command("doctor", expect=None).stdout
    assert "sub/theirs.txt" in said and "mine.txt" not in said
    assert f"chown -R {host.uid}:{host.gid} {workspace}" in said


@pytest.mark.parametrize("fault", BROKEN_HOSTS)
@pytest.mark.parametrize("command", [["doctor"], ["serve", "--listen", "127.0.0.1:0"]],
                         ids=["doctor", "serve"])
def test_a_host_that_cannot_confine_is_named_with_its_fix(fault, command):
    set_up, cause, fix = BROKEN_HOSTS[fault]
    with Host("without_cgroup") as plain:
        done = run_after(plain, set_up, *command, "--dir", plain.gateway().folder)
    said = done.stdout + done.stderr
    assert done.returncode == 1 and cause in said and fix in said, said
    assert "listening" not in said and not SANITIZER_REPORT.search(said)


def test_doctor_names_a_mount_within_a_workspace():
    with Host("without_cgroup") as plain:
        workspace = plain.folder({"inner/file": ""})
        gateway = plain.gateway(one_profile(workspace=str(workspace)))
        gateway.agent()
        assert run_after(plain, "true", "doctor", "--dir", gateway.folder).returncode == 0
        done = run_after(plain, f"mount -t tmpfs none {workspace}/inner",
                         "doctor", "--dir", gateway.folder)
    assert done.returncode == 1 and "mounted within it" in done.stdout, done.stdout


if not IS_ROOT:
    @pytest.mark.parametrize("marks", ["not slow", pytest.param("slow", marks=pytest.mark.slow)])
    def test_the_root_cases_through_sudo(pytestconfig, marks):
        subprocess.run(
            ["sudo", "env", f"ASSENT_BUILD={BUILD}", "PYTHONDONTWRITEBYTECODE=1", sys.executable,
             "-m", "pytest", "-q", "-p", "no:cacheprovider", "-k", "as_root", "-m", marks,
             "--numprocesses=2", *["--quick"] * pytestconfig.getoption("quick")],
            cwd=ROOT, env=environment(), check=True, timeout=10 * PATIENCE)
