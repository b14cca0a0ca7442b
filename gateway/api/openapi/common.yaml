# The head of the description, and the parts that several files use. See openapi.c.
openapi: 3.1.0
info:
  title: Assent
  description: >-
    An approval gateway for AI agents. A policy decides each action, people approve it where the
    policy says so, and a signed log records it before it runs. An operation's `x-roles` lists the
    roles that may call it, of which one is enough. An agent sees only its own actions. Unknown
    fields and query parameters are refused, and replies may gain fields. Each reply names its
    request in `X-Request-Id`.
servers:
  - {url: /, description: This gateway}
tags:
  - {name: Agents, description: Submitting actions and following them.}
  - {name: Approving, description: "Votes, edits, grants and the inbox."}
  - {name: Oversight, description: "Activity, the policy and the audit log."}
  - {name: Administration, description: "Agents, people, freezes and deliveries."}
  - {name: Signing in, description: "Sessions, passwords and passkeys."}
  - {name: Dashboard, description: The pages and their files.}
  - {name: Operating, description: "Probes, metrics and this description."}

paths:
  /healthz:
    get:
      operationId: checkHealth
      summary: Whether the gateway is alive
      tags: [Operating]
      responses: &well
        "200":
          description: It is.
          content:
            application/json:
              schema: {type: object, required: [ok], properties: {ok: {const: true}}}
  /readyz:
    get:
      operationId: checkReadiness
      summary: Whether the gateway can record and run
      tags: [Operating]
      responses: *well
  /metrics:
    get:
      operationId: getMetrics
      summary: Metrics, for Prometheus
      description: >-
        Any user's token will do, even one without a role. From the addresses under `metrics_from`
        none is needed.
      tags: [Operating]
      x-roles: [approver, auditor, admin]
      responses:
        "200":
          description: The text format, version 0.0.4.
          content: {text/plain: {schema: {type: string}}}
  /openapi.json:
    get:
      operationId: getDescription
      summary: This description
      tags: [Operating]
      responses:
        "200":
          description: An OpenAPI 3.1 document.
          content: {application/json: {schema: {type: object}}}

components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      description: What `assent agent add` or `assent user add` printed.
    session:
      type: apiKey
      in: cookie
      name: assent_session
      description: >-
        Over HTTPS the name starts with `__Host-`. Every request but GET also sends the session's
        `csrf_token` as `X-CSRF-Token`.

  parameters:
    Id: {name: id, in: path, required: true, schema: {type: string}}
    Name: {name: name, in: path, required: true, schema: {type: string}}
    Agent: {name: agent, in: query, description: An agent's name., schema: {type: string}}
    Tool: {name: tool, in: query, description: A tool's name., schema: {type: string}}
    Status: {name: status, in: query, schema: {$ref: "#/components/schemas/Status"}}
    Person:
      name: person
      in: query
      description: Somebody who voted on the action, edited it or cancelled it.
      schema: {type: string}
    Approved:
      name: approved
      in: query
      description: Only what people let through, whatever came of it.
      schema: {const: true}
    ApprovedBy:
      name: approved_by
      in: query
      description: Somebody who approved the action, gave its grant or approved it with its plan.
      schema: {type: string}
    RejectedBy: {name: rejected_by, in: query, description: A person., schema: {type: string}}
    Parent: {name: parent, in: query, description: "A run, for the requests of its code.", schema: {type: string}}
    Text:
      name: q
      in: query
      description: Text in a value of the arguments, in any case. Up to 1,024 bytes.
      schema: {type: string}
    From: {name: from, in: query, description: The first day or time., schema: {type: string}}
    To: {name: to, in: query, description: The last day or time., schema: {type: string}}
    Limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 500, default: 50}}
    Cursor:
      name: cursor
      in: query
      description: The `next_cursor` of the page before.
      schema: {type: string}
    Record: {name: record, in: query, description: An index in the log., schema: {type: integer}}
    Wait:
      name: wait
      in: query
      description: Seconds to wait for a final status.
      schema: {type: integer, minimum: 0, maximum: 3600}

  responses:
    Problem:
      description: RFC 9457 problem details, whose `detail` names the cause.
      headers:
        Retry-After: {description: Seconds. With 429 and 503., schema: {type: integer}}
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}

  schemas:
    Time: {type: string, format: date-time}
    Names: {type: array, items: {type: string}}
    Cursor: {type: [string, "null"], description: Null on the last page.}
    Comment: {type: [string, "null"], maxLength: 4096}
    Roles: {type: array, items: {type: string, enum: [approver, auditor, admin]}}
    Problem:
      type: object
      required: [type, title, status, detail]
      properties:
        type: {type: string}
        title: {type: string}
        status: {type: integer}
        detail: {type: string}
