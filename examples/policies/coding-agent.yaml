# yaml-language-server: $schema=../../docs/policy.schema.json
# An agent that works on a repository. It edits, runs the tests and commits in a private draft,
# unasked. A person reviews the whole task once, when the agent submits it.
version: 1

agents:
  coder: coding

profiles:
  coding:
    network: none
    file_write: draft
    approval_required: false
    hide: [.env]
    scratch: [tmp/**]
    git: {name: Coding agent, email: coder@example.com}
    approval: {expires: 1d}
    # These bind the submitted files and each commit, whichever program wrote them.
    rules:
      - id: dependencies
        effect: ask
        tool: write_file
        path: ["**/package.json", "**/requirements.txt"]
        approval: {groups: [maintainers]}

      - id: automation
        effect: deny
        tool: write_file
        path: [.github/**]
        reason: These files run outside the sandbox.
