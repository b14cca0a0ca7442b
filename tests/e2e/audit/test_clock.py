"""A gateway whose clock leaps a day, and returns. PostgreSQL has a clock of its own."""

import json
import struct

from harness import BUILD, one_profile

HOUR, DAY = 3600, 86400
POLICY = one_profile(
    caller_tools=["ping", "pay", "refund", "slow"], approval={"expires": "1h"},
    limits={"rate": "6/min"},
    rules=[{"id": "ping", "effect": "allow", "tool": "ping"},
           {"id": "pay", "effect": "allow", "tool": "pay", "budget": {"max": 1, "per": "1h"}}])


def test_a_log_verifies_after_its_clock_has_leapt_and_returned(serve, tmp_path):
    def set_clock(seconds):
        with open(tmp_path / "ahead", "r+b") as file:
            file.write(struct.pack("l", seconds))

    (tmp_path / "ahead").write_bytes(struct.pack("l", 0))
    gateway = serve(POLICY, database="sqlite")
    bot, bo = gateway.agent(), gateway.user()
    gateway.stop()
    gateway.env = {"LD_PRELOAD": str(BUILD / "tests/e2e/support/clock_shim.so"),
                   "CLOCK_AHEAD": str(tmp_path / "ahead"),
                   "ASAN_OPTIONS": "verify_asan_link_order=0"}
    gateway.start()
    authorized, pending = bot.submit("ping", {}), bot.submit("refund", {})

    set_clock(DAY)
    assert bot.submit("pay", {})["status"] == "authorized"
    for _ in range(4):
        bot.submit("ping", {})
    leapt = bot.submit("slow", {})

    set_clock(0)
    after = bot.submit("ping", {"note": "after"})
    bot.act("claim", after).expect(200)
    bot.act("claim", authorized).expect(409)
    bo.approve(pending).expect(409)
    bo.approve(leapt).expect(200)
    bot.act("claim", leapt).expect(200)

    set_clock(2 * HOUR)
    assert bot.submit("pay", {})["status"] == "authorized"
    verdict = gateway.verify()
    assert (verdict["agreed"], verdict["disagreed"]) == (10, 0)
    assert [record["type"] for record in gateway.records()].count("clock.set_back") == 1

    said = json.loads(gateway.command("audit", "erase", "--older-than", "1h", "--json").stdout)
    assert bot.fetch(after)["args"] is None and said["misdated_records"] >= 6
