version: 1
profiles:
  careful:
    file_write: true
    mounts: {/data: /srv/data}
    hide: [.env]
    rules:
      - id: look
        effect: allow
        command: [ls *, wc *, echo *, cat *, cd *, "[ *", read *, printf *, git add *, git log *,
                  rm build/*, timeout 60 make, 'git commit -m "work in progress"', sh job.sh]
      - {id: output, effect: allow, tool: write_file, path: out/}
      - {id: no-push, effect: deny, command: git push, reason: Open a pull request instead.}
      - {id: ci, effect: deny, tool: write_file, path: .github/**}
  open:
    extends: careful
    approval_required: false
  reviewed:
    file_write: review
    approval_required: false
  confined:
    file_write: [out/**]
    hide: [.env]
    approval_required: false
  confined-caller:
    extends: confined
    caller_tools: [shell]
  hooked:
    extends: careful
    workspace: /home/ana/site
    caller_tools: [shell, read_file, write_file]
    approval_required: false
    rules:
      - {id: manuals, effect: allow, tool: read_file, path: /usr/share/doc/**}
      - {id: notes, effect: deny, path: /home/ana/site/notes.txt}
