version: 1
profiles:
  free:
    file_write: draft
    approval_required: false
    hide: [.env]
    scratch: [tmp/]
    workspace_roots: /srv/repos
    toolchains: [/opt/node22]
    git: {name: Coding agent}
    limits: {drafts: 2}
    rules:
      - {id: locks, effect: ask, tool: write_file, path: "*.lock", approval: {groups: [owners]}}
      - {id: ci, effect: deny, tool: write_file, path: .github/**}
      - {id: docs, effect: allow, tool: write_file, path: docs/**}
      - {id: dotfiles, effect: ask, tool: write_file, path: /home/sandbox/.*}
  watched:
    file_write: draft
    tools: [shell, write_file]
    rules:
      - {id: keys, effect: ask, tool: write_file, args: {content: {regex: PRIVATE KEY}}}
      - {id: leads, effect: ask, tool: submit_draft, approval: {groups: [leads]}}
      - {id: keep, effect: deny, tool: discard_draft}
  hooked: {file_write: draft, approval_required: false, caller_tools: [write_file]}
  reviewed: {file_write: review, approval_required: false}
  budgeted:
    file_write: draft
    rules:
      - {id: notes, effect: allow, tool: write_file, path: notes/**, budget: {max: 5, per: 1h}}
      - {id: submits, effect: allow, tool: submit_draft}
