#include "gateway/pipeline/interpreter_handles.h"

#include "base/thread.h"

struct kept {
    int64_t life;
    struct sandbox_contact contact;
    struct kept *next;
};

struct contacts {
    pthread_mutex_t lock;
    struct kept *first;
};

enum status contacts_new(struct contacts **contacts, struct error *error)
{
    *contacts = malloc(sizeof **contacts);
    if (*contacts == NULL) {
        return fail_memory(error);
    }
    **contacts = (struct contacts){.lock = PTHREAD_MUTEX_INITIALIZER};
    return STATUS_OK;
}

void contacts_free(struct contacts *contacts)
{
    if (contacts != NULL) {
        contacts_end_others(contacts, &(struct store_interpreters){0});
        free(contacts);
    }
}

static struct sandbox_contact unlink_kept(struct kept **link)
{
    AUTO_FREE struct kept *kept = *link;
    *link = kept->next;
    return kept->contact;
}

struct sandbox_contact contacts_take(struct contacts *contacts, int64_t life)
{
    HOLD_LOCK(&contacts->lock);
    struct kept **link = &contacts->first;
    while (*link != NULL && (*link)->life != life) {
        link = &(*link)->next;
    }
    return *link == NULL ? SANDBOX_NO_CONTACT : unlink_kept(link);
}

bool contacts_keep(struct contacts *contacts, int64_t life, struct sandbox_contact contact)
{
    struct kept *kept = sandbox_contact_holds(&contact) ? malloc(sizeof *kept) : NULL;
    if (kept == NULL) {
        sandbox_contact_close(&contact);
        return false;
    }
    HOLD_LOCK(&contacts->lock);
    *kept = (struct kept){life, contact, contacts->first};
    contacts->first = kept;
    return true;
}

static bool is_among(const struct store_interpreters *alive, int64_t life)
{
    for (size_t at = 0; at < alive->count; at++) {
        if (alive->items[at].life == life) {
            return true;
        }
    }
    return false;
}

void contacts_end_others(struct contacts *contacts, const struct store_interpreters *alive)
{
    HOLD_LOCK(&contacts->lock);
    for (struct kept **link = &contacts->first; *link != NULL;) {
        if (is_among(alive, (*link)->life)) {
            link = &(*link)->next;
        } else {
            struct sandbox_contact contact = unlink_kept(link);
            sandbox_contact_close(&contact);
        }
    }
}
