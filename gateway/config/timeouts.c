#include "gateway/config/timeouts.h"

#include "base/clock.h"

#define LEASE_MS (5 * SECOND_MS)
/* Nobody can renew during the 4 seconds for which a vanished node may keep the log's lock. */
#define SHARED_LEASE_MS (8 * SECOND_MS)
/* Also the most, since clients take three of these in silence for a lost stream. */
#define HEARTBEAT_MS (5 * SECOND_MS)
/* Node's fetch gives up after five minutes, and should be told why before that. */
#define HELD_REQUEST_MS (280 * SECOND_MS)

static const struct yaml_field FIELDS[] = {
    {YAML_FIELD("lease", YAML_AS_DURATION, struct timeouts, lease_ms), .least = 200,
     .most = 10 * MINUTE_MS},
    {YAML_FIELD("request", YAML_AS_DURATION, struct timeouts, request_ms), .least = 200,
     .most = MINUTE_MS},
    {YAML_FIELD("heartbeat", YAML_AS_DURATION, struct timeouts, heartbeat_ms), .least = 200,
     .most = HEARTBEAT_MS},
    {YAML_FIELD("mcp_list", YAML_AS_DURATION, struct timeouts, mcp_list_ms), .least = 200,
     .most = 10 * MINUTE_MS},
    {YAML_FIELD("held_request", YAML_AS_DURATION, struct timeouts, held_request_ms), .least = 200,
     .most = HOUR_MS},
};

struct timeouts timeouts_default(void)
{
    return (struct timeouts){
        .request_ms = 10 * SECOND_MS,
        .heartbeat_ms = HEARTBEAT_MS,
        .mcp_list_ms = 30 * SECOND_MS,
        .held_request_ms = HELD_REQUEST_MS,
    };
}

enum status timeouts_read(const struct yaml_node *node, void *timeouts, struct error *error)
{
    return yaml_read_fields(node, FIELDS, COUNT_OF(FIELDS), timeouts, error);
}

int64_t timeouts_lease_ms(const struct timeouts *timeouts, bool is_database_shared)
{
    if (timeouts->lease_ms != 0) {
        return timeouts->lease_ms;
    }
    return is_database_shared ? SHARED_LEASE_MS : LEASE_MS;
}
