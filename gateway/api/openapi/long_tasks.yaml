# Plans and interpreters.
paths:
  /v1/plans:
    post:
      operationId: submitPlan
      summary: Ask for several steps that use each other's results
      description: A plan is an action with `steps`. Without `wait`, this waits for runs but not for people.
      tags: [Agents]
      parameters:
        - &wait {$ref: "#/components/parameters/Wait"}
        - &key {name: Idempotency-Key, in: header, schema: {type: string, maxLength: 255}}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [steps]
              properties:
                steps:
                  type: array
                  minItems: 1
                  maxItems: 100
                  items:
                    type: object
                    required: [id, tool, args]
                    properties:
                      id: &label {type: string, pattern: "^[A-Za-z0-9_-]{1,64}$"}
                      tool: {type: string}
                      args: {type: object, description: "Any value in it may be a placeholder."}
                      after: {type: [array, string], items: *label}
                      reason: {type: string}
                reason: {type: string}
                on_behalf_of: {type: string}
                conversation: {type: string}
                draft: {$ref: "#/components/schemas/DraftName"}
                workspace: {$ref: "#/components/schemas/Workspace"}
      responses: &submitted
        "200": &action {$ref: "#/components/responses/Action"}
        "202": *action
  /v1/plans/{id}:
    parameters: &id [{$ref: "#/components/parameters/Id"}]
    get:
      operationId: getPlan
      summary: Fetch a plan with its steps, or wait for it
      tags: [Agents]
      parameters: [*wait, {$ref: "#/components/parameters/Outline"}]
      responses: {"200": *action}
  /v1/plans/{id}/approve:
    parameters: *id
    post:
      operationId: approvePlan
      summary: Approve the steps whose arguments are known
      tags: [Approving]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [digest]
              properties: &vote
                digest: {type: string}
                comment: &comment {$ref: "#/components/schemas/Comment"}
                assertion: {type: object}
      responses: {"200": *action}
  /v1/plans/{id}/reject:
    parameters: *id
    post:
      operationId: rejectPlan
      summary: Reject a plan
      tags: [Approving]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                <<: *vote
                notes: {$ref: "#/components/schemas/Notes"}
      responses: {"200": *action}
  /v1/plans/{id}/cancel:
    parameters: *id
    post:
      operationId: cancelPlan
      summary: Cancel a plan and its open steps
      tags: [Agents]
      requestBody:
        content: {application/json: {schema: {type: object, properties: {comment: *comment}}}}
      responses: {"200": *action}

  /v1/interpreters:
    get:
      operationId: listInterpreters
      summary: The interpreters that are alive
      tags: [Agents]
      responses:
        "200":
          description: An agent's own; for a person, everybody's.
          content:
            application/json:
              schema:
                type: object
                required: [interpreters]
                properties:
                  interpreters: {type: array, items: {$ref: "#/components/schemas/Interpreter"}}
  /v1/interpreters/{name}:
    parameters: [&name {$ref: "#/components/parameters/Name"}]
    delete:
      operationId: endInterpreter
      summary: End an interpreter
      description: For its agent, that agent's owner, and admins. A person names the `agent`.
      tags: [Agents]
      parameters: [{$ref: "#/components/parameters/Agent"}, {$ref: "#/components/parameters/Draft"}]
      responses:
        "200":
          description: It has ended.
          content: {application/json: {schema: {$ref: "#/components/schemas/Interpreter"}}}
  /v1/interpreters/{name}/variables/{variable}:
    parameters: [*name, {name: variable, in: path, required: true, schema: {type: string}}]
    put:
      operationId: uploadVariable
      summary: Load a large text into a variable
      description: This is a call like any other, whose arguments hold the text's hash.
      tags: [Agents]
      parameters:
        - *wait
        - *key
        - {name: reason, in: query, schema: {type: string}}
        - {name: conversation, in: query, schema: {type: string}}
        - {name: on_behalf_of, in: query, schema: {type: string}}
        - $ref: "#/components/parameters/Draft"
        - $ref: "#/components/parameters/Workspace"
      requestBody:
        required: true
        content: {text/plain: {schema: {type: string, description: UTF-8 of up to 256 MB.}}}
      responses: *submitted

components:
  schemas:
    Interpreter:
      type: object
      required: [name, agent, state]
      properties:
        name: {type: string}
        agent: {type: string}
        draft: {type: string, description: The name of the draft that it belongs to.}
        state: {type: string, enum: [new, busy, idle, ended]}
        open_calls: {type: integer}
        used_at: {$ref: "#/components/schemas/Time"}
        ends_at: {type: [string, "null"], format: date-time}
