# What an agent calls.
paths:
  /v1/actions:
    post:
      operationId: submitAction
      summary: Ask for an action
      description: Without `wait`, this waits for a run but not for people.
      tags: [Agents]
      parameters:
        - $ref: "#/components/parameters/Wait"
        - &output
          name: output
          in: query
          description: With `short`, a long output comes as its head and tail, and the tool `assent_wait` gives the rest.
          schema: {type: string, enum: [whole, short], default: whole}
        - name: Idempotency-Key
          in: header
          description: The same request with the same key gives the first action again.
          schema: {type: string, minLength: 1, maxLength: 255}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              oneOf:
                - $ref: "#/components/schemas/Submission"
                - $ref: "#/components/schemas/ChatToolCall"
                - $ref: "#/components/schemas/ResponsesToolCall"
      responses:
        "200": &action {$ref: "#/components/responses/Action"}
        "202":
          description: The action is still open.
          content: {application/json: {schema: {$ref: "#/components/schemas/Action"}}}
  /v1/actions/{id}:
    parameters: &id [{$ref: "#/components/parameters/Id"}]
    get:
      operationId: getAction
      summary: Fetch an action, or wait for it
      tags: [Agents]
      parameters:
        - $ref: "#/components/parameters/Wait"
        - *output
        - $ref: "#/components/parameters/Unfold"
        - $ref: "#/components/parameters/Outline"
      responses: {"200": *action}
  /v1/actions/{id}/cancel:
    parameters: *id
    post:
      operationId: cancelAction
      summary: Cancel an open action
      description: For its agent, that agent's owner, and admins.
      tags: [Agents]
      parameters: [{$ref: "#/components/parameters/Outline"}]
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {comment: {$ref: "#/components/schemas/Comment"}}}
      responses: {"200": *action}
  /v1/actions/{id}/claim:
    parameters: *id
    post:
      operationId: claimAction
      summary: Claim an authorized action, which succeeds once
      tags: [Agents]
      responses: {"200": *action}
  /v1/actions/{id}/result:
    parameters: *id
    post:
      operationId: reportResult
      summary: Report how an authorized action went
      tags: [Agents]
      requestBody:
        required: true
        content: {application/json: {schema: {description: Any JSON. It becomes the `result`.}}}
      responses: {"200": *action}
  /v1/actions/{id}/artifacts/{name}:
    parameters: [{$ref: "#/components/parameters/Id"}, {$ref: "#/components/parameters/Name"}]
    get:
      operationId: getArtifact
      summary: Download a file that a run left in /tmp/artifacts
      tags: [Agents]
      responses:
        "200": {description: The file., content: {"*/*": {schema: {type: string, format: binary}}}}
  /v1/actions/{id}/body:
    parameters: [{$ref: "#/components/parameters/Id"}]
    get:
      operationId: getRequestBody
      summary: Download the body of a held request by code, which its `body_sha256` names
      tags: [Agents]
      responses:
        "200":
          description: The body, checked against that hash.
          content: {application/octet-stream: {schema: {type: string, format: binary}}}
  /v1/explain:
    post:
      operationId: explainAction
      summary: The decision that a submission would get
      tags: [Agents]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [tool, args]
              properties:
                <<: &call
                  tool: {type: string, maxLength: 128, examples: [shell]}
                  args: {type: object, description: As the tool's schema in `/v1/tools` says.}
                  reason: {type: [string, "null"], maxLength: 16384}
                  on_behalf_of:
                    type: [string, "null"]
                    maxLength: 255
                    description: Who asked for it, and so cannot approve it.
                  conversation: {type: [string, "null"], maxLength: 255}
                  draft: {$ref: "#/components/schemas/DraftName"}
                  workspace: {$ref: "#/components/schemas/Workspace"}
                  enforcement: {$ref: "#/components/schemas/Enforcement"}
                agent: {type: string, description: Which a person must name.}
                sent_by:
                  enum: [agent, code, code_with_secret]
                  description: >-
                    For an `http_request` that code makes in the sandbox. The gateway knows whether
                    it gets a secret, so the last two mean the same.
      responses:
        "200":
          description: Nothing is recorded or run.
          content: {application/json: {schema: {$ref: "#/components/schemas/Explanation"}}}
  /v1/me:
    get:
      operationId: getMe
      summary: Who the caller is, and what it may do
      tags: [Agents]
      responses:
        "200":
          description: An agent or a person.
          content:
            application/json:
              schema:
                oneOf:
                  - $ref: "#/components/schemas/MeAsAgent"
                  - $ref: "#/components/schemas/MeAsPerson"
  /v1/tools:
    get:
      operationId: listTools
      summary: This agent's tools, for a model
      tags: [Agents]
      parameters:
        - *output
        - name: format
          in: query
          description: "`openai` is the shape of Chat Completions."
          schema: {type: string, enum: [plain, openai, openai-responses], default: plain}
      responses:
        "200":
          description: The tools, and those whose names the format does not allow.
          content:
            application/json:
              schema:
                type: object
                required: [tools, omitted]
                properties:
                  tools:
                    type: array
                    items:
                      oneOf:
                        - $ref: "#/components/schemas/PlainTool"
                        - $ref: "#/components/schemas/ChatTool"
                        - $ref: "#/components/schemas/ResponsesTool"
                  omitted: &names {$ref: "#/components/schemas/Names"}
  /mcp:
    post:
      operationId: speakMcp
      summary: The MCP server, over Streamable HTTP
      tags: [Agents]
      parameters:
        - name: on_behalf_of
          in: query
          description: The person for whom every call is made, and who cannot approve it.
          schema: {type: string, minLength: 1, maxLength: 255}
        - $ref: "#/components/parameters/Draft"
        - $ref: "#/components/parameters/Workspace"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [jsonrpc]
              properties:
                jsonrpc: {const: "2.0"}
                id: {type: [string, integer]}
                method: {type: string}
                params: {type: object}
      responses:
        "200":
          description: The answer, or progress and then the answer.
          content:
            application/json: &answer
              schema:
                type: object
                required: [jsonrpc]
                properties:
                  jsonrpc: {const: "2.0"}
                  id: {type: [string, integer, "null"]}
                  result: {type: object}
                  error: {type: object, required: [code, message]}
            text/event-stream: {schema: {type: string}}
        "202": {description: A notification was taken.}
        4XX:
          description: A JSON-RPC error, or a problem with the request itself.
          content:
            application/json: *answer
            application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}

components:
  schemas:
    Submission:
      type: object
      required: [tool, args]
      additionalProperties: false
      properties:
        <<: *call
        rejoin:
          type: boolean
          description: Answer with an identical call that is open, or approved and not yet claimed.
    ChatToolCall:
      type: object
      description: An item of `tool_calls`. It may also have the optional fields of a submission.
      required: [type, function]
      properties:
        id: {type: string}
        type: {const: function}
        function:
          type: object
          required: [name, arguments]
          properties: &function_call
            name: {type: string}
            arguments: {type: string, contentMediaType: application/json}
    ResponsesToolCall:
      type: object
      description: An item of `output`. It may also have the optional fields of a submission.
      required: [type, name, arguments]
      properties:
        <<: *function_call
        type: {const: function_call}
        call_id: {type: string}

    PlainTool:
      type: object
      description: As MCP has it.
      required: [name, inputSchema]
      additionalProperties: true
      properties: {name: {type: string}, description: {type: string}, inputSchema: {type: object}}
    ChatTool:
      type: object
      required: [type, function]
      properties:
        type: {const: function}
        function:
          type: object
          required: [name]
          properties: &function
            name: {type: string}
            description: {type: string}
            parameters: {type: [object, "null"]}
    ResponsesTool:
      type: object
      required: [type, name, parameters, strict]
      properties: {<<: *function, type: {const: function}, strict: {const: false}}

    MeAsAgent:
      type: object
      required: [kind, name, profile, frozen, grants]
      properties:
        kind: {const: agent}
        name: {type: string}
        profile: {type: [string, "null"]}
        frozen: {type: boolean}
        network: {oneOf: [{type: string, enum: [none, any]}, *names]}
        other_hosts: {type: string, enum: [ask], description: A person may open a host that `network` lacks.}
        writes: {type: string}
        limits: {type: object, additionalProperties: {type: integer}}
        grants: {type: array, items: {$ref: "#/components/schemas/Grant"}}
        writable: *names
        may_delete: {type: boolean}
        mounts: *names
        secrets:
          type: array
          description: Those that its code can use, if there are any.
          items:
            type: object
            properties:
              name: {type: string}
              variable: {type: string, description: "It holds the value or, with `hosts`, a dummy."}
              hosts: *names
        pending: {type: integer, description: How many of its actions wait for people.}
        caller_tools: *names
        tools:
          type: array
          items:
            type: object
            properties:
              name: {type: string}
              enforcement: {$ref: "#/components/schemas/Enforcement"}
              otherwise: {$ref: "#/components/schemas/Effect"}
        rules:
          type: array
          items:
            type: object
            properties:
              id: {type: string}
              effect: {$ref: "#/components/schemas/Effect"}
              when: {type: object}
              reason: {type: string}
        budgets:
          type: array
          items:
            type: object
            properties:
              rule: {type: string}
              sum: {type: [string, "null"]}
              max: {type: number}
              per_ms: {type: integer}
              spent: {type: number}
              remaining: {type: number}
        refusals:
          type: array
          items:
            type: object
            properties:
              action: {type: string}
              at: {$ref: "#/components/schemas/Time"}
              tool: {type: string}
              summary: {type: string}
              status: {$ref: "#/components/schemas/Status"}
              reason: {type: [string, "null"]}
    MeAsPerson:
      type: object
      required: [kind, name, roles, groups]
      properties:
        kind: {const: user}
        name: {type: string}
        roles: {$ref: "#/components/schemas/Roles"}
        groups: *names
