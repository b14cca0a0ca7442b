/* A profile's `limits`. */
#include <ctype.h>

#include "base/clock.h"
#include "base/units.h"
#include "policy/profile_keys.h"

#define UNSET (-1)

const struct policy_limits PROFILE_FIRST_LIMITS = {
    .timeout_ms = UNSET,
    .memory_bytes = UNSET,
    .processes = UNSET,
    .disk_bytes = UNSET,
    .output_bytes = MIB,
    .pending = 100,
    .interpreters = 4,
    .drafts = 4,
    .idle_ms = 30 * MINUTE_MS,
    .upload_bytes = POLICY_UPLOAD_LIMIT,
};

static void fall_back(int64_t *limit, int64_t value)
{
    *limit = *limit == UNSET ? value : *limit;
}

/* A draft holds a whole task's installs, builds and servers, and its files are not in memory. */
void profile_complete_limits(struct policy_limits *limits, bool has_drafts)
{
    fall_back(&limits->timeout_ms, has_drafts ? 10 * MINUTE_MS : 30 * SECOND_MS);
    fall_back(&limits->memory_bytes, has_drafts ? 4096 * MIB : 512 * MIB);
    fall_back(&limits->processes, has_drafts ? 1024 : 64);
    fall_back(&limits->disk_bytes, has_drafts ? 10240 * MIB : 256 * MIB);
}

/* "60/min", or "100 / 5m". */
static enum status read_rate(const struct yaml_node *node, void *object, struct error *error)
{
    struct policy_limits *limits = object;
    struct slice window = slice_of(node->text);
    struct slice digits;
    uint64_t count = 0;
    slice_cut(&window, '/', &digits);
    window = slice_trim(window);
    AUTO_BUFFER struct buffer span = buffer_make(window.length + 1);
    buffer_printf(&span, "%s%.*s", isalpha((unsigned char)window.data[0]) ? "1" : "",
                  SLICE_PRINT(window));
    TRY(buffer_check(&span, error));
    if (!slice_to_unsigned(slice_trim(digits), LARGEST_COUNT, &count) || count == 0 ||
        units_parse_duration(buffer_slice(&span), &limits->rate_window_ms, error) != STATUS_OK ||
        limits->rate_window_ms == 0) {
        return yaml_fail(node, error, "expected a rate such as 60/min, 1000/day or 10/5s");
    }
    limits->rate_count = (int64_t)count;
    return STATUS_OK;
}

enum status profile_read_limits(const struct yaml_node *node, void *limits, struct error *error)
{
    static const struct yaml_field fields[] = {
        {YAML_FIELD("timeout", YAML_AS_DURATION, struct policy_limits, timeout_ms)},
        {YAML_FIELD("cpu", YAML_AS_DURATION, struct policy_limits, cpu_ms)},
        {YAML_FIELD("memory", YAML_AS_SIZE, struct policy_limits, memory_bytes)},
        {YAML_FIELD("output", YAML_AS_SIZE, struct policy_limits, output_bytes)},
        {YAML_FIELD("disk", YAML_AS_SIZE, struct policy_limits, disk_bytes)},
        {COUNT_FIELD("processes", struct policy_limits, processes)},
        {COUNT_FIELD("pending", struct policy_limits, pending)},
        {COUNT_FIELD("tokens_per_action", struct policy_limits, tokens_per_action)},
        {"rate", YAML_AS_CUSTOM, .read = read_rate},
        {COUNT_FIELD("interpreters", struct policy_limits, interpreters)},
        {COUNT_FIELD("drafts", struct policy_limits, drafts)},
        {YAML_FIELD("idle", YAML_AS_DURATION, struct policy_limits, idle_ms)},
        {YAML_FIELD("upload", YAML_AS_SIZE, struct policy_limits, upload_bytes)},
    };
    TRY(yaml_read_fields(node, fields, COUNT_OF(fields), limits, error));
    return ((struct policy_limits *)limits)->upload_bytes <= (int64_t)POLICY_UPLOAD_LIMIT
               ? STATUS_OK
               : yaml_fail(yaml_get(node, "upload"), error, "an upload is at most 256MB");
}
