policy: drafts.policy.yaml
tests:
  # A question about written files waits for the submission.
  - {profile: free, tool: write_file, args: {path: a.lock, content: ""}, expect: allow}
  - {profile: free, tool: shell, args: {command: "echo > a.lock"}, expect: allow}
  - {profile: free, tool: shell, args: {command: "echo > $FILE"}, expect: allow}
  - {profile: free, tool: submit_draft, args: {summary: s}, changes: [a.lock], expect: ask,
     rules: [locks]}
  - {profile: free, tool: submit_draft, args: {summary: s}, changes: [a], expect: ask,
     reason: 'Profile "free" has a person review each draft'}
  - {profile: free, tool: submit_draft, args: {summary: s}, changes: [docs/a], expect: allow}
  - {profile: free, tool: submit_draft, args: {summary: s}, changes: [docs/a, a], expect: ask}

  # What is denied is refused at once, and again whichever program wrote it.
  - {profile: free, tool: write_file, args: {path: .github/a, content: ""}, expect: deny}
  - {profile: free, tool: shell, args: {command: "echo > .env"}, expect: deny}
  - {profile: free, tool: shell, args: {command: "cp a .github/a"}, expect: allow}
  - {profile: free, tool: submit_draft, args: {summary: s}, changes: [a, .github/a], expect: deny}
  - {profile: free, tool: submit_draft, args: {summary: s}, changes: [.env], expect: deny}

  - {profile: free, tool: shell, args: {command: "echo > /home/sandbox/.npmrc"}, expect: allow}
  - {profile: free, tool: shell, args: {command: "echo > /home/other/.npmrc"}, expect: deny}

  # The file tools reach the draft's own folders, and nobody else's.
  - {profile: free, tool: write_file, args: {path: /tmp/try.py, content: ""}, expect: allow}
  - {profile: free, tool: read_file, args: {path: /home/sandbox/.npmrc}, expect: allow}
  - {profile: free, tool: read_file, args: {path: /run/assent/output/1.log}, expect: allow}
  - {profile: free, tool: write_file, args: {path: /run/assent/output/1.log, content: ""}, expect: deny}
  - {profile: free, tool: read_file, args: {path: /tmp/../etc/passwd}, expect: deny}
  - {profile: free, tool: write_file, args: {path: /home/sandbox/.npmrc, content: ""}, expect: ask,
     rules: [dotfiles]}
  - {profile: reviewed, tool: read_file, args: {path: /tmp/a}, expect: deny}

  # Only the call has the content.
  - {profile: watched, tool: write_file, args: {path: a, content: "PRIVATE KEY"}, expect: ask,
     rules: [keys]}
  - {profile: watched, tool: write_file, args: {path: a, content: ""}, expect: ask, rules: []}

  # A submission is asked about once, at its diff.
  - {profile: watched, tool: submit_draft, args: {summary: s}, expect: allow}
  - {profile: watched, tool: submit_draft, args: {summary: s}, changes: [a], expect: ask,
     rules: [keys, leads]}
  - {profile: watched, tool: update_draft, expect: ask}
  - {profile: watched, tool: discard_draft, expect: deny, rules: [keep]}

  # A caller writes to no draft, so nothing would review it later.
  - {profile: hooked, tool: write_file, args: {path: a, content: ""}, expect: ask}

  - {profile: reviewed, tool: submit_draft, args: {summary: s}, expect: deny}
  - {profile: reviewed, tool: show_draft, expect: deny}

  # Neither a budget nor an allow that names the tool waives the review.
  - {profile: budgeted, tool: write_file, args: {path: notes/a, content: ""}, expect: allow}
  - {profile: budgeted, tool: submit_draft, args: {summary: x}, changes: [notes/a], expect: ask}
