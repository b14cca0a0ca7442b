version: 1
profiles:
  web:
    network: any
    rules:
      - {id: api, effect: allow, host: api.example.com, url_path: /v1/**, method: [get, HEAD]}
      - {id: admin, effect: deny, url_path: /admin/**}
      - {id: inside, effect: deny, host: "*.internal.example.com"}
  local:
    network: ["127.0.0.1:8080", "::1"]
    approval_required: no
  desk:
    tools: ["github*"]
    caller_tools: [refund, mail, search]
    rules:
      - id: small
        effect: allow
        tool: refund
        args: {amount: {above: 0, max: 50}, currency: [EUR, NO]}
        budget: {sum: amount, max: 500, per: 24h}
      - {id: large, effect: ask, tool: refund, args: {amount: {min: 1000}}}
      - {id: orders, effect: allow, tool: mail, args: {subject: {regex: '^Order \d+$'}}}
      - {id: strangers, effect: deny, tool: mail, args: {to.0.address: {not: {glob: "*@example.com"}}}}
      - {id: slow, effect: deny, tool: search, args: {text: {regex: '^(a+)+$'}}}
      - {id: searches, effect: allow, tool: search, budget: {max: 2, per: 1m}}
  terse:
    approval_required: off
    limits: {tokens_per_action: 4}
