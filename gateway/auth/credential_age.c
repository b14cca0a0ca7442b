#include "gateway/auth/credential_age.h"

enum status credential_age_check(const struct transaction *transaction, const struct action *action,
                                 int64_t issued_record, struct error *error)
{
    int64_t submitted_record = 0;
    TRY(queue_first_asked(transaction, action, &submitted_record, error));
    if (submitted_record < issued_record) {
        return fail(error, STATUS_FORBIDDEN,
                    "this comes by an invite, a token or a chat link that an admin made after the "
                    "action was submitted, which counts only for later ones; vote another way, "
                    "or ask the operator for an invite");
    }
    return STATUS_OK;
}
