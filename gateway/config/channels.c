#include "gateway/config/channels.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/encoding.h"
#include "base/text.h"

#define MOST_CHANNELS 64
#define LARGEST_BACKLOG 10000000
#define LONGEST_TIMEOUT_MS MINUTE_MS
#define SHORTEST_SECRET 24
#define HANDLE_LIMIT 64
#define EVENT_NAME_SIZE 32
#define COMMON_KEYS " name type events profiles groups retries timeout backlog "
#define ACTION_EVENTS ((1U << ACTION_STATUS_COUNT) - (1U << ACTION_PENDING))

/* Within Slack's post a second and 50 edits a minute, the tightest of the four tools' limits. */
#define CHAT_PACE_MS 1250

static enum status check_length(const struct signing_secrets *secrets, struct error *error)
{
    for (size_t at = 0; at < secrets->count; at++) {
        if (strlen(secrets->items[at].text) < SHORTEST_SECRET) {
            return fail(error, STATUS_INVALID,
                        "%s: the secret needs at least %d characters; make one with: "
                        "openssl rand -hex 32",
                        secrets->items[at].place, SHORTEST_SECRET);
        }
    }
    return STATUS_OK;
}

static const struct kind {
    const char *name;
    const char *required_keys; /* each with a space on either side */
    const char *optional_keys;
    const char *default_url;
    enum status (*check)(const struct signing_secrets *secrets, struct error *error); /* or NULL */
    bool takes_votes;
} KINDS[CHANNEL_KIND_COUNT] = {
    [CHANNEL_WEBHOOK] = {.name = "webhook",
                         .required_keys = " url secret ",
                         .optional_keys = "",
                         .check = signing_secrets_check},
    [CHANNEL_SLACK] = {.name = "slack",
                       .required_keys = " team channel token signing_secret ",
                       .optional_keys = " api_url app mentions pace ",
                       .default_url = "https://slack.com/api",
                       .takes_votes = true},
    [CHANNEL_MATTERMOST] = {.name = "mattermost",
                            .required_keys = " api_url channel token secret ",
                            .optional_keys = " mentions pace ",
                            .check = check_length,
                            .takes_votes = true},
    [CHANNEL_DISCORD] = {.name = "discord",
                         .required_keys = " guild channel token public_key ",
                         .optional_keys = " api_url mentions pace ",
                         .default_url = "https://discord.com/api/v10",
                         .takes_votes = true},
    [CHANNEL_TEAMS] = {.name = "teams", .required_keys = " url ", .optional_keys = " pace "},
};

static const int64_t RETRY_MS[] = {2 * SECOND_MS, 5 * SECOND_MS,  15 * SECOND_MS, MINUTE_MS,
                                   5 * MINUTE_MS, 30 * MINUTE_MS, 2 * HOUR_MS,    5 * HOUR_MS,
                                   10 * HOUR_MS,  14 * HOUR_MS,   20 * HOUR_MS,   DAY_MS};

const char *channel_kind_name(enum channel_kind kind)
{
    return KINDS[kind].name;
}

void channels_release(struct channels *channels)
{
    for (size_t at = 0; at < channels->count; at++) {
        struct channel *channel = &channels->items[at];
        free(channel->name);
        string_list_release(&channel->route.profiles);
        string_list_release(&channel->route.groups);
        secret_value_release(&channel->url);
        secret_value_release(&channel->token);
        signing_secrets_release(&channel->secrets);
        free(channel->team);
        free(channel->app);
        free(channel->room);
        json_decref(channel->mentions);
    }
    free(channels->items);
    free(channels->routes.items);
    *channels = (struct channels){0};
}

static enum status read_name(const struct yaml_node *node, void *name, struct error *error)
{
    TRY(yaml_read_text(node, name, error));
    if (!text_is_name(slice_of(*(char **)name), DELIVERY_CHANNEL_LIMIT, "._-")) {
        return yaml_fail(node, error, "expected up to %d letters, digits and \"._-\"",
                         DELIVERY_CHANNEL_LIMIT);
    }
    return STATUS_OK;
}

static enum status read_id(const struct yaml_node *node, void *id, struct error *error)
{
    TRY(yaml_read_text(node, id, error));
    if (!text_is_name(slice_of(*(char **)id), HANDLE_LIMIT, "")) {
        return yaml_fail(node, error,
                         "expected the chat tool's id, in letters and digits, not a name");
    }
    return STATUS_OK;
}

static enum status read_events(const struct yaml_node *node, void *member, struct error *error)
{
    char texts[ACTION_STATUS_COUNT][EVENT_NAME_SIZE];
    const char *names[ACTION_STATUS_COUNT + 1] = {
        [ACTION_NONE] = "action.*", [ACTION_STATUS_COUNT] = OUTBOX_CHECKPOINT_EVENT};
    for (int status = ACTION_PENDING; status < ACTION_STATUS_COUNT; status++) {
        snprintf(texts[status], sizeof texts[0], "action.%s", ACTION_STATUS_NAMES[status]);
        names[status] = texts[status];
    }
    unsigned *events = member;
    *events = 0;
    for (size_t at = 0; at < yaml_item_count(node); at++) {
        int event = 0;
        TRY(yaml_read_choice(yaml_item(node, at), "event", names, COUNT_OF(names), &event, error));
        *events |= event == ACTION_NONE ? ACTION_EVENTS : 1U << event;
    }
    return *events == 0 ? yaml_fail(node, error, "list at least one event") : STATUS_OK;
}

static enum status read_filter(const struct yaml_node *node, void *texts, struct error *error)
{
    if (yaml_item_count(node) == 0) {
        return yaml_fail(node, error, "list at least one, or leave the key out for all");
    }
    return yaml_read_texts(node, texts, error);
}

static enum status read_url(const struct yaml_node *node, void *member, struct error *error)
{
    struct secret_value *url = member;
    secret_value_release(url);
    return node->kind == YAML_SCALAR ? yaml_read_text(node, &url->text, error)
                                     : secret_value_read(node, url, error);
}

static enum status read_public_key(const struct yaml_node *node, void *key, struct error *error)
{
    struct slice digits;
    TRY(yaml_read_slice(node, &digits, error));
    if (!hex_decode(digits, key, PUBLIC_KEY_SIZE)) {
        return yaml_fail(node, error, "expected the application's public key: 64 hex digits");
    }
    return STATUS_OK;
}

static enum status read_mentions(const struct yaml_node *node, void *member, struct error *error)
{
    json_t **mentions = member;
    TRY(yaml_expect_mapping(node, error));
    TRY(json_yield(mentions, json_object(), error));
    for (size_t at = 0; at < node->count; at++) {
        AUTO_FREE char *handle = NULL;
        TRY(read_name(node->entries[at].value, &handle, error));
        TRY(json_put(*mentions, node->entries[at].key->text, json_string(handle), error));
    }
    return STATUS_OK;
}

static enum status read_retries(const struct yaml_node *node, void *object, struct error *error)
{
    struct channel *channel = object;
    channel->retry_count = yaml_item_count(node);
    if (channel->retry_count == 0 || channel->retry_count > CHANNEL_MOST_RETRIES) {
        return yaml_fail(node, error, "list 1 to %d waits, as in [5s, 5m, 1h]",
                         CHANNEL_MOST_RETRIES);
    }
    for (size_t at = 0; at < channel->retry_count; at++) {
        TRY(yaml_read_duration(yaml_item(node, at), &channel->retry_ms[at], error));
    }
    return STATUS_OK;
}

static enum status read_kind(const struct yaml_node *node, void *kind, struct error *error)
{
    const char *names[COUNT_OF(KINDS)];
    for (size_t at = 0; at < COUNT_OF(KINDS); at++) {
        names[at] = KINDS[at].name;
    }
    int index = 0;
    TRY(yaml_read_choice(node, "type", names, COUNT_OF(names), &index, error));
    *(enum channel_kind *)kind = (enum channel_kind)index;
    return STATUS_OK;
}

#define CUSTOM(key, member, reader) \
    YAML_FIELD(key, YAML_AS_CUSTOM, struct channel, member), .read = (reader)
#define WHOLE(key, reader) .name = (key), .type = YAML_AS_CUSTOM, .read = (reader)

static const struct yaml_field FIELDS[] = {
    {CUSTOM("name", name, read_name), .required = true},
    {CUSTOM("type", kind, read_kind), .required = true},
    {CUSTOM("events", route.events, read_events)},
    {CUSTOM("profiles", route.profiles, read_filter)},
    {CUSTOM("groups", route.groups, read_filter)},
    {CUSTOM("url", url, read_url)},
    {CUSTOM("api_url", url, read_url)},
    {CUSTOM("token", token, secret_value_read)},
    {CUSTOM("secret", secrets, signing_secrets_read)},
    {CUSTOM("signing_secret", secrets, signing_secrets_read)},
    {CUSTOM("public_key", public_key, read_public_key)},
    {CUSTOM("team", team, read_id)},
    {CUSTOM("guild", team, read_id)},
    {CUSTOM("app", app, read_id)},
    {CUSTOM("channel", room, read_id)},
    {CUSTOM("mentions", mentions, read_mentions)},
    {WHOLE("retries", read_retries)},
    {YAML_FIELD("timeout", YAML_AS_DURATION, struct channel, timeout_ms),
     .most = LONGEST_TIMEOUT_MS},
    {YAML_FIELD("pace", YAML_AS_DURATION, struct channel, pace_ms), .most = LONGEST_TIMEOUT_MS},
    {YAML_FIELD("backlog", YAML_AS_INTEGER, struct channel, backlog), .least = 1,
     .most = LARGEST_BACKLOG},
};

/* Reads the keys that this kind takes, so that any other is refused as unknown. */
static enum status read_keys(const struct yaml_node *node, struct channel *channel,
                             struct error *error)
{
    struct yaml_field fields[COUNT_OF(FIELDS)];
    size_t count = 0;
    for (size_t at = 0; at < COUNT_OF(FIELDS); at++) {
        char word[EVENT_NAME_SIZE];
        snprintf(word, sizeof word, " %s ", FIELDS[at].name);
        bool is_required = strstr(KINDS[channel->kind].required_keys, word) != NULL;
        if (is_required || strstr(COMMON_KEYS, word) != NULL ||
            strstr(KINDS[channel->kind].optional_keys, word) != NULL) {
            fields[count] = FIELDS[at];
            fields[count++].required |= is_required;
        }
    }
    return yaml_read_fields(node, fields, count, channel, error);
}

static enum status read_channel(const struct yaml_node *node, struct channel *channel,
                                struct error *error)
{
    const struct yaml_node *type = node->kind == YAML_MAPPING ? yaml_get(node, "type") : NULL;
    if (type == NULL) {
        return yaml_fail(node, error,
                         "a channel needs a `type`: webhook, slack, mattermost, discord or teams");
    }
    TRY(read_kind(type, &channel->kind, error));
    const struct kind *kind = &KINDS[channel->kind];
    bool is_chat = channel->kind != CHANNEL_WEBHOOK;
    channel->route.events = is_chat ? 1U << ACTION_PENDING : ACTION_EVENTS;
    channel->route.keeps_cards = kind->takes_votes;
    channel->pace_ms = is_chat ? CHAT_PACE_MS : 0;
    channel->timeout_ms = 15 * SECOND_MS;
    channel->backlog = 100000;
    channel->retry_count = COUNT_OF(RETRY_MS);
    memcpy(channel->retry_ms, RETRY_MS, sizeof RETRY_MS);
    channel->url.text = slice_copy(slice_of(kind->default_url));
    if (channel->url.text == NULL) {
        return fail_memory(error);
    }
    TRY(read_keys(node, channel, error));
    if (is_chat && (channel->route.events & OUTBOX_CHECKPOINT_BIT) != 0) {
        return yaml_fail(node, error, "only a webhook takes " OUTBOX_CHECKPOINT_EVENT);
    }
    channel->route.channel = channel->name;
    return STATUS_OK;
}

enum status channels_read(const struct yaml_node *node, void *member, struct error *error)
{
    struct channels *channels = member;
    if (yaml_item_count(node) > MOST_CHANNELS) {
        return yaml_fail(node, error, "there can be at most %d channels", MOST_CHANNELS);
    }
    for (size_t at = 0; at < yaml_item_count(node); at++) {
        struct channel *channel = LIST_PUSH(channels->items, channels->count);
        struct outbox_route *route = LIST_PUSH(channels->routes.items, channels->routes.count);
        if (channel == NULL || route == NULL) {
            return fail_memory(error);
        }
        TRY(read_channel(yaml_item(node, at), channel, error));
        const struct channel *first = NULL;
        TRY(channels_find(channels, channel->name, &first, error));
        if (first != channel) {
            return yaml_fail(yaml_item(node, at), error, "another channel is named \"%s\"",
                             channel->name);
        }
        *route = channel->route;
    }
    return STATUS_OK;
}

enum status channels_find(const struct channels *channels, const char *name,
                          const struct channel **channel, struct error *error)
{
    for (size_t at = 0; at < channels->count; at++) {
        if (strcmp(channels->items[at].name, name) == 0) {
            *channel = &channels->items[at];
            return STATUS_OK;
        }
    }
    return fail(error, STATUS_NOT_FOUND, "`notify` in assent.yaml has no channel \"%s\"", name);
}

static enum status load(struct channel *channel, const char *folder, struct error *error)
{
    TRY(secret_value_load(&channel->url, folder, error));
    AUTO_URL struct url url = {0};
    if (url_parse(slice_of(channel->url.text), &url, error) != STATUS_OK) {
        /* Not the parser's message, which quotes the URL. */
        return fail(error, STATUS_INVALID, "its URL must be http or https, without a user name");
    }
    if (channel->token.place != NULL) {
        TRY(secret_value_load(&channel->token, folder, error));
    }
    TRY(signing_secrets_load(&channel->secrets, folder, error));
    return KINDS[channel->kind].check == NULL
               ? STATUS_OK
               : KINDS[channel->kind].check(&channel->secrets, error);
}

enum status channels_load(struct channels *channels, const struct channel *only, const char *folder,
                          struct error *error)
{
    for (size_t at = 0; at < channels->count; at++) {
        struct channel *channel = &channels->items[at];
        enum status status =
            only == NULL || only == channel ? load(channel, folder, error) : STATUS_OK;
        if (status != STATUS_OK) {
            return fail_within(error, status, "channel \"%s\"", channel->name);
        }
    }
    return STATUS_OK;
}
