"""Memory when idle, beside OPA, and memory and CPU time with 10,000 clients waiting."""

import contextlib
import json
import resource
import select
import socket
import time

import engines
from harness import eventually
from measuring import children, cpu_seconds, load, memory_mb, scratch_folder, verdict

RULES, CLIENTS, QUIET_SECONDS = 100, 10_000, 10


def total_mb(pid):
    """The gateway, and what its executor has of its own: the two share their libraries."""
    return memory_mb(pid) + sum(memory_mb(child, field) for child in children(pid)
                                for field in ("Private_Dirty", "Private_Clean"))


def submit_and_wait(bot, number):
    body = json.dumps({"tool": "tool0", "args": {"amount": 51 + number}})
    client = socket.create_connection(("127.0.0.1", bot.gateway.port))
    client.sendall(f"POST /v1/actions?wait=600 HTTP/1.1\r\nHost: localhost\r\n"
                   f"Authorization: Bearer {bot.token}\r\n"
                   f"Content-Length: {len(body)}\r\n\r\n{body}".encode())
    return client


def measure_waiting(bot):
    pid = bot.gateway.process.pid
    [action] = bot.get("/v1/actions?status=pending").json["actions"]
    bot.act("cancel", action).expect(200)
    size, clients = engines.log_size(bot), []
    with contextlib.ExitStack() as stack:
        for first in range(0, CLIENTS, 100):
            clients += [stack.enter_context(submit_and_wait(bot, first + at)) for at in range(100)]
            eventually(lambda: engines.log_size(bot) == size + len(clients))
        time.sleep(1)
        before = cpu_seconds(pid)
        time.sleep(QUIET_SECONDS)
        share, memory = (cpu_seconds(pid) - before) / QUIET_SECONDS, total_mb(pid)
        answered = select.epoll()
        for client in clients:
            answered.register(client, select.EPOLLIN)
        assert answered.poll(0) == [], "some are not waiting"
    verdict(memory < 150, f"{CLIENTS:,} waiting clients: {memory:.0f} MB; the target is under 150")
    verdict(share < 0.001, f"meanwhile {100 * share:.3f}% of one core; the target is none")


def main():
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    print(f"Memory, with {RULES} rules")
    with scratch_folder() as folder, engines.assent(folder / "assent", RULES) as bot:
        with engines.opa(folder / "opa", RULES) as peer:
            ours = engines.assent_target(bot, RULES)
            for moment in "idle", "idle after load":
                time.sleep(2)
                memory = total_mb(ours.pid)
                verdict(memory < 25, f"{moment}: {memory:.1f} MB, and OPA "
                        f"{memory_mb(peer.pid):.0f} MB; the target is under 25")
                for target in ours, peer:
                    load(target, 3)
        measure_waiting(bot)


if __name__ == "__main__":
    main()
