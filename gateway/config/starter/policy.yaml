# What each agent may do. After a change, run `assent policy check` on this file,
# then send SIGHUP to the gateway.
version: 1

# An agent gets its profile here, or from `assent agent add NAME --profile PROFILE`.
# An agent with neither is denied everything.
#
# agents:
#   research-bot: read-only
#   site-bot: {profile: reviewed, owner: ana}   # an owner cannot approve their own agent

profiles:
  # Works freely in a private draft of its workspace: edits, runs the tests, commits. A
  # person reviews the result once, and only then does it reach the real files.
  coding:
    # workspace: /home/me/project  # by default, a folder of its own under workspaces/
    # toolchains: [/home/me/.nvm]  # or .rustup, a conda environment: shown read-only
    network: none                  # to install packages, list your registry's hosts
    file_write: draft
    approval_required: false       # nobody is asked about what it does in the draft
    hide: [.env, .env.local]       # whole paths, so name others too, such as web/.env
    approval: {quorum: 1, expires: 1d}

  # Looks and computes, and changes nothing. Nobody is asked: the sandbox has no
  # network and a read-only workspace, whatever the code tries.
  read-only:
    network: none
    file_write: false
    approval_required: false

  # A person approves each command and script before it runs, and then the diff,
  # if it changed any file. Looking around needs nobody.
  reviewed:
    network: none                 # or a list: [api.example.com, "*.example.org"]
    file_write: review            # false | true | review | draft | ["out/**"]
    approval_required: true       # make this false to be asked about diffs only
    approval: {quorum: 1, expires: 1h}
    rules:                        # deny beats ask beats allow, in any order
      - {id: read-files, effect: allow, tool: [read_file, list_files]}
      - {id: look-around, effect: allow, command: ["ls *", "cat *", "wc *", "pwd"]}

  # Writes to its workspace unasked. Still sandboxed, still logged.
  trusted:
    network: none                 # `any` opens the public internet
    file_write: true
    approval_required: false
    limits: {timeout: 5m, memory: 2GB}
