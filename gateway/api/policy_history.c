/* The policies that have been in force. Each record names the one that it replaced. */
#include <inttypes.h>

#include "approvals/ledger/action_header.h"
#include "gateway/api/activity.h"
#include "gateway/api/api.h"

enum status api_policy_history(struct request *request, struct error *error)
{
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(request_read(request, &transaction, error));
    int64_t in_force = transaction.head.policy_record;
    int64_t index = in_force;
    int64_t room = API_DEFAULT_PAGE;
    TRY(request_query_integer(request, "cursor", 1, in_force, &index, error));
    TRY(request_query_integer(request, "limit", 1, API_LARGEST_PAGE, &room, error));

    AUTO_JSON json_t *policies = json_array();
    for (; index > 0 && room > 0; room--) {
        AUTO_ENTRY struct audit_entry entry = {0};
        TRY(record_load_bare(transaction.store, index, &entry, error));
        if (!audit_entry_is(&entry, RECORD_POLICY_LOADED)) {
            return fail(error, STATUS_INVALID,
                        "\"cursor\" must be the next_cursor of an earlier page");
        }
        const json_t *record = entry.record;
        TRY(json_push(policies,
                      json_pack("{sI sO sO sO? sb}", "record", (json_int_t)index, "hash",
                                json_object_get(record, "hash"), "loaded_at",
                                json_object_get(record, "time"), "approved_as",
                                json_object_get(record, "approved_as"), "in_force",
                                index == in_force),
                      error));
        index = json_get_integer(record, "previous");
    }
    AUTO_JSON json_t *reply = json_pack("{sO so}", "policies", policies, "next_cursor",
                                        index > 0 ? json_sprintf("%" PRId64, index) : json_null());
    return request_reply_json(request, MHD_HTTP_OK, reply, error);
}
