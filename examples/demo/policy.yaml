version: 1
agents:
  coder: coding
profiles:
  coding:
    network: none
    file_write: draft         # it works in a private copy; a person reviews the result once
    approval_required: false  # so nobody is asked about each command
    rules:
      - id: keep-ci
        effect: deny
        tool: write_file
        path: .github/**
        reason: These files run outside the sandbox.
