# Drafts, and what a change set does to git.
components:
  schemas:
    Draft:
      type: object
      required: [id, name, agent, state, opened_at, used_at, submissions]
      properties:
        id: {type: string, pattern: "^drf_[0-9a-f]{32}$"}
        name: {type: string}
        agent: {type: string}
        workspace: {type: string, description: For people. The folder on the gateway's host.}
        state:
          type: string
          enum: [idle, busy, submitted, unreachable, discarded]
          description: "`unreachable`: no node that is up has its files."
        opened_at: &time {$ref: "#/components/schemas/Time"}
        used_at: *time
        submissions: {type: array, items: {type: string}, description: The ids of those that are open.}

    Ref:
      type: object
      additionalProperties: true
      required: [name, old, new]
      properties:
        name: {type: string, examples: [refs/heads/main, HEAD]}
        old: &target {type: [string, "null"], description: "An id, or for HEAD a ref's name."}
        new: *target
        removed_commits: {type: integer, description: How many commits it no longer reaches.}
        changes: &changes {type: array, items: {$ref: "#/components/schemas/Change"}}
        repository: &repository {type: string, description: "Its folder, unless that is the workspace."}

    Commit:
      type: object
      additionalProperties: true
      required: [ref, id, author, message, changes]
      properties:
        ref: {type: string}
        id: {type: string}
        author: {type: string}
        message: {type: string}
        changes: *changes
        repository: *repository

    Index:
      type: object
      description: Git's index, by the ids of its trees.
      additionalProperties: true
      required: [changes]
      properties: {old: *target, new: *target, changes: *changes, repository: *repository}

    LeftOut:
      type: object
      required: [count, paths]
      properties:
        count: {type: integer, description: Of files.}
        at_least: {type: boolean}
        paths:
          type: array
          items:
            type: object
            required: [path, reason, count]
            properties:
              path: {type: string, description: That of a folder ends in `/`.}
              reason: {type: string, examples: [ignored, scratch, git]}
              count: {type: integer}
              at_least: {type: boolean}
