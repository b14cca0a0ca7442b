#include "gateway/pipeline/verifiers/conversations.h"

#include "approvals/ledger/action_header.h"
#include "approvals/store/actions.h"
#include "base/clock.h"
#include "base/thread.h"

#define MOST_SEARCHED 1000
#define MOST_READ_BYTES (64 * MIB)
#define MOST_EARLIER 50
#define ARGUMENTS_LIMIT (16 * KIB) /* of one earlier action */
#define REMEMBERED 65536

struct memory {
    uint64_t action;
    uint64_t conversation;
};

struct conversations {
    pthread_mutex_t lock;
    struct memory slots[REMEMBERED]; /* a newer action takes the slot of an older */
};

struct conversations *conversations_new(void)
{
    struct conversations *conversations = calloc(1, sizeof *conversations);
    if (conversations != NULL) {
        pthread_mutex_init(&conversations->lock, NULL);
    }
    return conversations;
}

static uint64_t short_hash_of(const char *text)
{
    struct hash hash = hash_of(slice_of(text));
    uint64_t value = 0;
    memcpy(&value, hash.bytes, sizeof value);
    return value;
}

/* An id ends in random digits, which serve as its hash. */
static uint64_t key_of(const char *action)
{
    const size_t digits = 2 * sizeof(uint64_t);
    return strlen(action) < digits ? 0 : strtoull(action + strlen(action) - digits, NULL, 16);
}

static bool is_known_elsewhere(struct conversations *conversations, const char *action,
                               uint64_t wanted)
{
    uint64_t key = key_of(action);
    HOLD_LOCK(&conversations->lock);
    const struct memory *slot = &conversations->slots[key % REMEMBERED];
    return slot->action == key && slot->conversation != wanted;
}

static void remember(struct conversations *conversations, const struct action *action)
{
    struct memory memory = {key_of(action->id.text), short_hash_of(action->conversation)};
    HOLD_LOCK(&conversations->lock);
    conversations->slots[memory.action % REMEMBERED] = memory;
}

struct search {
    struct conversations *conversations;
    const struct verifier_request *request;
    uint64_t wanted;
    int64_t records[MOST_SEARCHED]; /* the newest of each candidate, newest candidate first */
    size_t count;
};

static enum status note_candidate(void *context, const struct store_action *row,
                                  struct error *error)
{
    (void)error;
    struct search *search = context;
    /* Ids of one millisecond are in no order, and one from the future was made by a wrong clock. */
    const struct id own = id_from(search->request->id);
    const struct id other = id_from(row->id);
    bool is_earlier =
        id_time_ms(&other) <= id_time_ms(&own) || id_time_ms(&other) > clock_wall_ms() + SECOND_MS;
    if (search->count < MOST_SEARCHED && is_earlier && !id_is(&own, row->id) &&
        !is_known_elsewhere(search->conversations, row->id, search->wanted)) {
        search->records[search->count++] = row->record;
    }
    return STATUS_OK;
}

/* No result goes with it: that may be one which another verifier has had withheld. */
static enum status prepend(json_t *earlier, const struct action *action, bool *is_whole,
                           struct error *error)
{
    AUTO_BUFFER struct buffer text = buffer_make(ARGUMENTS_LIMIT);
    json_append(&text, action->args);
    bool fits = text.fault == STATUS_OK;
    *is_whole &= fits;
    json_t *shown =
        json_pack("{ss ss ss sO? ss? ss sO*}", "id", action->id.text, "created_at",
                  clock_format(id_time_ms(&action->id)).text, "tool", action->tool, "args",
                  fits ? action->args : NULL, "reason", action->reason, "status",
                  ACTION_STATUS_NAMES[action->status], "verifiers", action->verdicts);
    return json_array_insert_new(earlier, 0, shown) == 0 ? STATUS_OK : fail_memory(error);
}

enum status conversations_recall(struct conversations *conversations, struct store *store,
                                 const struct verifier_request *request, json_t *earlier,
                                 bool *is_whole, struct error *error)
{
    struct search search = {
        .conversations = conversations,
        .request = request,
        .wanted = short_hash_of(request->conversation),
    };
    const struct store_action_scope scope = {
        .agent = request->agent->id.text,
        .from_id = ID_ACTION,
        .limit = MOST_SEARCHED,
    };
    TRY(store_actions_scan(store, &scope, note_candidate, &search, error));
    size_t read_bytes = 0;
    for (size_t at = 0; at < search.count; at++) {
        if (read_bytes > MOST_READ_BYTES) {
            *is_whole = false;
            break;
        }
        AUTO_ACTION_HEADER struct action_header header = {0};
        TRY(action_header_load(store, search.records[at], ACTION_HEADER_ARGUMENTS, &header, error));
        read_bytes += header.request_bytes;
        remember(conversations, &header.action);
        if (!slice_is(slice_of(header.action.conversation), request->conversation)) {
            continue;
        }
        if (json_array_size(earlier) == MOST_EARLIER) {
            *is_whole = false;
            break;
        }
        TRY(prepend(earlier, &header.action, is_whole, error));
    }
    return STATUS_OK;
}
