# An action, in full and in brief.
components:
  responses:
    Action:
      description: The action as it now stands.
      content: {application/json: {schema: {$ref: "#/components/schemas/Action"}}}

  schemas:
    Status:
      type: string
      description: The first three are open, and the rest final.
      enum: [pending, approved, running, succeeded, failed, denied, rejected, expired, cancelled,
             stale, unknown, authorized]
    Gate: {type: string, enum: [run, changes]}
    Effect: {type: string, enum: [allow, ask, deny]}
    Enforcement: {type: string, enum: [sandbox, gateway, caller]}
    Via: {type: string, enum: [api, dashboard, chat, passkey]}

    Action:
      type: object
      required: [id, created_at, agent, tool, args, reason, status, gate, digest, enforcement, url,
                 decision, needs, expires_at, votes, changes, result, timeline]
      properties:
        <<: &brief
          id: {type: string, pattern: "^act_[0-9a-f]{32}$"}
          created_at: &time {$ref: "#/components/schemas/Time"}
          agent: {type: string}
          tool: {type: string}
          reason: {type: [string, "null"], description: The agent's own claim.}
          status: {$ref: "#/components/schemas/Status"}
          gate: {$ref: "#/components/schemas/Gate"}
          enforcement: {$ref: "#/components/schemas/Enforcement"}
          needs: {type: array, items: {$ref: "#/components/schemas/Need"}}
          expires_at: {type: [string, "null"], format: date-time}
          votes: {type: array, items: {$ref: "#/components/schemas/Vote"}}
          plan: {type: string, description: The plan that it is a step of.}
          parent: {type: string, description: "Of a request or a connection by code, the run that made it."}
          made_by:
            type: object
            description: >-
              That run, or a later one that now waits for the request. A list has it only while the request is
              pending, and without `args` and `reason`.
            required: [id, tool, status, summary]
            properties:
              id: {type: string}
              tool: {type: string}
              status: {$ref: "#/components/schemas/Status"}
              summary: {type: string}
              draft: {type: string}
              args: {type: [object, "null"]}
              reason: {type: string}
          draft: {type: string, description: The name of the draft that it works in.}
          applied:
            type: boolean
            description: Once it has ended, whether its staged changes were all applied or all dropped.
          http_status:
            type: integer
            description: Of the reply to an `http_request`. For a plan, the first from 400 on that a step got.
          progress:
            type: array
            description: While pending, one for each need.
            items:
              type: object
              required: [approvals, eligible]
              properties: {approvals: {type: integer}, eligible: {type: integer}}
          you:
            type: object
            description: While pending, for a person.
            required: [may_vote]
            properties:
              may_vote: {type: boolean}
              can_decide: {type: boolean}
              stale: {type: boolean, description: "The policy or its agent has changed, so that it can no longer run."}
              elsewhere:
                type: array
                description: In a dashboard session that cannot approve it, the ways in which its person could.
                items: {$ref: "#/components/schemas/Via"}
              because: {type: string}
        args: {type: [object, "null"], description: In normal form. Null once erased.}
        digest: {type: string, description: What an approval must name.}
        url: {type: string, description: Its page in the dashboard.}
        decision: {oneOf: [{$ref: "#/components/schemas/Decision"}, {type: "null"}]}
        changes_decision: {$ref: "#/components/schemas/Decision"}
        changes: {type: array, items: {$ref: "#/components/schemas/Change"}}
        change_totals: {$ref: "#/components/schemas/ChangeTotals"}
        preview_totals: {type: object, additionalProperties: {$ref: "#/components/schemas/ChangeTotals"}}
        refs: {type: array, items: {$ref: "#/components/schemas/Ref"}, description: With a change set.}
        commits: {type: array, items: {$ref: "#/components/schemas/Commit"}, description: Oldest first.}
        staged: {type: array, items: {$ref: "#/components/schemas/Index"}}
        left_out: {$ref: "#/components/schemas/LeftOut"}
        conflicts: {type: array, items: {type: string}, description: The paths or refs that could not be merged.}
        draft_id: {type: string}
        result:
          anyOf:
            - $ref: "#/components/schemas/RunResult"
            - description: Null, another tool's result, or whatever a caller reported.
        error: {type: string, description: "Why it did not succeed, and what became of its staged changes."}
        before_edit: {type: string, description: What became of the changes of the run that an edit replaced.}
        warning: {type: string}
        joined: {const: true, description: "In the reply to a call with `rejoin`, if an earlier call made the action."}
        on_behalf_of: {type: string}
        conversation: {type: string}
        context: {type: object, description: For people. What the digest binds besides `args`.}
        layers: {description: The sandbox layers that were in force.}
        hosts:
          type: object
          properties:
            contacted: &names {$ref: "#/components/schemas/Names"}
            refused: *names
            refused_more: {type: boolean}
            requests:
              type: array
              description: Those to inspected hosts. Equal ones are folded.
              items:
                type: object
                required: [method, url]
                properties:
                  method: {type: string}
                  url: {type: string}
                  status: {type: integer}
                  action: {type: string, description: The action that it became.}
                  refused: {type: string, description: Why.}
                  waiting: {const: true, description: It was still held when the call ended.}
                  count: {type: integer}
            requests_more: {type: integer, description: How many are not listed.}
        held_requests:
          type: array
          description: Of a run. The oldest 20 of its code's requests that wait for people.
          items:
            type: object
            required: [id, url, summary, needs, expires_at]
            properties:
              id: {type: string}
              url: {type: string, description: Its page in the dashboard.}
              summary: {type: string}
              needs: {type: array, items: {$ref: "#/components/schemas/Need"}}
              expires_at: *time
        approving: {type: string, description: "Of a pending request by code: what an approval does, in words."}
        used_by: {type: string, description: The later run whose identical request used this approval.}
        grant: {type: string, description: The grant that it ran under.}
        granted: {type: string, description: The grant that its approval made.}
        supersedes: {type: string}
        superseded_by: {type: string}
        edited_by: {type: string}
        original:
          type: object
          description: For people, on an edit. What it replaced, and what its editor said.
          required: [args]
          properties:
            args: {type: [object, "null"]}
            comment: {type: string}
            edited: {const: true, description: That was an edit too.}
        stopped_by: {type: string, description: "The person who cancelled it, or asked for its run to stop."}
        approved_under:
          type: object
          description: For people. The action whose approval gave its grant, or its plan, and whose votes those were.
          required: [action, by]
          properties: {action: {type: string}, by: *names}
        quorum_met: {const: true, description: It has its votes without a new one. A voter approves again to release it.}
        choices:
          type: object
          description: For a person, on one open action. What the routes would accept from them just now.
          required: [approve, reject, edit, grant, cancel]
          additionalProperties: {$ref: "#/components/schemas/Choice"}
        claimed: {type: boolean}
        verifiers: {type: array, items: {$ref: "#/components/schemas/Verdict"}}
        withheld: {type: boolean, description: Its agent may not see its result or changes.}
        steps:
          type: array
          description: Of a plan. An action is null until its step has begun.
          items:
            type: object
            required: [id, action]
            properties:
              id: {type: string}
              action: {oneOf: [{$ref: "#/components/schemas/Action"}, {type: "null"}]}
              forecast:
                type: object
                description: For people, until the step begins or the plan ends.
                required: [outcome]
                properties:
                  outcome: {enum: [allowed, covered, granted, asks, denied, later]}
                  because: {type: string, description: Why people will be asked about it or its diff.}
                  may_ask: {type: string, description: When people are asked although it starts unasked.}
        step: {type: string, description: Its id in that plan.}
        repeats: {type: string, description: "The earlier action of this step, which did not run as a file had changed."}
        previews:
          type: object
          description: Of a plan that waits for people. By step, what each known `write_file` would change.
          additionalProperties: {type: array, items: {$ref: "#/components/schemas/Change"}}
        skipped: {const: true, description: "A step that was never put to the policy. Its `args` are as the plan has them."}
        covered: {type: boolean, description: The votes on its plan approved it.}
        untrusted: {type: boolean, description: It holds data from the network or an upstream server.}
        interpreter: {type: string}
        waits_for: {type: string, description: An earlier call that waits for people.}
        earlier_calls:
          type: array
          description: For people. The calls to its interpreter before it, oldest first.
          items:
            type: object
            required: [id, status, ran, args]
            properties:
              id: {type: string}
              status: {$ref: "#/components/schemas/Status"}
              ran: {type: boolean}
              args: {type: [object, "null"]}
        earlier_calls_cut: {type: boolean, description: The first of them has still earlier ones.}
        timeline: {type: array, items: {$ref: "#/components/schemas/Step"}}

    Summary:
      type: object
      required: [id, created_at, agent, tool, summary, status, gate, effect, rules, record]
      properties:
        <<: *brief
        summary: {type: string}
        effect: {$ref: "#/components/schemas/Effect"}
        rules: *names
        changed_files: {type: [integer, "null"]}
        changed_folders: {type: integer}
        added_lines: {type: integer}
        removed_lines: {type: integer}
        runs_later:
          type: object
          description: How many files may run outside the sandbox once applied, by the reason.
          additionalProperties: {type: integer}
        run_failed: {type: boolean, description: The changes that wait are those of a run that failed.}
        new_commits: {type: integer}
        moved_refs: {type: integer}
        staged_files: {type: integer}
        voters:
          type: array
          items:
            type: object
            required: [user, verdict, how]
            properties:
              user: {type: string}
              verdict: {enum: [approve, reject]}
              how: {enum: [vote, grant, plan]}
              through: {type: string, description: "The plan, or the action that made the grant."}
        record: {type: integer, description: The index of its newest record.}

    Decision:
      type: object
      required: [effect, rules, reason, policy]
      properties: &decision
        effect: {$ref: "#/components/schemas/Effect"}
        rules: *names
        reason: {type: string}
        policy: {type: [string, "null"], description: The hash of the policy file.}
        steps:
          type: array
          description: For a plan. `effect` is null where it depends on results.
          items:
            type: object
            required: [id, after, uses, effect, reason]
            properties:
              id: {type: string}
              after: *names
              uses: *names
              effect: {enum: [allow, ask, deny, null]}
              reason: {type: [string, "null"]}

    Choice:
      type: object
      required: [allowed]
      properties:
        allowed: {type: boolean}
        because: {type: string, description: Why it is not.}
        passkey: {enum: [needed, optional], description: For a vote. Absent if you have none that would count.}
        offer: {type: object, description: "For `grant`: an earlier voter's terms, which can still be given."}
        new_terms: {const: true, description: "For `grant`: terms of your own can still be given."}
        match: {type: object, description: "For `grant`: the narrowest `match` that covers the action."}

    Verdict:
      type: object
      required: [name, verdict, finding]
      properties:
        name: {type: string}
        verdict: {type: string, enum: [pass, ask, deny]}
        finding: {type: [string, "null"]}
        fault: {type: string, enum: [missing, timeout, failed, garbled]}

    Explanation:
      type: object
      required: [effect, rules, reason, policy, status, enforcement, needs, grant]
      properties:
        <<: *decision
        status: {$ref: "#/components/schemas/Status"}
        enforcement: {$ref: "#/components/schemas/Enforcement"}
        needs: {type: array, items: {$ref: "#/components/schemas/Need"}}
        grant: {type: [string, "null"]}

    Need:
      type: object
      description: An explanation gives spans in milliseconds where an action gives times.
      required: [groups, quorum]
      properties:
        groups: *names
        quorum: {type: integer}
        via: {type: array, items: {$ref: "#/components/schemas/Via"}}
        expires_ms: {type: integer}
        escalate:
          type: object
          required: [groups]
          properties: {groups: *names, at: *time, done: {type: boolean}, after_ms: {type: integer}}

    Vote:
      type: object
      required: [user, verdict, gate, via, at]
      properties:
        user: {type: string}
        verdict: {type: string, enum: [approve, reject]}
        gate: {$ref: "#/components/schemas/Gate"}
        via: {$ref: "#/components/schemas/Via"}
        at: *time
        comment: {type: string}
        notes: {$ref: "#/components/schemas/Notes"}
        counts: {const: false, description: "While pending, if its voter is no longer eligible."}
        channel: {type: string}
        grant: {$ref: "#/components/schemas/GrantOffer"}

    Notes:
      type: array
      description: A rejection's notes on lines or files. Their texts may have 64 KB in all.
      maxItems: 200
      items:
        type: object
        required: [path, text]
        properties:
          path: {type: string}
          line: {type: integer, minimum: 1, description: "Without it, the note is on the whole file."}
          side: {type: string, enum: [old, new], description: "By default new, or old for a deleted file."}
          part: {type: string, description: "commits/N, refs/N, staged/N or previews/STEP."}
          quote: {type: string, maxLength: 1024, description: The line as the voter saw it.}
          text: {type: string, maxLength: 16384}

    Step:
      type: object
      required: [record, at, type, status, by]
      properties:
        record: {type: integer}
        at: *time
        type: {type: string}
        status: {$ref: "#/components/schemas/Status"}
        by: {type: string}
        comment: {type: string}

    RunResult:
      type: object
      description: Of `execute_python` and `shell`.
      required: [exit_code, stdout, stderr, truncated, duration_ms, artifacts]
      properties:
        exit_code: {type: [integer, "null"]}
        stdout: {type: string}
        stderr: {type: string}
        stdout_tail: {type: string, description: The end of a `stdout` that was cut.}
        stderr_tail: {type: string}
        stdout_bytes: {type: integer, description: How long a `stdout` that was cut really was.}
        stderr_bytes: {type: integer}
        stdout_base64: {type: string}
        stderr_base64: {type: string}
        truncated: {type: boolean}
        limit: {type: [string, "null"]}
        duration_ms: {type: integer}
        left_out: {$ref: "#/components/schemas/LeftOut"}
        notice: {type: string, description: "What the agent should know of its draft, such as that its processes are gone."}
        artifacts:
          type: array
          items:
            type: object
            required: [name, media_type, bytes]
            properties:
              name: {type: string}
              media_type: {type: string}
              bytes: {type: integer}
              sha256: {type: string}
