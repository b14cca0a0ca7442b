policy: file-tools.policy.yaml
tests:
  - {name: an allow for writes, profile: ruled, tool: edit_file, args: {path: out/a, old: a, new: b}, expect: allow, rules: [out]}
  - {name: the list of what is asked, profile: ruled, tool: edit_file, args: {path: a, old: a, new: b}, expect: ask}
  - {name: the glob is for another tool, profile: ruled, tool: execute_python, args: {code: x}, expect: allow}
  - {name: an allow for edits, profile: ruled, tool: edit_file, args: {path: notes.md, old: a, new: b}, expect: allow}
  - {name: is not for writes, profile: ruled, tool: write_file, args: {path: notes.md, content: x}, expect: ask}
  - {name: a deny on an argument, profile: ruled, tool: edit_file, args: {path: out/lock, old: a, new: b}, expect: deny, rules: [lock]}
  - {name: an edit reads, profile: ruled, tool: edit_file, args: {path: out/keys/a, old: a, new: b}, expect: deny, rules: [keys]}
  - {name: and is asked about as a read, profile: ruled, tool: edit_file, args: {path: out/mail/a, old: a, new: b}, expect: ask}
  - {name: a search needs no approval, profile: ruled, tool: search_files, args: {pattern: a}, expect: allow}
  - {name: a deny for reads, profile: ruled, tool: search_files, args: {pattern: a, path: keys}, expect: deny}
  - {name: content cannot be pieced together, profile: content, tool: edit_file, args: {path: a, old: a, new: b}, expect: deny, reason: write_file does}
  - {name: offered with write_file, profile: listed, tool: edit_file, args: {path: a, old: a, new: b}, expect: allow}
  - {name: not offered by a glob, profile: listed, tool: search_files, args: {pattern: a}, expect: deny}
  - {name: offered with read_file, profile: unlisted, tool: search_files, args: {pattern: a}, expect: allow}
  - {name: nor by this glob, profile: unlisted, tool: edit_file, args: {path: a, old: a, new: b}, expect: deny}
  - {name: nothing can be written, profile: read-only, tool: edit_file, args: {path: a, old: a, new: b}, expect: deny}
  - {name: asked about by name, profile: read-only, tool: search_files, args: {pattern: a}, expect: ask}
  - {name: asked about at the submission, profile: drafting, tool: edit_file, args: {path: ci/a, old: a, new: b}, expect: allow}
  - {name: which knows no edits, profile: drafting, tool: edit_file, args: {path: vendor/a, old: a, new: b}, expect: ask}
  - {name: the caller writes, profile: hooked, tool: edit_file, args: {path: a, old: a, new: b}, expect: deny}
  - {name: the caller reads, profile: hooked, tool: search_files, args: {pattern: a}, expect: deny}
  - {name: its own timeout, profile: hooked, tool: shell, args: {command: ls, timeout: soon}, expect: allow}
  - {name: its own range, profile: hooked, tool: read_file, args: {path: a, lines: 1-5}, expect: allow}
  - {name: its own edit_file, profile: own, tool: edit_file, args: {path: 7}, expect: allow}
  - {name: its own search_files, profile: own, tool: search_files, args: {query: a}, expect: allow}
  - {name: its own submit_draft, profile: own, tool: submit_draft, args: {to: editor}, expect: allow}
  - {name: ours is bound, profile: own, tool: read_file, args: {path: a}, expect: deny, rules: [no-paths, no-writes]}
  - {name: a read does not wait, profile: drafting, tool: read_file, args: {path: ci/a}, expect: ask}
  - {name: a hash confirms a guess, profile: ruled, tool: write_file, expect: deny, rules: [keys],
     args: {path: out/keys/a, content: x,
            if_sha256: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}}
