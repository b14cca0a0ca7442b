# yaml-language-server: $schema=../../docs/policy.schema.json
# The agent runs code unasked, with no network. What a run changes waits for a person.
version: 1
agents:
  coder: reviewed
profiles:
  reviewed:
    network: none
    file_write: review
    approval_required: false
    tools: [execute_python, shell, read_file, list_files]
