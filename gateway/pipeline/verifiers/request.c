#include "gateway/pipeline/verifiers/request.h"

#include "base/clock.h"
#include "gateway/pipeline/verifiers/conversations.h"
#include "gateway/render/change_list.h"

/* The values of `env` are the operator's own, and the hashes under `files` tell a reader nothing.
 */
static json_t *context_to_json(json_t *context)
{
    json_t *shown = json_copy(context);
    json_object_del(shown, "env");
    json_object_del(shown, "files");
    json_object_del(shown, "steps"); /* a plan's, each with both of those */
    return shown;
}

static enum status put_change_set(const struct verifier_request *request, json_t *action,
                                  struct error *error)
{
    static const char *const parts[] = {"commits", "refs"};
    TRY(json_put(action, "changes", json_deep_copy(request->changes), error));
    for (size_t at = 0; at < COUNT_OF(parts); at++) {
        json_t *items = json_object_get(request->git, parts[at]);
        TRY(json_put(action, parts[at], items == NULL ? json_array() : json_deep_copy(items),
                     error));
    }
    return change_list_publish(action, false, error);
}

enum status verifier_request_append(const struct verifier_request *request,
                                    const struct policy_profile *profile, struct ledger *ledger,
                                    struct conversations *conversations, struct buffer *body,
                                    struct error *error)
{
    AUTO_JSON json_t *earlier = json_array();
    bool is_whole = true;
    if (slice_of(request->conversation).length > 0) {
        AUTO_TRANSACTION struct transaction transaction = {0};
        TRY(transaction_begin_reading(ledger, &transaction, error));
        TRY(conversations_recall(conversations, transaction.store, request, earlier, &is_whole,
                                 error));
    }
    AUTO_JSON json_t *action =
        json_pack("{ss ss ss ss sO ss so ss? ss? ss? ss* sb}", "id", request->id, "agent",
                  request->agent->name, "profile", profile->name, "tool", request->tool, "args",
                  request->args, "enforcement", POLICY_ENFORCEMENT_NAMES[request->enforcement],
                  "context", context_to_json(request->context->json), "reason", request->reason,
                  "conversation", request->conversation, "on_behalf_of", request->on_behalf_of,
                  "plan", request->plan, "untrusted", request->is_untrusted);
    TRY(request->changes == NULL ? STATUS_OK : put_change_set(request, action, error));
    AUTO_JSON json_t *message = NULL;
    TRY(json_yield(&message,
                   json_pack("{ss ss s{sO sO sb}}", "type", "action.verify", "timestamp",
                             clock_format(clock_wall_ms()).text, "data", "action", action,
                             "earlier", earlier, "cut", !is_whole),
                   error));
    json_append(body, message);
    return buffer_check(body, error);
}
