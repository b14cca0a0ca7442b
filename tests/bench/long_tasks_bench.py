"""A call on a live interpreter beside a cold Python, and a run with and without a verifier."""

import base64
import contextlib
import http.client
import json
import statistics
import subprocess
import time

from harness import Gateway
from measuring import scratch_folder, verdict
from web import Site

ROUNDS = 200
RUN_SECONDS, RUN_ROUNDS = 0.2, 20


def medians_ms(rounds, *works):
    """Times the works in turn."""
    def once(work):
        start = time.perf_counter()
        assert work() == "1\n"
        return 1000 * (time.perf_counter() - start)
    return map(statistics.median, zip(*([once(work) for work in works] for _ in range(rounds))))


def runner(agent, **args):
    """Keeps its connection, as an agent does."""
    connection = http.client.HTTPConnection("127.0.0.1", agent.gateway.port)
    body = json.dumps({"tool": "execute_python", "args": args}).encode()

    def run():
        connection.request("POST", "/v1/actions", body, {"Authorization": f"Bearer {agent.token}"})
        return json.load(connection.getresponse())["result"]["stdout"]
    return run


def python(flags):
    return lambda: subprocess.check_output(["/usr/bin/python3", flags, "print(1)"],
                                           text=True, env={})


def pass_slowly(handler):
    time.sleep(RUN_SECONDS)
    handler.reply('{"verdict": "pass"}')


def main():
    with scratch_folder() as folder, contextlib.closing(Site({"/": pass_slowly})) as verifier:
        policy = {"version": 1, "agents": {"bot": "plain", "watched": "watched"}, "profiles": {
            "plain": {"approval_required": False},
            "watched": {"approval_required": False, "verifiers": ["slow"]}}}
        config = json.dumps({"verifiers": {"slow": {"url": verifier.url, "secret": {"env": "S"}}}})
        gateway = Gateway(folder / "state", policy, config,
                          {"S": "whsec_" + base64.b64encode(bytes(32)).decode()}).start()
        try:
            bot, watched = gateway.agent(), gateway.agent("watched")
            live, cold, siteless = medians_ms(
                ROUNDS, runner(bot, code="print(1)", interpreter="main"),
                python("-c"), python("-Sc"))
            verdict(live < cold / 3, f"a call on a live interpreter takes {live:.1f} ms, "
                    f"{live / cold:.2f} of a cold python3 -c ({cold:.1f} ms); target under 1/3")
            print(f"{'':8}  without its site module, python3 takes {siteless:.1f} ms")
            code = f"import time; time.sleep({RUN_SECONDS}); print(1)"
            alone, beside = medians_ms(RUN_ROUNDS, runner(bot, code=code),
                                       runner(watched, code=code))
            verdict(beside <= 1.2 * alone, f"beside a 200 ms verifier a run takes {beside:.0f} ms, "
                    f"{beside / alone:.2f} of its time alone ({alone:.0f} ms); target 1.2")
        finally:
            gateway.stop()


if __name__ == "__main__":
    main()
