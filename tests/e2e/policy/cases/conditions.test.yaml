policy: conditions.policy.yaml
tests:
  - {name: allowed path, profile: web, tool: http_request,
     args: {url: "https://API.example.com.:443/v1/a?b#c"}, expect: allow, rules: [api]}
  - {name: method ignores case, profile: web, tool: http_request,
     args: {url: "https://api.example.com/v1/a", method: "head"}, expect: allow}
  - {name: other method, profile: web, tool: http_request,
     args: {url: "https://api.example.com/v1/a", method: "post"}, expect: ask}
  - {name: allow means web ports, profile: web, tool: http_request,
     args: {url: "https://api.example.com:8443/v1/a"}, expect: ask}
  - {name: deny means every port, profile: web, tool: http_request,
     args: {url: "https://a.b.internal.example.com:8443/"}, expect: deny, rules: [inside]}
  - {name: escaped dots, profile: web, tool: http_request,
     args: {url: "https://api.example.com/v1/%2e%2E/admin/a"}, expect: deny, rules: [admin]}
  - {name: escaped letter, profile: web, tool: http_request,
     args: {url: "https://api.example.com/%61dmin"}, expect: deny}
  - {name: escaped slash, profile: web, tool: http_request,
     args: {url: "https://api.example.com/v1/..%2Fadmin"}, expect: deny}
  - {name: lenient spelling, profile: web, tool: http_request,
     args: {url: "https://api.example.com//Admin;a/b"}, expect: deny}
  - {name: escaped slash spoils an allow, profile: web, tool: http_request,
     args: {url: "https://api.example.com/v1/..%2Fv2"}, expect: ask}
  - {name: userinfo, profile: web, tool: http_request,
     args: {url: "https://api.example.com@other.example/v1/a"}, expect: deny, reason: "userinfo"}
  - {name: other scheme, profile: web, tool: http_request,
     args: {url: "ftp://api.example.com/v1/a"}, expect: deny}
  - {name: any is only public, profile: web, tool: http_request,
     args: {url: "http://10.0.0.1/"}, expect: deny}
  - {name: loopback as one number, profile: web, tool: http_request,
     args: {url: "http://2130706433/"}, expect: deny}
  - {name: loopback by name, profile: web, tool: http_request,
     args: {url: "http://localhost/"}, expect: deny}
  - {name: literal address and port, profile: local, tool: http_request,
     args: {url: "http://0x7f.1:8080/"}, expect: allow}
  - {name: literal address alone, profile: local, tool: http_request,
     args: {url: "http://[::1]/"}, expect: deny}
  - {name: within bounds, profile: desk, tool: refund,
     args: {amount: 50, currency: "NO"}, expect: allow, rules: [small]}
  - {name: excluded bound, profile: desk, tool: refund,
     args: {amount: 0, currency: "EUR"}, expect: ask}
  - {name: not in the list, profile: desk, tool: refund,
     args: {amount: 5, currency: "USD"}, expect: ask}
  - {name: budget just fits, profile: desk, tool: refund,
     args: {amount: 0.2, currency: "EUR"}, expect: allow, spent: {small: 499.8}}
  - {name: budget spent, profile: desk, tool: refund,
     args: {amount: 1, currency: "EUR"}, expect: ask, spent: {small: 500}, reason: "budget"}
  - {name: missing satisfies an ask, profile: desk, tool: refund,
     args: {currency: "EUR"}, expect: ask, rules: [large], reason: "amount is missing"}
  - {name: dotted key, profile: desk, tool: mail,
     args: {to: [{address: "bo@example.com"}], subject: "Order 12"}, expect: allow}
  - {name: not, profile: desk, tool: mail,
     args: {to: [{address: "bo@example.net"}], subject: "Order 12"}, expect: deny, rules: [strangers]}
  - {name: not keeps a doubt, profile: desk, tool: mail,
     args: {to: [{address: 7}], subject: "Order 12"}, expect: deny, reason: "wrong type"}
  - {name: line break after the end, profile: desk, tool: mail,
     args: {to: [{address: "bo@example.com"}], subject: "Order 12\n"}, expect: ask}
  - {name: regex past its limit, profile: desk, tool: search,
     args: {text: "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!"}, expect: deny, rules: [slow], reason: "too hard"}
  - {name: count budget, profile: desk, tool: search,
     args: {text: "b"}, expect: allow, spent: {searches: 1}, rules: [searches]}
  - {name: count budget spent, profile: desk, tool: search,
     args: {text: "b"}, expect: ask, spent: {searches: 2}}
  - {name: upstream tool, profile: desk, tool: github__list_issues, args: {}, expect: ask}
  - {name: neither built in nor upstream, profile: desk, tool: github, args: {}, expect: deny}
  - {name: tools replace the built-in ones, profile: desk, tool: shell,
     args: {command: "ls"}, expect: deny}
  - {name: four tokens, profile: terse, tool: shell, args: {command: "ls"}, expect: allow}
  - {name: five tokens, profile: terse, tool: shell,
     args: {command: "pwd"}, expect: deny, reason: "tokens_per_action"}
