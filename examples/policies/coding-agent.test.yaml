policy: coding-agent.yaml
tests:
  - {name: reads the history, agent: coder, tool: shell,
     args: {command: "git log --oneline | head -5"}, expect: allow}
  - {name: runs the tests, agent: coder, tool: shell,
     args: {command: "make test 2>&1 | tail -20"}, expect: allow}
  - {name: reads a file, agent: coder, tool: read_file, args: {path: "src/main.c"}, expect: allow}
  - {name: edits the source, agent: coder, tool: write_file,
     args: {path: "src/main.c", content: ""}, expect: allow}
  - {name: anything else is asked about, agent: coder, tool: shell,
     args: {command: "pip install requests"}, expect: ask}
  - {name: cannot push, agent: coder, tool: shell,
     args: {command: "make test && git -C . push"}, expect: deny, rules: [no-push]}
  - {name: cannot change CI, agent: coder, tool: shell,
     args: {command: "echo > .github/workflows/ci.yml"}, expect: deny}
  - {name: dependencies need a maintainer, agent: coder, tool: write_file,
     args: {path: "src/package.json", content: "{}"}, expect: ask, rules: [dependencies]}
  - {name: cannot read secrets, agent: coder, tool: read_file,
     args: {path: "src/../.env"}, expect: deny}
