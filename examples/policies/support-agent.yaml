# yaml-language-server: $schema=../../docs/policy.schema.json
# An agent that answers customers. It calls its own tools, each time that Assent authorizes it to.
version: 1
agents:
  support-bot: {profile: support, owner: ana}
profiles:
  support:
    tools: []
    caller_tools: [find_order, refund]
    limits: {rate: 60/min}
    approval: {groups: [support-leads], expires: 30m}
    rules:
      - {id: look-up, effect: allow, tool: find_order}
      - id: small-refund
        effect: allow
        tool: refund
        args: {amount: {above: 0, max: 50}, currency: [EUR, USD]}
        budget: {sum: amount, max: 500, per: 24h}
      - id: large-refund
        effect: ask
        tool: refund
        args: {amount: {above: 1000}}
        approval: {groups: [finance], quorum: 2, expires: 4h, escalate: {after: 30m, groups: [cfo]}}
      - id: not-an-amount
        effect: deny
        tool: refund
        args: {amount: {max: 0}}
        reason: Give the amount as a number above zero.
