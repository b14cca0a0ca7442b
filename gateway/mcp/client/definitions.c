#include "gateway/mcp/client/definitions.h"

#include "approvals/ledger/record_load.h"
#include "approvals/store/definitions.h"
#include "base/text.h"
#include "gateway/config/mcp_servers.h"
#include "gateway/mcp/client/sanitize.h"
#include "gateway/mcp/client/tool_name.h"
#include "gateway/mcp/client/validate.h"

#define DEFINITION_LIMIT (256 * KIB)
#define SHOWN_NAME_BYTES 64

enum status definitions_hash(const json_t *value, struct hash_text *hash, struct error *error)
{
    AUTO_BUFFER struct buffer text = buffer_make(DEFINITION_LIMIT);
    json_append_canonical(&text, value);
    TRY(buffer_check(&text, error));
    struct hash made = hash_of(buffer_slice(&text));
    *hash = hash_format(&made);
    return STATUS_OK;
}

static enum status add_definition(const char *server, json_t *set, json_t *definition,
                                  struct error *error)
{
    struct slice own_name = json_get_slice(definition, "name");
    if (own_name.length == 0 || json_is_any_number(json_object_get(definition, "name"))) {
        return fail(error, STATUS_INVALID, "it has no name");
    }
    struct tool_name name = tool_name_offered(server, own_name);
    if (json_object_get(set, name.text) != NULL) {
        return fail(error, STATUS_INVALID, "an earlier tool has that name");
    }
    if (!validate_schema(json_object_get(definition, "inputSchema"))) {
        return fail(error, STATUS_INVALID, "its inputSchema is not the schema of an object");
    }
    struct hash_text hash;
    TRY(definitions_hash(definition, &hash, error));
    return json_put(set, name.text,
                    json_pack("{ss sO}", "hash", hash.text, "definition", definition), error);
}

enum status definitions_from_list(const char *server, const struct scrubber *scrubber,
                                  const json_t *listed, json_t **set, struct string_list *skipped,
                                  struct error *error)
{
    AUTO_JSON json_t *made = json_object();
    for (size_t at = 0; at < json_array_size(listed); at++) {
        const json_t *definition = json_array_get(listed, at);
        AUTO_JSON json_t *clean = NULL;
        enum status status = scrub_json_copy(scrubber, definition, &clean, error);
        status = status == STATUS_OK ? add_definition(server, made, clean, error) : status;
        if (status != STATUS_OK && !status_is_fault(status)) {
            struct error quoted;
            sanitize_quote(scrubber, json_get_slice(definition, "name"), &quoted);
            struct slice name = text_prefix(slice_of(quoted.message), SHOWN_NAME_BYTES);
            error_prefix(error, "the tool \"%.*s\" is left out", SLICE_PRINT(name));
            status = string_list_add(skipped, slice_of(error->message), error);
        }
        TRY(status);
    }
    return json_yield(set, TAKE(made), error);
}

enum status definitions_load(struct ledger *ledger, const char *server, json_t **set,
                             struct error *error)
{
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(transaction_begin_reading(ledger, &transaction, error));
    CLEANUP(store_definitions_release) struct store_definitions stored = {0};
    TRY(store_definitions_of(transaction.store, server, &stored, error));
    AUTO_JSON json_t *made = json_object();
    for (size_t at = 0; at < stored.count; at++) {
        AUTO_ENTRY struct audit_entry entry = {0};
        TRY(record_load(transaction.store, stored.records[at], &entry, error));
        json_t *definition = json_object_get(entry.contents, "definition");
        if (audit_entry_is(&entry, RECORD_TOOL_DEFINED) && definition != NULL) {
            TRY(add_definition(server, made, definition, error));
        }
    }
    return json_yield(set, TAKE(made), error);
}

static const char *hash_in(const json_t *set, const char *name)
{
    return json_get_text(json_object_get(set, name), "hash");
}

static bool agree_on(const json_t *left, const json_t *right, const char *name)
{
    return slice_is(slice_of(hash_in(left, name)), hash_in(right, name));
}

bool definitions_equal(const json_t *left, const json_t *right)
{
    const char *name = NULL;
    json_t *tool = NULL;
    json_object_foreach ((json_t *)left, name, tool) {
        if (!agree_on(left, right, name)) {
            return false;
        }
    }
    return json_object_size(left) == json_object_size(right);
}

struct change {
    const char *server;
    const json_t *before;
    const json_t *after;
};

static enum status record_tool(struct transaction *transaction, const struct change *change,
                               const char *name, struct error *error)
{
    const json_t *definition = json_object_get(json_object_get(change->after, name), "definition");
    AUTO_ENTRY struct audit_entry entry = {
        json_pack("{ss++ ss* ss*}", "tool", change->server, UPSTREAM_SEPARATOR, name, "hash",
                  hash_in(change->after, name), "replaces", hash_in(change->before, name)),
        definition == NULL ? json_object() : json_pack("{sO}", "definition", definition),
    };
    TRY(transaction_append(transaction,
                           definition == NULL ? RECORD_TOOL_REMOVED : RECORD_TOOL_DEFINED,
                           ACTOR_GATEWAY, &entry, error));
    return definition == NULL
               ? store_definition_remove(transaction->store, change->server, name, error)
               : store_definition_put(transaction->store, change->server, name,
                                      audit_entry_index(&entry), error);
}

static enum status record_change(struct transaction *transaction, void *context,
                                 struct error *error)
{
    const struct change *change = context;
    const char *name = NULL;
    json_t *tool = NULL;
    json_object_foreach ((json_t *)change->before, name, tool) {
        if (hash_in(change->after, name) == NULL) {
            TRY(record_tool(transaction, change, name, error));
        }
    }
    json_object_foreach ((json_t *)change->after, name, tool) {
        if (!agree_on(change->before, change->after, name)) {
            TRY(record_tool(transaction, change, name, error));
        }
    }
    return STATUS_OK;
}

enum status definitions_record(struct writer *writer, const char *server, const json_t *before,
                               const json_t *after, struct error *error)
{
    struct change change = {server, before, after};
    return writer_call(writer, record_change, &change, error);
}
