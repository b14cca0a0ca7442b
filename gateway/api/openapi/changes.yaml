# A change set: its entries, its patches and its files.
paths:
  /v1/actions/{id}/changes:
    parameters: &id [{$ref: "#/components/parameters/Id"}]
    get:
      operationId: listChanges
      summary: The changed files, in the order in which to review them
      tags: [Approving]
      parameters:
        - &part {$ref: "#/components/parameters/Part"}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 10000, default: 100}}
        - $ref: "#/components/parameters/Cursor"
        - &unfold {$ref: "#/components/parameters/Unfold"}
      responses: {"200": {$ref: "#/components/responses/Changes"}}
  /v1/actions/{id}/patch:
    parameters: *id
    get:
      operationId: getPatch
      summary: Download the changes as a patch for git apply
      tags: [Approving]
      parameters:
        - *part
        - {name: path, in: query, description: Only this file. Then `Range` is honoured., schema: {type: string}}
        - *unfold
      responses:
        "200": &patch {$ref: "#/components/responses/Patch"}
        "206": *patch
  /v1/actions/{id}/file:
    parameters: *id
    get:
      operationId: getChangedFile
      summary: Download a changed file, as it was or as it would be
      description: Honours `Range`.
      tags: [Approving]
      parameters:
        - *part
        - {name: path, in: query, required: true, description: Either name of a move., schema: {type: string}}
        - {name: side, in: query, required: true, schema: {type: string, enum: [old, new]}}
        - *unfold
      responses:
        "200": &file {$ref: "#/components/responses/ChangedFile"}
        "206": *file

components:
  parameters:
    Part:
      name: part
      in: query
      description: "`commits/N`, `refs/N`, `staged/N` (from 0) or `previews/STEP`. Without it, the set's own files."
      schema: {type: string}
    Unfold:
      name: unfold
      in: query
      description: With 1, the files of .git that a set from 0.1.0 has folded are listed one by one.
      schema: {type: integer, enum: [0, 1]}
    Outline:
      name: view
      in: query
      description: With `outline`, every list of changes is empty, and only its totals are given.
      schema: {type: string, enum: [outline]}

  responses:
    Changes:
      description: A page of entries, without `diff`. A move is one entry.
      content:
        application/json:
          schema:
            type: object
            required: [changes, totals, next_cursor]
            properties:
              changes: {type: array, items: {$ref: "#/components/schemas/ListedChange"}}
              totals: {$ref: "#/components/schemas/ChangeTotals"}
              next_cursor: {$ref: "#/components/schemas/Cursor"}
    Patch:
      description: The patch, or the range of it.
      headers:
        Assent-Excerpt:
          description: Present if it is made from the log's excerpts, which may be cut.
          schema: {type: boolean}
      content: {text/x-diff: {schema: {type: string, format: binary}}}
    ChangedFile:
      description: The file, or the range of it.
      content: {"*/*": {schema: {type: string, format: binary}}}

  schemas:
    ListedChange:
      type: object
      required: [path, kind]
      properties: &entry
        path: {type: string}
        kind: {type: string, enum: [added, modified, deleted]}
        old_mode: &text {type: [string, "null"]}
        new_mode: *text
        old_hash: *text
        new_hash: *text
        old_bytes: {type: [integer, "null"]}
        new_bytes: {type: [integer, "null"]}
        old_lines: {type: integer}
        new_lines: {type: integer}
        old_media_type: {type: string, description: "Of binary content, by its first bytes."}
        new_media_type: {type: string}
        binary: {type: boolean}
        added_lines: {type: integer}
        removed_lines: {type: integer}
        diff_bytes: {type: integer, description: The size of its patch.}
        truncated: {type: boolean, description: "Its `diff` is cut. In a list of changes, its patch is."}
        coarse: {type: boolean, description: "Its patch is whole, but may not be the shortest."}
        withheld: {type: boolean, description: The profile hides one side of it.}
        hidden_characters: {type: boolean, description: Its name or an added line has some.}
        renamed_from: {type: string, description: "Of an added file, the deleted one that it was moved from."}
        renamed_to: {type: string, description: "Of that deleted file, the added one."}
        similarity: {type: integer, description: "Of a move, in percent."}
        ignored: {type: boolean, description: The workspace's ignore rules name it.}
        category: {type: string, enum: [source, generated, ignored]}
        runs_later:
          type: string
          description: Why it may run outside the sandbox once it is applied.
          enum: [ci, hook, config, install, executable, link, dependencies]
        folded: {type: boolean}
        files: {type: integer, description: How many a folded entry stands for.}

    Change:
      type: object
      required: [path, kind, diff]
      properties:
        <<: *entry
        diff: {type: [string, "null"], description: An excerpt. The patch has it whole.}

    ChangeTotals:
      type: object
      required: [files, runs_later, whole]
      properties:
        files: {type: integer, description: A move counts once.}
        folders: {type: integer, description: "How many of those are folders that come or go, if any."}
        added_lines: {type: integer}
        removed_lines: {type: integer}
        runs_later: {type: object, additionalProperties: {type: integer}, description: Files by reason.}
        hidden_characters: {type: integer, description: How many files have some.}
        whole: {type: boolean, description: False if only the log's excerpts are at hand.}
