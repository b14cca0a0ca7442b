#include "gateway/pipeline/verifiers/response.h"

#include "base/text.h"

#define CUT_MARK " [cut]"

struct verifier_response verifier_response_of_fault(const char *fault, const char *cause)
{
    return (struct verifier_response){VERDICT_ASK, fault,
                                      json_sprintf("No usable answer: %s.", cause)};
}

/* Cut and not refused, or a denial would become a question by being wordy. */
static json_t *finding_of(struct slice text)
{
    struct slice kept = text_prefix(text, VERIFIER_RESPONSE_FINDING_LIMIT);
    return text.length == 0 ? NULL
                            : json_sprintf("%.*s%s", (int)kept.length, kept.data,
                                           kept.length < text.length ? CUT_MARK : "");
}

struct verifier_response verifier_response_read(const struct buffer *reply)
{
    struct error error;
    AUTO_JSON json_t *body = NULL;
    if (reply->fault != STATUS_OK) {
        error_set(&error, "the reply is longer than %zu KB", VERIFIER_RESPONSE_LIMIT / KIB);
        return verifier_response_of_fault(FAULT_GARBLED, error.message);
    }
    if (json_parse_result(buffer_slice(reply), &body, &error) != STATUS_OK) {
        return verifier_response_of_fault(FAULT_GARBLED, "the reply is not strict JSON");
    }
    int kind =
        text_index_of(json_get_slice(body, "verdict"), VERDICT_NAMES, COUNT_OF(VERDICT_NAMES));
    if (kind < 0) {
        return verifier_response_of_fault(FAULT_GARBLED,
                                          "its \"verdict\" is not \"pass\", \"ask\" or \"deny\"");
    }
    const json_t *finding = json_object_get(body, "finding");
    bool is_text = json_is_string(finding) && !json_is_any_number(finding);
    if (kind != VERDICT_DENY && finding != NULL && !is_text && !json_is_null(finding)) {
        return verifier_response_of_fault(FAULT_GARBLED, "its \"finding\" is not a string");
    }
    return (struct verifier_response){(enum verifier_verdict)kind, NULL,
                                      finding_of(json_slice(is_text ? finding : NULL))};
}
