policy: code-requests.policy.yaml
tests:
  - {name: a fetch passes, profile: p, tool: http_request, sent_by: code,
     args: {url: "https://git.example/a/info/refs"}, expect: allow}
  - {name: the agent has no such tool, profile: p, tool: http_request, sent_by: agent,
     args: {url: "https://git.example/a/info/refs"}, expect: deny}
  - {name: with a secret it is decided in full, profile: p, tool: http_request, sent_by: code_with_secret,
     args: {url: "https://git.example/a/info/refs"}, expect: ask, rules: []}
  - {name: a push is held, profile: p, tool: http_request, sent_by: code,
     args: {url: "https://git.example/a/git-receive-pack", method: POST}, expect: ask, rules: [push]}
  - {name: a database is reached, profile: p, tool: http_request, sent_by: code,
     args: {url: "tcp://db.example:5432", method: CONNECT}, expect: allow}
  - {name: an unlisted host must be opened first, profile: p, tool: http_request, sent_by: code,
     args: {url: "https://new.example/"}, expect: ask, reason: other_hosts}
  - {name: and its rules still bind, profile: p, tool: http_request, sent_by: code,
     args: {url: "https://new.example/", method: DELETE}, expect: deny, rules: [no-delete]}
