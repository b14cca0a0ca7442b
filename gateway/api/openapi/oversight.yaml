# Activity, the policy and the log.
paths:
  /v1/actions:
    get:
      operationId: listActions
      summary: Search actions, newest first
      tags: [Oversight]
      parameters:
        - &status {$ref: "#/components/parameters/Status"}
        - &agent {$ref: "#/components/parameters/Agent"}
        - &tool {$ref: "#/components/parameters/Tool"}
        - &person {$ref: "#/components/parameters/Person"}
        - &approved {$ref: "#/components/parameters/Approved"}
        - &approver {$ref: "#/components/parameters/ApprovedBy"}
        - &rejecter {$ref: "#/components/parameters/RejectedBy"}
        - &parent {$ref: "#/components/parameters/Parent"}
        - &text {$ref: "#/components/parameters/Text"}
        - &from {$ref: "#/components/parameters/From"}
        - &to {$ref: "#/components/parameters/To"}
        - &limit {$ref: "#/components/parameters/Limit"}
        - &cursor {$ref: "#/components/parameters/Cursor"}
        - {name: view, in: query, schema: {type: string, enum: [full, summary], default: full}}
      responses:
        "200":
          description: A page. It can be short, so follow `next_cursor` until that is null.
          content:
            application/json:
              schema:
                type: object
                required: [actions, next_cursor, partial, last_record]
                properties:
                  actions:
                    type: array
                    items:
                      oneOf:
                        - $ref: "#/components/schemas/Action"
                        - $ref: "#/components/schemas/Summary"
                  next_cursor: {$ref: "#/components/schemas/Cursor"}
                  partial: {type: boolean}
                  erased:
                    type: integer
                    description: With `q`, the actions that this page passed and could not search.
                  last_record: {type: integer}
  /v1/actions.csv:
    get:
      operationId: downloadActions
      summary: Every matching action, as CSV
      tags: [Oversight]
      parameters:
        [*status, *agent, *tool, *person, *approved, *approver, *rejecter, *parent, *text, *from, *to]
      responses:
        "200": {description: A row for each., content: {text/csv: {schema: {type: string}}}}
  /v1/events:
    get:
      operationId: streamEvents
      summary: Follow the log as server-sent events
      tags: [Oversight]
      parameters:
        - {name: after, in: query, description: An index in the log., schema: {type: integer}}
        - {name: Last-Event-ID, in: header, schema: {type: integer}}
      responses:
        "200":
          description: A stream without end. The data of an `action.STATUS` event has a summary.
          content: {text/event-stream: {schema: {type: string}}}
  /v1/stats:
    get:
      operationId: getStatistics
      summary: Outcomes, volume and decision times
      tags: [Oversight]
      parameters:
        - *from
        - *to
        - *agent
        - *tool
        - name: steps
          in: query
          description: When each step after the first starts. Up to 99 times, with commas between.
          schema: {type: string}
      responses:
        "200":
          description: By default, of the last seven days.
          content: {application/json: {schema: {$ref: "#/components/schemas/Statistics"}}}
  /v1/activity:
    get:
      operationId: describeActivity
      summary: The tools that were asked for, and the times of the oldest and the newest action
      tags: [Oversight]
      responses:
        "200":
          description: The times are null until there is an action.
          content:
            application/json:
              schema:
                type: object
                required: [tools, first_at, last_at]
                properties:
                  tools: {$ref: "#/components/schemas/Names"}
                  first_at: {type: [string, "null"], format: date-time}
                  last_at: {type: [string, "null"], format: date-time}
  /v1/names:
    get:
      operationId: listNames
      summary: The names of agents, people, groups and profiles
      tags: [Oversight]
      responses:
        "200":
          description: Four lists.
          content:
            application/json:
              schema:
                type: object
                required: [agents, users, groups, profiles]
                properties:
                  agents: &names {$ref: "#/components/schemas/Names"}
                  users: *names
                  groups: *names
                  profiles: *names
  /v1/policy:
    get:
      operationId: getPolicy
      summary: The policy in force, or an earlier one
      tags: [Oversight]
      parameters: [{$ref: "#/components/parameters/Record"}]
      responses:
        "200":
          description: The file, and why the last reload failed if it did.
          content:
            application/json:
              schema:
                type: object
                required: [record, hash, loaded_at, in_force, text, previous, reload_error]
                properties:
                  <<: &policy
                    record: {type: integer}
                    hash: {type: string}
                    loaded_at: &time {$ref: "#/components/schemas/Time"}
                    in_force: {type: boolean}
                    approved_as: {type: [string, "null"]}
                  text: {type: [string, "null"]}
                  base64: {type: string, description: The file's bytes if they are not UTF-8.}
                  previous: {type: [integer, "null"]}
                  reload_error:
                    type: [object, "null"]
                    properties: {at: *time, message: {type: [string, "null"]}}
  /v1/policy/history:
    get:
      operationId: listPolicies
      summary: The policies that have been in force, newest first
      tags: [Oversight]
      parameters: [*limit, *cursor]
      responses:
        "200":
          description: A page.
          content:
            application/json:
              schema:
                type: object
                required: [policies, next_cursor]
                properties:
                  policies: {type: array, items: {type: object, properties: *policy}}
                  next_cursor: {$ref: "#/components/schemas/Cursor"}
  /v1/actions/{id}/receipt:
    get:
      operationId: getReceipt
      summary: An action's records, with proofs that the log holds them
      tags: [Oversight]
      parameters: [{$ref: "#/components/parameters/Id"}]
      responses:
        "200":
          description: What `assent audit verify` checks.
          content: {application/json: {schema: {$ref: "#/components/schemas/Receipt"}}}
  /v1/audit/checkpoint:
    get:
      operationId: getCheckpoint
      summary: The log's signed head
      tags: [Oversight]
      responses:
        "200": {description: A C2SP signed note., content: {text/plain: {schema: {type: string}}}}
  /v1/audit/key:
    get:
      operationId: getKey
      summary: The key that signs the log
      description: Get the key that you will trust from the operator, not from here.
      tags: [Oversight]
      responses:
        "200": {description: A verifier key., content: {text/plain: {schema: {type: string}}}}
  /v1/audit/consistency:
    get:
      operationId: proveConsistency
      summary: Proof that the log extends an older one
      tags: [Oversight]
      parameters: [{name: old_size, in: query, required: true, schema: {type: integer, minimum: 1}}]
      responses:
        "200":
          description: The proof, up to the newest checkpoint.
          content:
            application/json:
              schema:
                type: object
                required: [old_size, checkpoint, proof]
                properties:
                  old_size: {type: integer}
                  checkpoint: {type: string}
                  proof: &proof {type: array, items: {type: string, contentEncoding: base64}}
  /v1/audit/export:
    get:
      operationId: exportLog
      summary: The log, to verify elsewhere
      tags: [Oversight]
      parameters: [*from, *to]
      responses:
        "200":
          description: A tar archive. The export is itself logged.
          content: {application/x-tar: {schema: {type: string, format: binary}}}

components:
  schemas:
    Receipt:
      type: object
      required: [v, action, checkpoint, records, payloads]
      properties:
        v: {type: integer}
        action: {type: string}
        checkpoint: {type: string}
        keys:
          description: Record 0 and each rotation, as leaves, if the key was ever rotated.
          type: array
          items: {type: string}
        records:
          type: array
          items:
            type: object
            required: [index, leaf, proof]
            properties: {index: {type: integer}, leaf: {type: string}, proof: *proof}
        payloads:
          type: array
          items:
            type: object
            required: [record, name, salt, data]
            properties:
              record: {type: integer}
              name: {type: string}
              salt: {type: string}
              data: {type: string, contentMediaType: application/json}
    Statistics:
      type: object
      required: [from, to, step_seconds, total, partial, outcomes, volume, asked, decision_time,
                 rules]
      properties:
        from: *time
        to: *time
        step_seconds: {type: [integer, "null"]}
        total: {type: integer}
        partial: {type: boolean}
        counted_from: *time
        outcomes: &outcomes {type: object, additionalProperties: {type: integer}}
        volume:
          type: array
          items:
            type: object
            properties: {at: *time, total: {type: integer}, outcomes: *outcomes}
        held: {type: integer}
        asked: {type: integer}
        decision_time:
          type: object
          properties:
            count: {type: integer}
            median_seconds: &seconds {type: [number, "null"]}
            p90_seconds: *seconds
            histogram:
              type: array
              items: {type: object, properties: {up_to_seconds: *seconds, count: {type: integer}}}
        rules:
          type: array
          items:
            type: object
            properties:
              rule: {type: [string, "null"]}
              asked: {type: integer}
              approved: {type: integer}
              rejected: {type: integer}
