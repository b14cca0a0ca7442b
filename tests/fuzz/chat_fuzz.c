/*
 * Callbacks from chat tools: a line with the tool's name, one with the time, and the body. The
 * target signs the body as the tool would, so that it is parsed. For Mattermost the second line is
 * the terms of a pass, whose signed form takes the place of PASS in the body.
 */
#include "base/crypto.h"
#include "base/encoding.h"
#include "base/text.h"
#include "gateway/notify/channel.h"
#include "tests/fuzz/fixtures.h"
#include "tests/fuzz/fuzz.h"

#define NOW_MS (1800000000 * SECOND_MS)
#define CHANNEL_NAME "ops"
#define ACCOUNT "U1"

struct posting {
    struct buffer stamp;
    struct buffer body;
    char signature[sizeof "v0=" + 2 * SIGNATURE_SIZE];
};

static void posting_release(struct posting *posting)
{
    buffer_release(&posting->stamp);
    buffer_release(&posting->body);
}

static const char *header_of(const void *request, const char *name)
{
    const struct posting *posting = request;
    return slice_ends_with(slice_of(name), "Timestamp") ? buffer_text(&posting->stamp)
                                                        : posting->signature;
}

static const char *secret_of(size_t key)
{
    return key == 0 ? "the channel's own secret" : "somebody else's secret";
}

static void sign_for_slack(struct posting *posting, struct slice body, size_t key)
{
    struct error error;
    struct hash code;
    AUTO_BUFFER struct buffer message = buffer_make(FUZZ_OUTPUT_LIMIT);
    buffer_printf(&message, "v0:%s:", buffer_text(&posting->stamp));
    buffer_append(&message, body);
    insist_ok(hmac_of(slice_of(secret_of(key)), &message, &code, &error));
    memcpy(posting->signature, "v0=", sizeof "v0=");
    hex_encode(hash_slice(&code), posting->signature + strlen("v0="));
    buffer_append(&posting->body, body);
}

static void sign_for_discord(struct posting *posting, struct slice body, size_t key)
{
    struct error error;
    struct signature signature;
    AUTO_BUFFER struct buffer message = buffer_make(FUZZ_OUTPUT_LIMIT);
    buffer_append_text(&message, buffer_text(&posting->stamp));
    buffer_append(&message, body);
    insist_ok(signature_make(fixture_key(key), buffer_slice(&message), &signature, &error));
    hex_encode(slice_make(signature.bytes, SIGNATURE_SIZE), posting->signature);
    buffer_append(&posting->body, body);
}

static void sign_for_mattermost(struct posting *posting, struct slice body, size_t key)
{
    struct error error;
    struct hash code;
    const char *terms = buffer_text(&posting->stamp);
    bool is_dialog = memmem(body.data, body.length, "\"state\"", strlen("\"state\"")) != NULL;
    const char *account = is_dialog ? ACCOUNT : "";
    AUTO_BUFFER struct buffer message = buffer_make(FUZZ_OUTPUT_LIMIT);
    buffer_printf(&message, "assent mattermost %s v1\n" CHANNEL_NAME "\n%zu:%s\n%s",
                  is_dialog ? "dialog" : "pass", strlen(account), account, terms);
    insist_ok(hmac_of(slice_of(secret_of(key)), &message, &code, &error));

    const char *mark = memmem(body.data, body.length, "PASS", strlen("PASS"));
    size_t before = mark == NULL ? body.length : (size_t)(mark - body.data);
    buffer_append(&posting->body, slice_upto(body, before));
    buffer_printf(&posting->body, "%s ", terms);
    base64_append(&posting->body, hash_slice(&code), BASE64_STANDARD);
    buffer_append(&posting->body, slice_from(body, before + strlen("PASS")));
}

static const struct signer {
    enum channel_kind kind;
    void (*sign)(struct posting *posting, struct slice body, size_t key);
} SIGNERS[] = {
    {CHANNEL_SLACK, sign_for_slack},
    {CHANNEL_DISCORD, sign_for_discord},
    {CHANNEL_MATTERMOST, sign_for_mattermost},
};

/* A vote names one action, one digest and a plain account, and its ticket says the same. */
static void check_click(const struct click *click)
{
    struct error error;
    struct ticket ticket;
    insist(click->valid_until_ms >= NOW_MS);
    if (click->verb == CLICK_NOTHING) {
        return;
    }
    insist(id_is_valid(ID_ACTION, slice_of(click->action.text)));
    insist_ok(ticket_make(&click->action, click->digest.text, &ticket, &error));
    insist(strcmp(ticket.text, click->ticket.text) == 0);
    insist(text_is_name(slice_of(click->account), 64, "._-"));
    insist(text_is_valid(slice_of(click->reason)) && text_is_valid(slice_of(click->room)));
    insist(click->verb == CLICK_REJECT || click->reason == NULL);
}

/* Whether the channel, whose key is number 0, takes the body when it is signed with this one. */
static bool is_taken(const struct signer *tool, struct slice stamp, struct slice body, size_t key)
{
    struct error error;
    const struct channel channel = {
        .name = CHANNEL_NAME,
        .kind = tool->kind,
        .secrets = {.items = {{.text = (char *)secret_of(0)}}, .count = 1},
        .public_key = fixture_key(0)->public_key,
        .team = "T1",
        .app = "A1",
        .room = "C1",
    };
    CLEANUP(posting_release)
    struct posting posting = {.stamp = buffer_make(FUZZ_OUTPUT_LIMIT),
                              .body = buffer_make(FUZZ_OUTPUT_LIMIT)};
    buffer_append(&posting.stamp, stamp);
    tool->sign(&posting, body, key);

    const struct callback callback = {buffer_slice(&posting.body), header_of, &posting, NOW_MS};
    AUTO_CLICK struct click click = {0};
    if (!accepted(chat_tool_of(&channel)->read_click(&channel, &callback, &click, &error))) {
        return false;
    }
    check_click(&click);
    /* In Mattermost, only the one whom a dialog was made for can vote. */
    insist(tool->kind != CHANNEL_MATTERMOST || click.verb == CLICK_UNPROVEN ||
           strcmp(click.account, ACCOUNT) == 0);
    fuzz_reach();
    return true;
}

void fuzz_one(struct slice input)
{
    struct slice name = fuzz_next_line(&input);
    struct slice stamp = fuzz_next_line(&input);
    for (size_t at = 0; at < COUNT_OF(SIGNERS); at++) {
        if (slice_is(name, channel_kind_name(SIGNERS[at].kind)) &&
            is_taken(&SIGNERS[at], stamp, input, 0)) {
            insist(!is_taken(&SIGNERS[at], stamp, input, 1));
        }
    }
}
