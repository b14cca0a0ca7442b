#include "approvals/store/approvers.h"

#include "approvals/store/driver.h"

enum status store_approver_add(struct store *store, const char *person, const char *action,
                               struct error *error)
{
    return store_change(store,
                        STATEMENT("INSERT INTO approvers VALUES (?1, ?2) ON CONFLICT DO NOTHING",
                                  store_text(person), store_text(action)),
                        error);
}

enum status store_approvers_inherit(struct store *store, const char *action, const char *plan,
                                    const char *grant, struct error *error)
{
    return store_change(
        store,
        STATEMENT("INSERT INTO approvers SELECT person, ?1 FROM approvers WHERE"
                  " action = COALESCE(?2, (SELECT action FROM grants WHERE id = ?3))",
                  store_text(action), store_text(plan), store_text(grant)),
        error);
}
