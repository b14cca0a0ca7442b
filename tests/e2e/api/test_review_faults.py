"""A crash, a full disk or a failed sync, at each point of keeping a review file."""

import contextlib
import http.client
import itertools

import pytest

from faults import CRASH, FULL_DISK, SYNC, switch  # noqa: F401
from harness import eventually, one_profile

TEXT = "line\n" * 8000
CALLS = {"write_file": {"path": "a", "content": TEXT},
         "shell": {"command": "yes line | head -n 8000 > a"}}


@pytest.mark.endurance
@pytest.mark.sqlite
@pytest.mark.parametrize("tool", CALLS)
@pytest.mark.parametrize("fault", [CRASH, FULL_DISK, SYNC])
def test_what_people_were_asked_about_stays_whole(serve, switch, tool, fault):  # noqa: F811
    gateway = serve(one_profile(file_write="review", approval_required=False),
                    "timeouts: {lease: 2s}")
    bo, bot = gateway.user(), gateway.agent()
    switch.attach(gateway)
    gateway.env = switch.environment()
    for point in itertools.count():
        with switch.failing(fault, point):
            # The reply is a 503, or none at all.
            with contextlib.suppress(OSError, http.client.HTTPException, AssertionError):
                held = bot.submit(tool, CALLS[tool])
                bo.act("reject", held).expect(200)
                eventually(lambda: switch.fired or not (gateway.folder / "staged" / held["id"])
                           .exists())
        if fault == CRASH:
            gateway.kill()
        else:
            gateway.stop()
        gateway.start()
        for action in bo.get("/v1/actions?limit=1").json["actions"]:
            if action["status"] in ("pending", "rejected"):
                path = f"/v1/actions/{action['id']}/file?path=a&side=new"
                assert bo.get(path).body == TEXT.encode(), point
            bot.act("cancel", action)
        eventually(lambda: not list(gateway.folder.glob("staged/*/+*")))
        if not switch.fired:
            break
    assert point > 0, "no fault was met"
