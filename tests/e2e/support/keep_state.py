"""Makes a small state folder, for later versions to open:

    python3 tests/e2e/support/keep_state.py

Run it when a release has a new format. The key and the tokens in it guard nothing.
"""

import json
import pathlib
import shutil
import tempfile

from harness import ROOT, Gateway, one_profile

KEPT = ROOT / "tests/e2e/audit/kept"
RULES = [{"id": "no-rm", "effect": "deny", "command": "rm"},
         {"id": "tips", "effect": "allow", "tool": "tip",
          "budget": {"sum": "amount", "max": 5, "per": "1h"}}]
POLICY = one_profile(caller_tools=["refund", "tip"], file_write="review",
                     approval_required=["refund"], rules=RULES)


def work(gateway, is_current):
    bot, bo = gateway.agent(), gateway.user()
    actions = [bot.shell("rm x"), bot.submit("tip", {"amount": 1}, reason="naïve"),
               bot.shell("echo made > file; echo kept > /tmp/artifacts/a.txt"),
               *(bot.submit("refund", {"amount": amount}) for amount in (1, 2, 3))]
    bo.approve(actions[2]).expect(200)
    bo.approve(actions[3], grant={"for": "1h"}).expect(200)
    bo.act("reject", actions[4], comment="no").expect(200)
    actions.append(bot.submit("refund", {"amount": 1}))
    bot.wait(actions[2])
    if is_current:
        actions += [bot.submit("execute_python", {"code": "1", "interpreter": "main"}),
                    bot.post("/v1/plans", {"steps": [
                        {"id": "a", "tool": "shell", "args": {"command": "true"}}]}).expect(200)]
        gateway.command("audit", "erase", "--action", actions[0]["id"])
        gateway.command("audit", "hold", "--action", actions[1]["id"])
        gateway.command("audit", "rotate")
    fields = "id", "status", "tool", "args", "reason", "digest", "votes", "result", "changes"
    return {"bot": bot.token, "bo": bo.token,
            "actions": [{name: bo.fetch(action)[name] for name in fields} for action in actions]}


def main():
    with tempfile.TemporaryDirectory() as scratch:
        gateway = Gateway(pathlib.Path(scratch, "state"), POLICY, "{}", database="sqlite")
        key, [(version,)] = gateway.key(), gateway.sql("PRAGMA user_version")
        try:
            told = {"key": key, **work(gateway.start(), version > 5)}
        finally:
            gateway.stop()
        folder = KEPT / f"format-{version}"
        shutil.copytree(gateway.export(), folder / "export")
        shutil.copytree(gateway.folder, folder / "state",
                        ignore=shutil.ignore_patterns("assent.db-*"))
        (folder / "told.json").write_text(json.dumps(told, indent=1) + "\n")


if __name__ == "__main__":
    main()
