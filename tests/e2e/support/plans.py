"""Writing, sending and following plans."""

from harness import OPEN_STATUSES, PATIENCE


def step(name, tool, after=None, **args):
    return {"id": name, "tool": tool, "args": args, **({"after": after} if after else {})}


def shell(name, command, after=None):
    return step(name, "shell", after, command=command)


def send(agent, *steps, query="", **fields):
    return agent.post(f"/v1/plans{query}", {"steps": steps, **fields})


def plan(agent, *steps, **options):
    return send(agent, *steps, **options).expect(200, 202)


def actions(planned):
    return {each["id"]: each["action"] for each in planned["steps"]}


def statuses(planned):
    return {name: action and action["status"] for name, action in actions(planned).items()}


def finish(agent, planned):
    planned = agent.get(f"/v1/plans/{planned['id']}?wait={PATIENCE - 10}").expect(200)
    assert planned["status"] not in OPEN_STATUSES, statuses(planned)
    return planned
