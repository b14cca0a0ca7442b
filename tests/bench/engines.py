"""One set of rules, served by Assent and by OPA.

Each rule is about a tool of its own, which both engines index. One in ten denies.
"""

import contextlib
import json
import shutil
import socket
import subprocess
import sys
import urllib.request

from harness import ROOT, Gateway, eventually, one_profile
from measuring import Target

OPA_PREFIX = ROOT / "build" / "opa"


def effect_of(number):
    return "deny" if number % 10 == 9 else "allow"


def calls(rule_count):
    """One for each rule, which that rule decides."""
    return [{"tool": f"tool{number}",
             "args": {"amount": 1 + number % 50, "currency": "EUR", "order": f"order-{number}"}}
            for number in range(rule_count)]


def assent_policy(rule_count):
    """What no rule decides is asked about."""
    rules = [{"id": f"rule{number}", "effect": effect_of(number), "tool": f"tool{number}",
              "args": {"amount": {"above": 0, "max": 50}, "currency": ["EUR", "USD"]}}
             for number in range(rule_count)]
    return one_profile(caller_tools=["tool*"], rules=rules, limits={"pending": 10_000})


def opa_policy(rule_count):
    """In the form that OPA is fastest with. An `in` would cost it five times more at 1,000."""
    rules = [f'{effect_of(number)} if {{ input.tool == "tool{number}"; input.args.amount > 0;'
             f' input.args.amount <= 50; {{"EUR", "USD"}}[input.args.currency] }}'
             for number in range(rule_count)]
    return "\n".join(["package gate", *rules,
                      'effect := "deny" if { deny } else := "allow" if { allow } else := "ask"'])


def check_effects(decide):
    sample = calls(10)
    assert [decide(call) for call in sample] == [effect_of(number) for number in range(10)]
    assert decide({"tool": "tool0", "args": {"amount": 51, "currency": "EUR"}}) == "ask"


def log_size(client):
    """The records under the newest signed checkpoint."""
    return int(client.get("/v1/audit/checkpoint").body.splitlines()[1])


def assent_target(bot, rule_count):
    return Target(bot.gateway.process.pid, f"{bot.gateway.url}/v1/actions", calls(rule_count),
                  bot.token)


@contextlib.contextmanager
def assent(folder, rule_count):
    """Yields the agent of a new gateway, whose settings are the defaults."""
    gateway = Gateway(folder, assent_policy(rule_count))
    try:
        bot = gateway.start().agent()
        check_effects(lambda call: bot.submit(**call)["decision"]["effect"])
        yield bot
    finally:
        gateway.stop()


def find_opa():
    installed = OPA_PREFIX / "bin" / "opa"
    if shutil.which("opa") is None and not installed.exists():
        if shutil.which("micromamba") is None:
            sys.exit("This benchmark needs `opa` on PATH, or micromamba to install it with.")
        subprocess.run(["micromamba", "create", "--quiet", "--yes", "--prefix", OPA_PREFIX,
                        "--override-channels", "--channel", "conda-forge", "opa"], check=True)
    return shutil.which("opa") or installed


def opa_version():
    return subprocess.check_output([find_opa(), "version"], text=True).split()[1]


def ask_opa(url, call):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(url, json.dumps({"input": call}).encode()) as reply:
        return json.load(reply)["result"]


@contextlib.contextmanager
def opa(folder, rule_count):
    """Yields a target. It logs each decision to a file, unsynced, and logs nothing else."""
    folder.mkdir()
    (folder / "gate.rego").write_text(opa_policy(rule_count))
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    program = find_opa()
    # The version check is OPA's telemetry. Its flag had another name before.
    is_renamed = b"--skip-version-check" in subprocess.check_output([program, "run", "--help"])
    with open(folder / "decisions.log", "w") as log:
        process = subprocess.Popen(
            [program, "run", "--server", "--addr={}:{}".format(*address), "--log-level=error",
             "--skip-version-check" if is_renamed else "--disable-telemetry",
             "--set=decision_logs.console=true", "gate.rego"],
            cwd=folder, env={}, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def listens():
        assert process.poll() is None, (folder / "decisions.log").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(address) == 0

    try:
        eventually(listens)
        url = "http://{}:{}/v1/data/gate/effect".format(*address)
        check_effects(lambda call: ask_opa(url, call))
        assert "decision_id" in (folder / "decisions.log").read_text()
        yield Target(process.pid, url, [{"input": call} for call in calls(rule_count)])
    finally:
        process.kill()
        process.wait()
