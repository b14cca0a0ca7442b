# What an admin calls.
paths:
  /v1/agents:
    get:
      operationId: listAgents
      summary: List the agents
      tags: [Administration]
      responses:
        "200":
          description: All of them.
          content:
            application/json:
              schema:
                type: object
                required: [agents]
                properties: {agents: {type: array, items: {$ref: "#/components/schemas/Agent"}}}
    post:
      operationId: addAgent
      summary: Add an agent
      tags: [Administration]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [name]
              properties: {name: {type: string}, profile: {type: string}}
      responses: {"201": &agent {$ref: "#/components/responses/Agent"}}
  /v1/agents/{name}:
    parameters: &name [{$ref: "#/components/parameters/Name"}]
    post:
      operationId: changeAgent
      summary: Change an agent's profile, or disable it
      tags: [Administration]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                <<: &changing
                  disabled: {type: boolean}
                  if_version: {type: integer, description: Refuse with 409 unless this is its `version`.}
                profile: {type: string}
      responses: {"200": *agent}
  /v1/agents/{name}/rotate:
    parameters: *name
    post:
      operationId: rotateAgent
      summary: Replace an agent's token
      tags: [Administration]
      responses: {"200": *agent}

  /v1/users:
    get:
      operationId: listUsers
      summary: List the people
      tags: [Administration]
      responses:
        "200":
          description: All of them.
          content:
            application/json:
              schema:
                type: object
                required: [users]
                properties: {users: {type: array, items: {$ref: "#/components/schemas/User"}}}
    post:
      operationId: addUser
      summary: Add a person
      tags: [Administration]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [name]
              properties:
                <<: &standing
                  roles: {$ref: "#/components/schemas/Roles"}
                  groups: &names {$ref: "#/components/schemas/Names"}
                  chat: {type: object, description: Their accounts in chat services.}
                  email: {type: string, description: "By which `owner` and `on_behalf_of` can name them. Empty removes it."}
                name: {type: string}
      responses: {"201": &user {$ref: "#/components/responses/User"}}
  /v1/users/{name}:
    parameters: *name
    post:
      operationId: changeUser
      summary: Change a person's roles, groups, chat accounts or e-mail address, or disable them
      tags: [Administration]
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {<<: [*standing, *changing]}}
      responses: {"200": *user}
  /v1/users/{name}/rotate:
    parameters: *name
    post:
      operationId: rotateUser
      summary: Replace a person's token
      tags: [Administration]
      responses: {"200": *user}
  /v1/users/{name}/invite:
    parameters: *name
    post:
      operationId: inviteUser
      summary: Make a link that signs a person in once
      tags: [Administration]
      responses:
        "201":
          description: The link.
          content:
            application/json:
              schema:
                type: object
                required: [url, expires_at]
                properties:
                  url: {type: string}
                  expires_at: &time {$ref: "#/components/schemas/Time"}
  /v1/groups:
    get:
      operationId: listGroups
      summary: List the groups
      tags: [Administration]
      responses:
        "200":
          description: Those that have members, or that the policy names.
          content:
            application/json:
              schema:
                type: object
                required: [groups]
                properties: {groups: {type: array, items: {$ref: "#/components/schemas/Group"}}}

  /v1/freeze:
    get:
      operationId: listFreezes
      summary: Who is frozen
      tags: [Administration]
      responses: &frozen
        "200":
          description: The freezes in force.
          content:
            application/json:
              schema:
                type: object
                required: [all, agents, freezes]
                properties:
                  all: {type: boolean}
                  agents: *names
                  freezes:
                    type: array
                    items:
                      type: object
                      required: [agent]
                      properties:
                        agent: {type: [string, "null"], description: Null for the freeze of all.}
                        by: {type: string}
                        at: {$ref: "#/components/schemas/Time"}
                        comment: {type: string}
    post:
      operationId: freeze
      summary: Freeze one agent, or all
      tags: [Administration]
      requestBody: &freeze
        content:
          application/json:
            schema:
              type: object
              properties: {agent: {type: string}, comment: {$ref: "#/components/schemas/Comment"}}
      responses: *frozen
  /v1/thaw:
    post:
      operationId: thaw
      summary: Lift a freeze
      tags: [Administration]
      requestBody: *freeze
      responses: *frozen

  /v1/channels:
    get:
      operationId: listChannels
      summary: The channels that are notified
      tags: [Administration]
      responses:
        "200":
          description: Each with what has not arrived.
          content:
            application/json:
              schema:
                type: object
                required: [channels]
                properties: {channels: {type: array, items: {$ref: "#/components/schemas/Channel"}}}
  /v1/channels/{name}/retry:
    parameters: *name
    post:
      operationId: retryChannel
      summary: Send all of a channel's deliveries now
      tags: [Administration]
      responses:
        "200":
          description: How many.
          content:
            application/json:
              schema: {type: object, required: [retried], properties: {retried: {type: integer}}}
  /v1/channels/{name}/drop:
    parameters: *name
    post:
      operationId: dropChannel
      summary: Drop the deliveries of a channel that is no longer in assent.yaml
      tags: [Administration]
      responses:
        "200":
          description: How many.
          content:
            application/json:
              schema: {type: object, required: [dropped], properties: {dropped: {type: integer}}}
  /v1/deliveries:
    get:
      operationId: listDeliveries
      summary: Notifications that have not arrived, newest first
      tags: [Administration]
      parameters:
        - {name: status, in: query, schema: &delivery_status {type: string, enum: [waiting, failed]}}
        - {name: channel, in: query, schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 200, default: 50}}
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: A page.
          content:
            application/json:
              schema:
                type: object
                required: [deliveries, next_cursor]
                properties:
                  deliveries: {type: array, items: {$ref: "#/components/schemas/Delivery"}}
                  next_cursor: {$ref: "#/components/schemas/Cursor"}
  /v1/deliveries/{id}/retry:
    post:
      operationId: retryDelivery
      summary: Send a delivery now
      tags: [Administration]
      parameters: [{$ref: "#/components/parameters/Id"}]
      responses:
        "200":
          description: The delivery.
          content: {application/json: {schema: {$ref: "#/components/schemas/Delivery"}}}

components:
  responses:
    Agent:
      description: The agent. A new token is shown only here.
      content:
        application/json:
          schema:
            type: object
            required: [agent]
            properties:
              <<: &handed {token: {type: string}, warning: {type: string}}
              agent: {$ref: "#/components/schemas/Agent"}
    User:
      description: The person. A new token is shown only here.
      content:
        application/json:
          schema:
            type: object
            required: [user]
            properties: {<<: *handed, user: {$ref: "#/components/schemas/User"}}

  schemas:
    Agent:
      type: object
      required: [id, name, created_at, state, disabled, profile, owner]
      properties:
        <<: &principal
          id: {type: string}
          name: {type: string}
          created_at: *time
          state: {type: string, enum: [active, frozen, disabled]}
          disabled: {type: boolean}
          version: {type: integer, description: Rises with each change.}
        profile: {type: [string, "null"], description: "The one that the policy gives it, or else the stored one."}
        stored_profile: {type: [string, "null"]}
        profile_defined: {type: boolean, description: "If false, it is denied everything."}
        owner: {type: [string, "null"]}
    User:
      type: object
      required: [id, name, created_at, state, disabled, roles, groups]
      properties:
        <<: [*principal, *standing]
        single_sign_on: {type: boolean}
        erased: {type: boolean}
    Group:
      type: object
      required: [name, members, approvers, in_policy]
      properties:
        name: {type: string}
        members: *names
        approvers: {type: integer, description: How many members are enabled and may vote.}
        in_policy: {type: boolean}
    Channel:
      type: object
      required: [name, type, waiting, failed, dropped, paused, paused_until]
      properties:
        name: {type: string}
        type:
          type: string
          description: As in assent.yaml; `removed` for one that is gone and still has deliveries.
        waiting: {type: integer}
        failed: {type: integer}
        dropped: {type: integer}
        paused: {type: boolean}
        paused_until: {type: [string, "null"], format: date-time}
    Delivery:
      type: object
      required: [id, channel, event, action, record, status, attempts, error, created_at,
                 next_attempt_at]
      properties:
        id: {type: string}
        channel: {type: string}
        event: {type: string}
        action: {type: [string, "null"]}
        record: {type: integer}
        status: *delivery_status
        attempts: {type: integer}
        error: {type: [string, "null"]}
        created_at: *time
        next_attempt_at: {type: [string, "null"], format: date-time}
