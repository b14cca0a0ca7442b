#include "gateway/notify/card_request.h"

#include "gateway/render/request_text.h"

/* A card is not drawn again when the program gives up, so its words must hold either way. */
enum status card_put_approving(struct card *card, const struct action *request,
                               const struct action *run, struct error *error)
{
    AUTO_BUFFER struct buffer words = buffer_make(AUDIT_PAYLOAD_LIMIT);
    request_text_append_approving(&words, request, run, false);
    const json_t *secrets = request->context.secrets;
    for (size_t at = 0; at < json_array_size(secrets); at++) {
        buffer_printf(&words, " The gateway adds the secret %s.",
                      json_slice(json_array_get(secrets, at)).data);
    }
    return card_put_lines(card, CARD_APPROVING, "If you approve", &words, error);
}

enum status card_put_request(struct card *card, json_t *args, bool *omits, struct error *error)
{
    /* A push is known by its refs. Any other stored body is known by nothing. */
    const json_t *refs = json_object_get(args, "refs");
    *omits |= json_get_text(args, "body_sha256") != NULL && json_array_size(refs) == 0;
    AUTO_BUFFER struct buffer lines = buffer_make(AUDIT_PAYLOAD_LIMIT);
    request_text_append_refs(&lines, refs);
    json_object_del(args, "refs");
    if (policy_read_connection(args, &(struct host){0}, &(uint16_t){0})) {
        json_object_clear(args);
    }
    return card_put_lines(card, CARD_PROGRAM, "The push", &lines, error);
}

/* No approval is given for the run, so a cut or a mask in it does not take the button away. */
enum status card_put_run(struct card *card, const struct action *run, struct error *error)
{
    bool has_cut = card->redactor.has_cut;
    bool has_masked = card->redactor.has_masked;
    bool is_command = json_get_text(run->args, "command") != NULL;
    TRY(card_put(card, CARD_MADE_BY, is_command ? "Made by this command" : "Made by this code",
                 json_get_slice(run->args, is_command ? "command" : "code"), error));
    TRY(card_put(card, CARD_REASON, "The agent's reason", slice_of(run->reason), error));
    card->redactor.has_cut = has_cut;
    card->redactor.has_masked = has_masked;
    return STATUS_OK;
}
