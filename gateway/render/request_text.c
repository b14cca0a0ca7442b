#include "gateway/render/request_text.h"

#include "approvals/model/pushed_refs.h"
#include "base/text.h"
#include "gateway/render/needs_text.h"

#define SHORT_ID_BYTES 12

static void append_opening_of_host(struct buffer *out, const struct action *request,
                                   const struct action *run, const char *place, bool has_left)
{
    bool is_unlisted = json_get_boolean(request->args, "unlisted");
    bool is_for_draft = is_unlisted && run->context.draft_name != NULL;
    buffer_printf(out, "%sApproving opens %s to all code in %s, until that ends.",
                  has_left ? "The program has stopped waiting. " : "", place,
                  has_left       ? "the agent's next run or draft that asks for it"
                  : is_for_draft ? "this draft"
                                 : "this run");
    if (!is_for_draft && (run->context.draft_name != NULL || run->interpreter != NULL)) {
        buffer_append_text(out, " A connection that is made by then can outlast the run.");
    }
    buffer_append_text(out, is_unlisted ? " What it sends there is not seen or recorded, unless a "
                                          "rule or a secret covers that host."
                                        : " What it sends there cannot be seen, and the rules on "
                                          "requests do not bind it.");
}

/* A request's record has a mark where it carries one of them. */
static void append_held_secrets(struct buffer *out, const struct action *request,
                                const struct action *run)
{
    json_t *secrets = json_object_get(run->context.json, "env_secrets");
    const char *variable = NULL;
    json_t *secret = NULL;
    json_object_foreach (secrets, variable, secret) {
        buffer_printf(out, " Its code holds the secret %s.", json_slice(secret).data);
    }
    if (json_object_size(secrets) > 0 && !action_is_connection(request)) {
        buffer_append_text(out, " Where this says [redacted], the real value is sent.");
    }
}

void request_text_append_approving(struct buffer *out, const struct action *request,
                                   const struct action *run, bool has_left)
{
    struct host host;
    uint16_t port = 0;
    if (policy_read_connection(request->args, &host, &port)) {
        append_opening_of_host(out, request, run, host_label_of(&host, port).text, has_left);
        buffer_append_text(out, has_left ? ""
                                         : " If the program has stopped waiting by then, it "
                                           "holds for the agent's next try.");
    } else if (has_left) {
        buffer_append_text(out, "The program has stopped waiting, so nothing is sent now. "
                                "Approving lets the agent send exactly this again, once.");
    } else {
        buffer_append_text(out, "Approving sends exactly this, once. If the program has stopped "
                                "waiting by then, it covers one identical retry.");
    }
    append_held_secrets(out, request, run);
}

static void append_id(struct buffer *out, const char *before, const json_t *ref, const char *side)
{
    buffer_append_text(out, before);
    text_append_visible(out, text_prefix(json_get_slice(ref, side), SHORT_ID_BYTES), TEXT_ONE_LINE);
}

void request_text_append_refs(struct buffer *out, const json_t *refs)
{
    for (size_t kind = 0; kind < PUSHED_KIND_COUNT; kind++) {
        for (size_t at = 0; at < json_array_size(refs); at++) {
            const json_t *ref = json_array_get(refs, at);
            if (pushed_kind_of(ref) != kind) {
                continue;
            }
            buffer_printf(out, "%s ", PUSHED_VERBS[kind]);
            text_append_visible(out, json_get_slice(ref, "name"), TEXT_ONE_LINE);
            if (kind != PUSHED_NEW && json_get_text(ref, "old") != NULL) {
                append_id(out, kind == PUSHED_MOVED ? " from " : ", which is at ", ref, "old");
            }
            if (kind != PUSHED_DELETED) {
                append_id(out, kind == PUSHED_MOVED ? " to " : " at ", ref, "new");
            }
            buffer_append_byte(out, '\n');
        }
    }
}

void request_text_append_held(struct buffer *out, const json_t *view)
{
    size_t index = 0;
    json_t *held = NULL;
    json_array_foreach (json_object_get(view, "held_requests"), index, held) {
        buffer_printf(out, "\nA request by its code, %s, waits for ",
                      json_get_slice(held, "id").data);
        needs_text_append(out, held);
        buffer_printf(out, ": %s\nApprovers can answer until %s at %s",
                      json_get_slice(held, "summary").data, json_get_slice(held, "expires_at").data,
                      json_get_slice(held, "url").data);
    }
}

const char *request_text_opening(const json_t *view)
{
    static const char *const openings[ACTION_STATUS_COUNT] = {
        [ACTION_PENDING] = "Pending, not sent: this request by your code waits for approval.",
        [ACTION_APPROVED] = ("Approved, not sent yet. If your program has stopped waiting, have it "
                             "send exactly the same again: that passes once."),
        [ACTION_DENIED] = "Denied by the policy, not sent.",
        [ACTION_REJECTED] = "Rejected, not sent.",
        [ACTION_EXPIRED] = "Expired, not sent.",
        [ACTION_STALE] = "Stale, not sent. Send it again if you still want it.",
    };
    return json_get_text(view, "parent") == NULL
               ? NULL
               : openings[action_status_parse(json_get_slice(view, "status"))];
}
