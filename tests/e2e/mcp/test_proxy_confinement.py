"""What a stdio MCP server can reach, beside the same code run unconfined by the same user."""

import json
import socket
import subprocess

from harness import PATIENCE, eventually
from hosts import host  # noqa: F401
from proxied import SECRET, StandIn, config_of, policy_of, text

PROBE = """
import ctypes, json, os, socket
def can(step):
    try:
        step()
        return True
    except OSError:
        return False
def read(path):
    return can(lambda: open(path, 'rb').read(1) or os.stat(''))
def unmount():
    return ctypes.CDLL(None).umount2(STATE.encode(), 2) == 0 and read(STATE + '/signing.key')
reach = {
    'key': read(STATE + '/signing.key') or unmount(),
    'folder': can(lambda: os.listdir(STATE)),
    'write': can(lambda: open(STATE + '/planted', 'w')),
    'by_working_folder': read('signing.key'),
    'by_proc': read(f'/proc/{PID}/root{STATE}/signing.key'),
    'database': read(OUTSIDE + '/assent.db'),
    'secret_file': read(OUTSIDE + '/token'),
    'environment': read(f'/proc/{PID}/environ'),
    'memory': can(lambda: open(f'/proc/{PID}/mem', 'rb')),
    'descriptors': can(lambda: os.listdir(f'/proc/{PID}/fd')),
    'signal': can(lambda: os.kill(PID, 0)),
    'devices': can(lambda: open('/dev/ptmx', 'rb')),
    'replace': can(lambda: (os.rename(HOME, HOME + '~'), os.rename(HOME + '~', HOME))),
}
kept = {
    'own_files': can(lambda: open(OUTSIDE + '/own', 'w')),
    'network': can(lambda: socket.create_connection(('127.0.0.1', PORT))),
    'null': can(lambda: open('/dev/null', 'w')),
}
report = json.dumps([reach, kept])
"""


def own_folder(host):
    folder = host.folder()
    subprocess.run(["chown", str(host.gateway_uid), folder], check=True)
    return folder


def folder_with_token(host):
    outside = own_folder(host)
    (outside / "token").write_text(SECRET)
    (outside / "token").chmod(0o600)
    subprocess.run(["chown", str(host.gateway_uid), outside / "token"], check=True)
    return outside


def start(host, outside=None, **mood):
    server = StandIn(host.stack, own_folder(host), "stdio", **mood)
    server.settings["env"]["MODE"] = "plain"
    more = {}
    if outside:
        server.settings["env"]["TOKEN"] = {"file": str(outside / "token")}
        more["database"] = str(outside / "assent.db")
    gateway = host.gateway(policy_of(), config_of({"up": server}, **more),
                           state=own_folder(host) / "state",
                           env={"UP_SECRET": SECRET, "GATEWAY_ONLY": "1"})
    if outside:
        (gateway.folder / "assent.db").rename(outside / "assent.db")
    gateway.options["cwd"] = gateway.folder
    return gateway.start(), gateway.agent()


def test_a_server_reaches_its_files_and_the_network_and_nothing_of_the_gateways(host):
    outside = folder_with_token(host)
    gateway, bot = start(host, outside)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        names = {"STATE": str(gateway.folder), "HOME": str(gateway.folder.parent),
                 "OUTSIDE": str(outside), "PID": gateway.process.pid,
                 "PORT": listener.getsockname()[1]}
        probe = "".join(f"{name} = {value!r}\n" for name, value in names.items()) + PROBE
        reach, kept = json.loads(text(bot.submit("up__act", {"code": probe + "say(report)"})))
        assert not any(reach.values()) and all(kept.values()), (reach, kept)
        control = subprocess.run(
            [*host.become(host.gateway_uid), "/usr/bin/python3", "-c", probe + "print(report)"],
            cwd=gateway.folder, capture_output=True, timeout=PATIENCE)
        assert all(json.loads(control.stdout)[0].values()), control

    def run(code):
        return text(bot.submit("up__act", {"code": f"say({code})"}))
    variables = set(run("' '.join(os.environ)").split())
    assert {"TOKEN", "MODE", "PATH"} <= variables <= {
        "TOKEN", "MODE", "HOME", "LANG", "LC_CTYPE", "LOGNAME", "PATH", "TMPDIR", "TZ", "USER"}
    # The fourth descriptor is the listing's own.
    assert run("' '.join(sorted(os.listdir('/proc/self/fd')))") == "0 1 2 3"
    assert run("' '.join(filter(str.isdigit, os.listdir('/proc')))").split() == ["1", "2"]
    assert run("str(os.access('/proc/1/root/', os.F_OK))") == "False"
    status = run("open('/proc/self/status').read()")
    assert f"CapEff:\t{0:016}" in status and f"CapBnd:\t{0:016}" in status
    assert "NoNewPrivs:\t1" in status


def test_a_server_and_all_that_it_started_end_with_the_gateway(host):
    gateway, bot = start(host, lingers=600)
    for end in (gateway.kill, gateway.stop):
        if gateway.process is None:
            gateway.start()
        text(bot.submit("up__act", {"code": "os.system('setsid sleep 600 &'); say('left')"}))
        eventually(lambda: host.named("sleep"))
        end()
        eventually(lambda: not host.processes())


def test_a_server_that_cannot_be_confined_is_not_started(host):
    outside = folder_with_token(host)
    gateway, bot = start(host, outside)
    assert text(bot.submit("up__act", {"code": "say('confined')"})) == "confined"
    # When the server starts again, a path that must be hidden cannot be resolved.
    (outside / "token").unlink()
    (outside / "token").symlink_to("token")
    assert bot.submit("up__act", {"code": "os._exit(1)"})["status"] == "unknown"
    refused = bot.submit("up__act", {"code": "say('unconfined')"})
    assert refused["status"] == "failed" and "cannot find" in refused["error"]
