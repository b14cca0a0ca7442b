# What a browser calls: signing in, and the dashboard's pages.
paths:
  /v1/session/options:
    get:
      operationId: getSignInOptions
      summary: The ways to sign in
      tags: [Signing in]
      responses:
        "200":
          description: Those that are on.
          content:
            application/json:
              schema:
                type: object
                required: [passkey, password, invite, token, oidc, passkey_origin]
                properties:
                  passkey: {type: boolean}
                  password: {type: boolean}
                  invite: {type: boolean}
                  token: {type: boolean}
                  oidc: {type: [object, "null"], properties: {label: {type: string}}}
                  passkey_origin: {type: [string, "null"]}
  /v1/session/challenge:
    post:
      operationId: challengeSignIn
      summary: Begin to sign in with a passkey
      tags: [Signing in]
      responses:
        "200":
          description: The `options` are for `navigator.credentials.get`.
          content:
            application/json:
              schema:
                type: object
                required: [nonce, options]
                properties: {nonce: {type: string}, options: {type: object}}
  /v1/session:
    post:
      operationId: signIn
      summary: Open a session, and set its cookie
      tags: [Signing in]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              oneOf:
                - type: object
                  required: [name, password]
                  properties: {name: {type: string}, password: {type: string}}
                - {type: object, required: [invite], properties: {invite: {type: string}}}
                - {type: object, required: [token], properties: {token: {type: string}}}
                - type: object
                  required: [passkey]
                  properties: {passkey: {$ref: "#/components/schemas/Assertion"}}
      responses: &session
        "200":
          description: The session.
          content: {application/json: {schema: {$ref: "#/components/schemas/Session"}}}
    get:
      operationId: getSession
      summary: The session of this cookie
      tags: [Signing in]
      security: &cookie [{session: []}]
      responses: *session
    delete:
      operationId: signOut
      summary: End the session
      tags: [Signing in]
      security: *cookie
      responses: &done
        "200":
          description: Done.
          content: {application/json: {schema: {type: object, maxProperties: 0}}}
  /v1/session/oidc:
    get:
      operationId: startSingleSignOn
      summary: Go to the identity provider
      tags: [Signing in]
      parameters: [{name: next, in: query, description: A path here., schema: {type: string}}]
      responses: &redirect
        "303": {description: The way on., headers: {Location: {schema: {type: string}}}}
  /v1/session/oidc/callback:
    get:
      operationId: finishSingleSignOn
      summary: Come back from the identity provider
      tags: [Signing in]
      parameters:
        - {name: code, in: query, schema: {type: string}}
        - {name: state, in: query, schema: {type: string}}
        - {name: iss, in: query, schema: {type: string}}
      responses: *redirect
  /v1/me/password:
    post:
      operationId: setPassword
      summary: Set your password
      tags: [Signing in]
      security: *cookie
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [password]
              properties:
                password: {type: string, minLength: 12, maxLength: 1024}
                current: {type: string}
      responses: *done
  /v1/me/passkeys:
    get:
      operationId: listPasskeys
      summary: Your passkeys
      tags: [Signing in]
      responses:
        "200":
          description: All of them.
          content:
            application/json:
              schema:
                type: object
                required: [passkeys]
                properties: {passkeys: {type: array, items: {$ref: "#/components/schemas/Passkey"}}}
    post:
      operationId: enrolPasskey
      summary: Enrol a passkey, within 15 minutes of signing in unless it is your first way in
      tags: [Signing in]
      security: *cookie
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              description: Binary values are in base64url.
              required: [id, algorithm, public_key, client_data, authenticator_data]
              properties:
                id: {type: string}
                label: {type: string}
                algorithm: &algorithm {type: integer, enum: [-7, -8, -257]}
                public_key: {type: string}
                client_data: {type: string}
                authenticator_data: {type: string}
      responses:
        "201":
          description: The passkey.
          content: {application/json: {schema: {$ref: "#/components/schemas/Passkey"}}}
  /v1/me/passkeys/challenge:
    post:
      operationId: challengeEnrolment
      summary: Begin to enrol a passkey
      tags: [Signing in]
      security: *cookie
      responses:
        "200":
          description: The `options` are for `navigator.credentials.create`.
          content:
            application/json:
              schema: {type: object, required: [options], properties: {options: {type: object}}}
  /v1/me/passkeys/{id}:
    delete:
      operationId: removePasskey
      summary: Remove a passkey and end your other sessions, within 15 minutes of signing in
      tags: [Signing in]
      security: *cookie
      parameters: [{$ref: "#/components/parameters/Id"}]
      responses: *done

  /:
    get:
      <<: &page
        tags: [Dashboard]
        responses: {"200": {description: The page., content: {text/html: {schema: {type: string}}}}}
      operationId: showInbox
      summary: The inbox
      parameters: [{$ref: "#/components/parameters/Agent"}, {$ref: "#/components/parameters/Tool"}]
  /sign-in:
    get: {<<: *page, operationId: showSignIn, summary: The page to sign in on}
  /account:
    get: {<<: *page, operationId: showAccount, summary: Your password and passkeys}
  /actions/{id}:
    get:
      <<: *page
      operationId: showAction
      summary: An action's page
      parameters: [{$ref: "#/components/parameters/Id"}]
  /drafts:
    get: {<<: *page, operationId: showDrafts, summary: Who is working on what}
  /drafts/{id}:
    get:
      <<: *page
      operationId: showDraftPage
      summary: A draft's page
      parameters: [{name: id, in: path, required: true, schema: {type: string}}]
  /activity:
    get:
      <<: *page
      operationId: showActivity
      summary: Search and charts
      parameters:
        - $ref: "#/components/parameters/Agent"
        - $ref: "#/components/parameters/Tool"
        - $ref: "#/components/parameters/Status"
        - $ref: "#/components/parameters/Person"
        - $ref: "#/components/parameters/Approved"
        - $ref: "#/components/parameters/ApprovedBy"
        - $ref: "#/components/parameters/RejectedBy"
        - $ref: "#/components/parameters/Parent"
        - $ref: "#/components/parameters/Text"
        - $ref: "#/components/parameters/From"
        - $ref: "#/components/parameters/To"
  /audit:
    get:
      <<: *page
      operationId: showAudit
      summary: Checkpoints and receipts
      parameters: [{name: action, in: query, schema: {type: string}}]
  /policy:
    get:
      <<: *page
      operationId: showPolicy
      summary: The policy and its history
      parameters: [{$ref: "#/components/parameters/Record"}]
  /admin:
    get:
      <<: *page
      operationId: showAdministration
      summary: Agents, people, grants and deliveries
      parameters: [{name: tab, in: query, schema: {type: string}}]
  /assets/{version}/{folder}/{name}:
    get:
      operationId: getAsset
      summary: A script, style sheet or icon
      tags: [Dashboard]
      parameters:
        - {name: version, in: path, required: true, schema: {type: string}}
        - {name: folder, in: path, required: true, schema: {type: string}}
        - $ref: "#/components/parameters/Name"
      responses:
        "200": {description: The file., content: {"*/*": {schema: {type: string}}}}

components:
  schemas:
    Session:
      type: object
      required: [name, roles, groups, method, csrf_token, expires_at, fresh]
      properties:
        name: {type: string}
        roles: {$ref: "#/components/schemas/Roles"}
        groups: {$ref: "#/components/schemas/Names"}
        method: {type: string, enum: [invite, passkey, password, oidc, token]}
        csrf_token: {type: string}
        expires_at: {$ref: "#/components/schemas/Time"}
        fresh: {type: boolean}
        has_password: {type: boolean}
        may_set_password: {type: boolean}
        needs_current_password: {type: boolean}
        passkeys: {type: integer}
        may_add_passkey: {type: boolean}
        may_remove_passkey: {type: boolean}
        ways_in:
          type: array
          description: What the person could sign in with next time, besides an invite or a token.
          items: {type: string, enum: [passkey, password, oidc]}
        ways_to_add:
          type: array
          description: While they have none of those, what this session could add.
          items: {type: string, enum: [passkey, password]}
    Passkey:
      type: object
      required: [id, label, algorithm, created_at]
      properties:
        id: {type: string}
        label: {type: string}
        algorithm: *algorithm
        origin: {type: string, description: The only one at which it works.}
        created_at: {$ref: "#/components/schemas/Time"}
