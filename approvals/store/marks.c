#include "approvals/store/marks.h"

#include <stdio.h>

#include "approvals/store/driver.h"

enum status store_mark_read(struct store *store, const char *name, int64_t *value,
                            struct error *error)
{
    *value = 0;
    return store_select_integer(
        store, STATEMENT("SELECT value FROM marks WHERE name = ?1", store_text(name)), value,
        error);
}

enum status store_mark_write(struct store *store, const char *name, int64_t value,
                             struct error *error)
{
    return store_change(
        store,
        STATEMENT("INSERT INTO marks VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET value = ?2",
                  store_text(name), store_integer(value)),
        error);
}

struct store_mark_name store_mark_of(const char *prefix, const char *subject)
{
    struct store_mark_name name;
    snprintf(name.text, sizeof name.text, "%s%s", prefix, subject);
    return name;
}
