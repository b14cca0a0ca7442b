version: 1
profiles:
  p:
    network: [git.example, "db.example:5432"]
    other_hosts: ask
    tools: [shell]
    rules:
      - {id: push, effect: ask, host: git.example, method: POST, url_path: /*/git-receive-pack}
      - {id: no-delete, effect: deny, host: [git.example, new.example], method: DELETE}
