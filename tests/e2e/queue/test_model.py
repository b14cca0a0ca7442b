"""Seeded random histories, in which the gateway must agree with a simple model at every step."""

import dataclasses
import random

import pytest

from harness import eventually

PEOPLE = {"ana": {"finance"}, "bo": {"finance"}, "cy": {"finance", "legal"}, "di": {"legal"},
          "ed": set()}
OWNER = "ana"
ANY = None


@dataclasses.dataclass(frozen=True)
class Need:
    group: str
    quorum: int


RULES = ["allow", "deny", (Need(ANY, 1),), (Need(ANY, 2),), (Need("finance", 1),),
         (Need("finance", 2),), (Need("finance", 1), Need("legal", 1))]


def policy_of(rule):
    rules = [{"effect": rule, "tool": "pay"}] if isinstance(rule, str) else [
        {"id": f"need-{place}", "effect": "ask", "tool": "pay",
         "approval": {"quorum": need.quorum, "groups": [need.group] if need.group else []}}
        for place, need in enumerate(rule)]
    brief = {"id": "brief", "effect": "ask", "tool": "brief", "approval": {"expires": "20ms"}}
    return {"version": 1, "agents": {"bot": {"profile": "main", "owner": OWNER}},
            "profiles": {"main": {"caller_tools": ["pay", "brief"], "rules": rules + [brief]}}}


@dataclasses.dataclass
class Held:
    status: str
    needs: tuple = ()
    could_vote: frozenset = frozenset()
    approvers: set = dataclasses.field(default_factory=set)


class Model:
    def __init__(self, rule):
        self.rule, self.disabled = rule, set()

    def submit(self, asker):
        if isinstance(self.rule, str):
            return Held({"allow": "authorized", "deny": "denied"}[self.rule])
        return Held("pending", self.rule, frozenset(PEOPLE) - self.disabled - {OWNER, asker})

    def eligible(self, held, need):
        return {name for name in held.could_vote - self.disabled
                if need.group is ANY or need.group in PEOPLE[name]}

    def is_stricter(self, held):
        return self.rule == "deny" or self.rule != "allow" and not all(
            any(old.quorum >= new.quorum and new.group in (ANY, old.group) for old in held.needs)
            for new in self.rule)

    def has_quorum(self, held):
        return all(len(held.approvers & self.eligible(held, need)) >= need.quorum
                   for need in held.needs)

    def vote(self, held, name, approves):
        if name in self.disabled:
            return 401
        if held.status != "pending":
            return 409
        if not any(name in self.eligible(held, need) for need in held.needs):
            return 403
        if not approves:
            held.status = "rejected"
            return 200
        if name in held.approvers and not self.has_quorum(held):
            return 409
        if self.is_stricter(held):
            held.status = "stale"
            return 409
        held.approvers.add(name)
        if self.has_quorum(held):
            held.status = "authorized"
        return 200

    def cancel(self, held):
        if held.status != "pending":
            return 409
        held.status = "cancelled"
        return 200


@pytest.mark.parametrize("seed", range(3))
def test_the_queue_agrees_with_the_model(serve, seed):
    chance, model = random.Random(seed), Model(RULES[-1])
    gateway = serve(policy_of(model.rule))
    bot = gateway.agent()
    people = {name: gateway.user(name, groups=groups) for name, groups in PEOPLE.items()}
    actions = [(bot.submit("pay", {}), model.submit(None))]
    weights = {"submit": 22, "approve": 55, "reject": 3, "cancel": 3, "reload": 8, "expire": 2,
               "switch": 4, "restart": 2}

    for step in chance.choices(list(weights), list(weights.values()), k=400):
        name, (action, held) = chance.choice(list(PEOPLE)), chance.choice(actions[-4:])
        if step == "submit":
            actions.append((bot.submit("pay", {}, on_behalf_of=name), model.submit(name)))
        elif step in ("approve", "reject"):
            reply = people[name].act(step, action, digest=action["digest"])
            assert reply.status == model.vote(held, name, step == "approve"), (reply, held, name)
        elif step == "cancel":
            assert bot.act("cancel", action).status == model.cancel(held)
        elif step == "reload":
            model.rule = chance.choice(RULES)
            gateway.reload(policy_of(model.rule))
        elif step == "expire":
            brief = bot.submit("brief", {})
            eventually(lambda: bot.fetch(brief)["status"] != "pending")
            actions.append((brief, Held("expired")))
        elif step == "switch":
            gateway.command("user", "enable" if name in model.disabled else "disable", name)
            model.disabled ^= {name}
        else:
            gateway.kill()
            gateway.start()
        assert bot.fetch(action)["status"] == held.status

    assert [bot.fetch(action)["status"] for action, _ in actions] == [
        held.status for _, held in actions]
    assert len({held.status for _, held in actions}) >= 5
