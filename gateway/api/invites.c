/* An admin makes a one-time link for somebody. */
#include "gateway/api/api.h"
#include "gateway/auth/auth.h"
#include "gateway/auth/invite.h"

static void release_invite(void *invite)
{
    ticket_secret_wipe(&((struct invite *)invite)->code);
}

static enum status make(struct transaction *transaction, void *context, struct error *error)
{
    struct request *request = context;
    const struct principal *admin = snapshot_find(transaction->snapshot, request->caller_id.text);
    if (!principal_has_role(admin, ROLE_ADMIN)) {
        return fail(error, STATUS_FORBIDDEN, "only an enabled admin invites");
    }
    return invite_make(transaction, request->parts->auth->settings, request->state, error);
}

static enum status reply(struct request *request, struct error *error)
{
    const struct invite *invite = request->state;
    AUTO_BUFFER struct buffer link = buffer_make(URL_SIZE_LIMIT);
    invite_append_link(&link, request->parts->url, invite);
    TRY(buffer_check(&link, error));
    AUTO_JSON json_t *view =
        json_pack("{ss ss}", "url", link.data, "expires_at", clock_format(invite->expires_ms).text);
    return request_reply_json(request, MHD_HTTP_CREATED, view, error);
}

enum status api_invite(struct request *request, struct error *error)
{
    TRY(request_parse(request, NULL, 0, error));
    struct invite *invite = request_make_state(request, sizeof *invite, release_invite);
    if (invite == NULL) {
        return fail_memory(error);
    }
    invite->actor = request->caller_id.text;
    invite->name = request->parameters[0];
    return request_write(request, make, reply, error);
}
