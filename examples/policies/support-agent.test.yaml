policy: support-agent.yaml
tests:
  - {name: looks an order up, agent: support-bot, tool: find_order,
     args: {id: "A-17"}, expect: allow}
  - {name: small refund, agent: support-bot, tool: refund,
     args: {amount: 50, currency: "EUR"}, expect: allow}
  - {name: the budget runs out, agent: support-bot, tool: refund,
     args: {amount: 50, currency: "EUR"}, expect: ask, spent: {small-refund: 460}}
  - {name: middling refund, agent: support-bot, tool: refund,
     args: {amount: 200, currency: "EUR"}, expect: ask, rules: []}
  - {name: large refund, agent: support-bot, tool: refund,
     args: {amount: 1500, currency: "USD"}, expect: ask, rules: [large-refund]}
  - {name: negative refund, agent: support-bot, tool: refund,
     args: {amount: -5, currency: "EUR"}, expect: deny}
  - {name: amount as text, agent: support-bot, tool: refund,
     args: {amount: "20", currency: "EUR"}, expect: deny}
  - {name: runs no code, agent: support-bot, tool: shell, args: {command: "ls"}, expect: deny}
