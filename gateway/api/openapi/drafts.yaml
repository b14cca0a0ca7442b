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
    parameters: &name [{$ref: "#/components/parameters/Name"}]
    get:
      operationId: getDraft
      summary: One open draft, for people
      tags: [Approving]
      parameters: &agent [{$ref: "#/components/parameters/Agent"}]
      responses: &draft
        "200":
          description: The draft.
          content: {application/json: {schema: {$ref: "#/components/schemas/Draft"}}}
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
  /v1/drafts/{name}/stop:
    parameters: *name
    post:
      operationId: stopDraft
      summary: End a draft's calls and background processes, and keep its files
      description: For its agent's owner, and admins. The agent's next call says who did it, and why.
      tags: [Approving]
      parameters: *agent
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {comment: {$ref: "#/components/schemas/Comment"}}}
      responses: *draft
  /v1/drafts/{name}/calls:
    parameters: *name
    get:
      operationId: listDraftCalls
      summary: A draft's calls, since it opened or last landed whole
      tags: [Approving]
      parameters:
        - {$ref: "#/components/parameters/Agent"}
        - &kind {name: kind, in: query, schema: {type: string, enum: [command, file, submission], default: command}}
        - &failed {name: failed, in: query, description: "1: only those that did not succeed.", schema: {type: integer}}
        - {$ref: "#/components/parameters/Limit"}
        - {$ref: "#/components/parameters/Cursor"}
      responses: &calls
        "200":
          description: Newest first.
          content: {application/json: {schema: {$ref: "#/components/schemas/DraftCalls"}}}
  /v1/drafts/{name}/hosts:
    parameters: *name
    get:
      operationId: listDraftHosts
      summary: The hosts that those calls have recorded
      tags: [Approving]
      parameters: *agent
      responses: &hosts
        "200":
          description: Those of background processes too.
          content:
            application/json:
              schema:
                type: object
                required: [contacted, refused, incomplete]
                properties:
                  contacted: {type: array, items: {type: string}}
                  refused: {type: array, items: {type: string}}
                  incomplete: {type: boolean, description: "There were more, or some have been erased."}
  /v1/drafts/{name}/looks:
    parameters: *name
    post:
      operationId: lookAtDraft
      summary: See what a draft has changed so far
      description: Its agent notices nothing. 409 if its changes cannot be shown, with the cause.
      tags: [Approving]
      parameters: *agent
      responses:
        "200":
          description: An outline, as of an action. `base` leads to its entries, patches and files.
          content:
            application/json:
              schema:
                type: object
                required: [id, base, taken_at, change_totals, commits, refs, processes]
                properties:
                  id: {type: string, description: It stays the same while the changed files do.}
                  base: {type: string}
                  taken_at: {$ref: "#/components/schemas/Time"}
                  changes: {type: array, maxItems: 0}
                  change_totals: {$ref: "#/components/schemas/ChangeTotals"}
                  commits: {type: array, items: {$ref: "#/components/schemas/Commit"}}
                  refs: {type: array, items: {$ref: "#/components/schemas/Ref"}}
                  left_out: {$ref: "#/components/schemas/LeftOut"}
                  processes: {type: array, items: {type: object}, description: "Each has `pid` and `command`."}
                  hosts: {type: object, description: Those that no call has recorded yet.}
                  notice: {type: string}
  /v1/drafts/{name}/looks/{look}/changes:
    parameters: &look
      - {$ref: "#/components/parameters/Name"}
      - {name: look, in: path, required: true, schema: {type: string}}
    get:
      operationId: listLookChanges
      summary: The changed files of a look
      description: As for an action. 404 once newer looks have taken its place.
      tags: [Approving]
      parameters:
        - &part {$ref: "#/components/parameters/Part"}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 10000, default: 100}}
        - {$ref: "#/components/parameters/Cursor"}
      responses: {"200": {$ref: "#/components/responses/Changes"}}
  /v1/drafts/{name}/looks/{look}/patch:
    parameters: *look
    get:
      operationId: getLookPatch
      summary: Download a look as a patch
      tags: [Approving]
      parameters: [*part, {name: path, in: query, schema: {type: string}}]
      responses:
        "200": &patch {$ref: "#/components/responses/Patch"}
        "206": *patch
  /v1/drafts/{name}/looks/{look}/file:
    parameters: *look
    get:
      operationId: getLookFile
      summary: Download a changed file of a look
      tags: [Approving]
      parameters:
        - *part
        - {name: path, in: query, required: true, schema: {type: string}}
        - {name: side, in: query, required: true, schema: {type: string, enum: [old, new]}}
      responses:
        "200": &file {$ref: "#/components/responses/ChangedFile"}
        "206": *file
  /v1/actions/{id}/calls:
    parameters: &id [{$ref: "#/components/parameters/Id"}]
    get:
      operationId: listSubmissionCalls
      summary: The calls in its draft that led to a submission
      tags: [Approving]
      parameters:
        - *kind
        - *failed
        - {$ref: "#/components/parameters/Limit"}
        - {$ref: "#/components/parameters/Cursor"}
      responses: *calls
  /v1/actions/{id}/hosts:
    parameters: *id
    get:
      operationId: listSubmissionHosts
      summary: The hosts that a submission's draft reached, or was refused
      tags: [Approving]
      responses: *hosts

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
        call: {$ref: "#/components/schemas/DraftCall", description: "For people. Its open command, or else its last."}
        stopped:
          type: object
          description: For people. Its last Stop, until its agent's next call.
          properties: {by: {type: string}, at: *time, comment: {type: string}}
        you: {type: object, properties: {may_stop: {type: boolean}, may_discard: {type: boolean}}}

    DraftCall:
      type: object
      required: [id, tool, status, at, summary, text, reason]
      properties:
        id: {type: string}
        tool: {type: string}
        status: {type: string}
        at: *time
        summary: {type: [string, "null"], description: One line that is safe to show. Null once erased.}
        text: {type: [string, "null"], description: "The first 2 KB of its command, code or summary."}
        reason: {type: [string, "null"]}
        exit_code: {type: integer}
        limit: {type: string, description: The one that it reached.}
        gate: {$ref: "#/components/schemas/Gate"}
        votes: {type: array, items: {type: object}, description: "Of a submission: `{user, verdict, gate, at}`."}

    DraftCalls:
      type: object
      required: [calls, totals, since, next_cursor]
      properties:
        calls: {type: array, items: {$ref: "#/components/schemas/DraftCall"}}
        totals:
          type: object
          properties:
            commands: &count {type: integer}
            failed_commands: *count
            files: *count
            failed_files: *count
            submissions: *count
        since:
          type: object
          description: When the draft was opened, or the submission that last landed all of it.
          properties: {at: *time, submission: {type: string}}
        next_cursor: {type: [string, "null"]}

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
