# yaml-language-server: $schema=../../docs/policy.schema.json
# An agent that analyses data. Its code runs unasked, because it has no network, the data is
# read-only, and whatever it changes outside drafts/ waits for a person.
version: 1
agents:
  analyst: analysis
profiles:
  analysis:
    network: none
    mounts: {/data: /srv/datasets}
    file_write: review
    approval_required: false
    tools: [execute_python, read_file, list_files, write_file]
    env: {TZ: UTC}
    limits: {timeout: 2m, memory: 2GB, output: 256KB}
    rules:
      - {id: drafts, effect: allow, tool: write_file, path: drafts/**}
      - id: reports
        effect: ask
        tool: write_file
        path: reports/**
        approval: {groups: [data-owners], expires: 1d}
