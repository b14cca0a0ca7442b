#include "approvals/ledger/action_arguments.h"

#include <inttypes.h>

#include "approvals/ledger/record_load.h"

#define REQUEST "request"

struct walk {
    int64_t reached[STORE_SOME]; /* how far back each action's records have been followed */
    struct audit_entry firsts[STORE_SOME];
    size_t count;
    int64_t earlier[STORE_SOME]; /* the records to read next */
    size_t earlier_count;
    int64_t slots[STORE_SOME]; /* of the requests that have been found */
    size_t slot_count;
    action_arguments_reader *reader;
    void *context;
};

static void walk_release(struct walk *walk)
{
    for (size_t at = 0; at < walk->count; at++) {
        audit_entry_release(&walk->firsts[at]);
    }
}

static enum status find_place(const struct walk *walk, int64_t record, size_t *place,
                              struct error *error)
{
    for (*place = 0; *place < walk->count; *place += 1) {
        if (walk->reached[*place] == record) {
            return STATUS_OK;
        }
    }
    return fail(error, STATUS_CORRUPT, "record %" PRId64 " is out of its place", record);
}

static enum status step_back(void *context, struct slice leaf, struct error *error)
{
    struct walk *walk = context;
    AUTO_ENTRY struct audit_entry entry = {0};
    enum status status = audit_entry_parse(leaf, &entry, error);
    if (status != STATUS_OK) {
        return status == STATUS_NO_MEMORY ? status : STATUS_OK; /* action_header_load() names it */
    }
    int64_t index = audit_entry_index(&entry);
    size_t place = 0;
    TRY(find_place(walk, index, &place, error));
    int64_t previous = json_get_integer(entry.record, "previous");
    json_t *payloads = json_object_get(entry.record, "payloads");
    if (previous > 0 && previous < index) {
        walk->reached[place] = previous;
        walk->earlier[walk->earlier_count++] = previous;
    } else if (previous == 0 && json_object_get(payloads, REQUEST) != NULL &&
               walk->firsts[place].record == NULL) {
        size_t position = 0;
        const char *name = NULL;
        json_t *hash = NULL;
        json_object_foreach (payloads, name, hash) {
            position += strcmp(name, REQUEST) < 0;
        }
        walk->slots[walk->slot_count++] = store_payload_slot(index, position);
        walk->firsts[place] = entry;
        entry = (struct audit_entry){0};
    }
    return STATUS_OK;
}

static enum status read_request(void *context, const struct audit_payload *payload,
                                struct error *error)
{
    struct walk *walk = context;
    size_t place = 0;
    TRY(find_place(walk, payload->record, &place, error));
    AUTO_ENTRY struct audit_entry first = walk->firsts[place];
    walk->firsts[place] = (struct audit_entry){0};
    if (payload->name != NULL) {
        TRY(record_load_blame(audit_entry_attach(&first, payload, error), payload->record, error));
    }
    json_t *args = json_object_get(json_object_get(first.contents, REQUEST), "args");
    return walk->reader(walk->context, place, args, payload->data.length, error);
}

enum status action_arguments_read(struct store *store, const int64_t *records, size_t count,
                                  action_arguments_reader *reader, void *context,
                                  struct error *error)
{
    CLEANUP(walk_release)
    struct walk walk = {
        .count = count, .earlier_count = count, .reader = reader, .context = context};
    memcpy(walk.reached, records, count * sizeof *records);
    memcpy(walk.earlier, records, count * sizeof *records);
    while (walk.earlier_count > 0) {
        int64_t wanted[STORE_SOME];
        size_t wanted_count = walk.earlier_count;
        memcpy(wanted, walk.earlier, sizeof wanted);
        walk.earlier_count = 0;
        TRY(store_records_read_some(store, wanted, wanted_count, step_back, &walk, error));
    }
    return store_payloads_read_some(store, walk.slots, walk.slot_count, read_request, &walk, error);
}
