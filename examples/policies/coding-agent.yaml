# yaml-language-server: $schema=../../docs/policy.schema.json
# An agent that works on a repository. It reads, edits the source and runs the tests unasked.
version: 1
agents:
  coder: coding
profiles:
  coding:
    network: none
    file_write: true
    hide: [.env]
    limits: {timeout: 5m, memory: 2GB}
    rules:
      - {id: read, effect: allow, tool: [read_file, list_files]}
      - id: look-around
        effect: allow
        command: [ls *, cat *, grep *, head *, tail *, wc *, pwd, git status *, git diff *, git log *]

      # The tests run code that the agent wrote. The sandbox and the path rules hold against that.
      - {id: tests, effect: allow, command: [make, make test]}
      - {id: edit, effect: allow, tool: write_file, path: [src/**, tests/**, docs/**]}
      - id: dependencies
        effect: ask
        tool: write_file
        path: ["**/package.json", "**/requirements.txt"]
        approval: {groups: [maintainers]}
      - {id: no-push, effect: deny, command: git push, reason: Ask a person to open a pull request.}
      - id: automation
        effect: deny
        tool: write_file
        path: [.github/**, .git/hooks/**, .git/config]
        reason: These files run outside the sandbox.
