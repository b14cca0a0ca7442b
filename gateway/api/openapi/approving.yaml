# What an approver calls.
paths:
  /v1/inbox:
    get:
      operationId: getInbox
      summary: Pending actions, first those that you can decide
      tags: [Approving]
      parameters:
        - {name: show, in: query, schema: {type: string, enum: [all, yours, others]}}
        - $ref: "#/components/parameters/Agent"
        - $ref: "#/components/parameters/Tool"
        - {name: order, in: query, schema: {type: string, enum: [expiry, oldest, newest]}}
        - {name: limit, in: query, schema: {type: integer, minimum: 0, maximum: 500, default: 50}}
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: A page, and the totals.
          content: {application/json: {schema: {$ref: "#/components/schemas/Inbox"}}}
  /v1/actions/{id}/approve:
    parameters: &id [{$ref: "#/components/parameters/Id"}]
    post:
      operationId: approveAction
      summary: Approve a pending action
      description: 403 if you are not eligible. 409 if it is not pending, or the digest differs.
      tags: [Approving]
      parameters: [{$ref: "#/components/parameters/Outline"}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [digest]
              properties:
                <<: &vote
                  digest: {type: string}
                  comment: &comment {$ref: "#/components/schemas/Comment"}
                  assertion: {$ref: "#/components/schemas/Assertion"}
                grant: {$ref: "#/components/schemas/GrantOffer"}
      responses: &action {"200": {$ref: "#/components/responses/Action"}}
  /v1/actions/{id}/reject:
    parameters: *id
    post:
      operationId: rejectAction
      summary: Reject a pending action
      tags: [Approving]
      parameters: [{$ref: "#/components/parameters/Outline"}]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                <<: *vote
                notes: {$ref: "#/components/schemas/Notes"}
      responses: *action
  /v1/actions/{id}/edit:
    parameters: *id
    post:
      operationId: editAction
      summary: Replace a pending action with one that has other arguments
      description: Answers with the new action, which is decided afresh.
      tags: [Approving]
      parameters: [{$ref: "#/components/parameters/Outline"}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [digest, args]
              properties: {digest: {type: string}, args: {type: object}, comment: *comment}
      responses: *action
  /v1/actions/{id}/challenge:
    parameters: *id
    post:
      operationId: challengeVote
      summary: Begin a vote by passkey
      tags: [Approving]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [digest, verdict]
              properties:
                digest: {type: string}
                verdict: {type: string, enum: [approve, reject]}
                grant: {$ref: "#/components/schemas/GrantOffer"}
      responses:
        "200":
          description: The `options` are for `navigator.credentials.get`.
          content:
            application/json:
              schema:
                type: object
                required: [nonce, options]
                properties: {nonce: {type: string}, options: {type: object}}
  /v1/actions/{id}/repeats:
    parameters: *id
    get:
      operationId: listRepeats
      summary: Earlier actions with the same agent, tool and arguments
      tags: [Approving]
      responses:
        "200":
          description: Up to 10, newest first.
          content:
            application/json:
              schema:
                type: object
                required: [actions, since, partial]
                properties:
                  actions: &summaries {type: array, items: {$ref: "#/components/schemas/Summary"}}
                  since: &time {$ref: "#/components/schemas/Time"}
                  partial: {type: boolean}
  /v1/grants:
    get:
      operationId: listGrants
      summary: The grants that can still be used
      tags: [Approving]
      responses:
        "200":
          description: For an agent, its own.
          content:
            application/json:
              schema:
                type: object
                required: [grants]
                properties:
                  grants: {type: array, items: {$ref: "#/components/schemas/Grant"}}
                  suspended:
                    type: array
                    description: For people, those that cover nothing for now, each with its `reason`.
                    items: {$ref: "#/components/schemas/Grant"}
  /v1/grants/{id}/revoke:
    parameters: *id
    post:
      operationId: revokeGrant
      summary: Revoke a grant
      tags: [Approving]
      responses:
        "200":
          description: It is revoked.
          content:
            application/json:
              schema:
                type: object
                required: [id, revoked]
                properties: {id: {type: string}, revoked: {const: true}}
  /v1/chat/{channel}:
    post:
      operationId: receiveChatClick
      summary: A click in Slack, Mattermost or Discord
      description: The chat service calls this, in its own format and with its own signature.
      tags: [Approving]
      parameters: [{name: channel, in: path, required: true, schema: {type: string}}]
      requestBody:
        content:
          application/json: {schema: {type: object}}
          application/x-www-form-urlencoded:
            schema: {type: object, properties: {payload: {type: string}}}
      responses:
        "200": {description: What that service expects.}

components:
  schemas:
    Inbox:
      type: object
      required: [actions, next_cursor, totals, agents, tools, has_history, now, last_record]
      properties:
        actions: *summaries
        next_cursor: {$ref: "#/components/schemas/Cursor"}
        totals:
          type: object
          properties: {pending: {type: integer}, yours: {type: integer}, matching: {type: integer}}
        agents: &tallies
          type: array
          items: {type: object, properties: {name: {type: string}, count: {type: integer}}}
        tools: *tallies
        has_history: {type: boolean}
        now: *time
        last_record: {type: integer}
    GrantOffer:
      type: object
      description: Approves like calls too. Without `match`, those with the very same arguments.
      properties:
        for: {type: string, examples: [1h]}
        uses: {type: integer, minimum: 1}
        match: &match
          type: object
          properties:
            command: {type: [string, array], items: {type: string}, minItems: 1, maxItems: 32}
            path: {type: string}
            host: {type: string}
            url_path: {type: string}
            method: {type: string}
            args: {type: object}
    Grant:
      type: object
      required: [id, agent, tool, expires_at, uses_left, used, action, granted_by, scripts]
      properties:
        id: {type: string}
        agent: {type: string}
        tool: {type: string}
        match: *match
        args: {type: object}
        expires_at: *time
        uses_left: {type: [integer, "null"]}
        used: {type: integer}
        action: {type: string, description: The action whose approval made it.}
        granted_by: {$ref: "#/components/schemas/Names"}
        scripts: {type: array, items: {type: string}, description: The files whose change ends it.}
        reason: {type: string, description: "Why it is suspended, or covers less than it did."}
    Assertion:
      type: object
      description: A passkey's answer to a challenge, in base64url.
      required: [nonce, id, client_data, authenticator_data, signature]
      properties:
        nonce: {type: string}
        id: {type: string}
        client_data: {type: string}
        authenticator_data: {type: string}
        signature: {type: string}
        user_handle: {type: [string, "null"]}
