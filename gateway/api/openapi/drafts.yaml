# Drafts, and what a change set does to git.
paths:
  /v1/drafts:
    get:
      operationId: listDrafts
      summary: The drafts that are open
      tags: [Agents]
      responses:
        "200":
          description: An agent's own; for a person, everybody's. Oldest first.
          content:
            application/json:
              schema:
                type: object
                required: [drafts]
                properties:
                  drafts: {type: array, items: {$ref: "#/components/schemas/Draft"}}
  /v1/drafts/{name}:
    parameters: [{$ref: "#/components/parameters/Name"}]
    delete:
      operationId: discardDraft
      summary: Discard a draft, with all its work that has not been applied
      description: >-
        For its agent's owner, and admins. Give its id, or its name and the `agent`. An agent calls
        the tool `discard_draft`.
      tags: [Agents]
      parameters: [{$ref: "#/components/parameters/Agent"}]
      responses:
        "200":
          description: It is discarded.
          content: {application/json: {schema: {$ref: "#/components/schemas/Draft"}}}

components:
  parameters:
    Draft: {name: draft, in: query, schema: {$ref: "#/components/schemas/DraftName"}}
    Workspace: {name: workspace, in: query, schema: {$ref: "#/components/schemas/Workspace"}}

  schemas:
    DraftName:
      type: [string, "null"]
      pattern: "^[A-Za-z0-9_-]{1,64}$"
      description: "Under `file_write: draft`, the draft to work in. The default is `main`."
    Workspace:
      type: [string, "null"]
      description: The folder to open a new draft on, by its path or its name in `workspace_roots`.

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
        change_totals: &totals {$ref: "#/components/schemas/ChangeTotals"}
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
        change_totals: *totals
        repository: *repository

    Index:
      type: object
      description: Git's index, by the ids of its trees.
      additionalProperties: true
      required: [changes]
      properties: {old: *target, new: *target, changes: *changes, change_totals: *totals, repository: *repository}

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
