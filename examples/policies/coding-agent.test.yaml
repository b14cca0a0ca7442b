policy: coding-agent.yaml
tests:
  - {name: runs the tests, agent: coder, tool: shell,
     args: {command: "make test 2>&1 | tail -20"}, expect: allow}
  - {name: edits and commits, agent: coder, tool: shell,
     args: {command: "sed -i s/a/b/ $FILES > $LOG && git commit -am 'Fix it'"}, expect: allow}
  - {name: changes dependencies in its draft, agent: coder, tool: write_file,
     args: {path: "src/package.json", content: "{}"}, expect: allow}
  - {name: a task is reviewed once, agent: coder, tool: submit_draft,
     args: {summary: "Fix the parser"}, changes: [src/main.c, tests/main.c], expect: ask}
  - {name: dependencies need a maintainer, agent: coder, tool: submit_draft,
     args: {summary: "Add a package"}, changes: [src/package.json], expect: ask,
     rules: [dependencies]}
  - {name: cannot change CI, agent: coder, tool: shell,
     args: {command: "echo > .github/workflows/ci.yml"}, expect: deny, rules: [automation]}
  - {name: nor submit such a change, agent: coder, tool: submit_draft,
     args: {summary: "Speed up CI"}, changes: [.github/workflows/ci.yml], expect: deny}
  - {name: cannot read secrets, agent: coder, tool: read_file,
     args: {path: "src/../.env"}, expect: deny}
