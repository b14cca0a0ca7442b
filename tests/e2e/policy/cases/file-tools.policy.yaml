version: 1
profiles:
  ruled:
    file_write: true
    approval_required: [write_file, read_file]
    rules:
      - {id: out, effect: allow, tool: write_file, path: "out/**"}
      - {id: python, effect: allow, tool: "e*"}
      - {id: notes, effect: allow, tool: edit_file, path: notes.md}
      - {id: lock, effect: deny, tool: write_file, args: {path: out/lock}}
      - {id: keys, effect: deny, tool: read_file, path: "**/keys/**"}
      - {id: mail, effect: ask, tool: read_file, path: "out/mail/**"}
  content:
    file_write: true
    approval_required: false
    rules:
      - {id: no-keys, effect: deny, tool: write_file, args: {content: {glob: "*KEY*"}}}
  listed: {file_write: true, approval_required: false, tools: [write_file, "*_files"]}
  unlisted: {file_write: true, approval_required: false, tools: [read_file, "e*"]}
  read-only: {approval_required: [search_files]}
  drafting:
    file_write: draft
    approval_required: false
    rules:
      - {id: ci, effect: ask, path: "ci/**"}
      - {id: no-patching, effect: ask, tool: edit_file, path: "vendor/**"}
  hooked: {file_write: true, approval_required: false, caller_tools: [write_file, read_file, shell]}
  own:
    approval_required: false
    caller_tools: [edit_file, "search_*", submit_draft]
    rules:
      - {id: no-writes, effect: deny, tool: [write_file, read_file]}
      - {id: no-paths, effect: deny, path: "**"}
