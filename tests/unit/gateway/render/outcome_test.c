/* What an agent, its model and a chat are told of a run's changes, however the action ends. */
#include "gateway/notify/card.h"
#include "gateway/render/action.h"
#include "gateway/render/model_text.h"
#include "tests/unit/approvals/fixture.h"

#define UNASKED(keys) PROFILE("approval_required: false, " keys)
#define REVIEWED UNASKED("file_write: review")
#define VERIFIED UNASKED("file_write: review, verifiers: [scanner]")
#define TWO_FILES "[{'path': 'a.txt', 'kind': 'added'}, {'path': 'b.txt', 'kind': 'added'}]"
#define BOTH_DROPPED "its changes to 2 paths (a.txt, b.txt) were dropped. Nothing was applied."

struct told {
    char text[4 * KIB];
};

static struct told told_of(const struct buffer *words)
{
    struct told told;
    slice_copy_into(buffer_slice(words), told.text, sizeof told.text);
    return told;
}

static struct told model_reads(struct id action)
{
    struct error error;
    const struct viewer viewer = {
        .url = "", .snapshot = the_transaction()->snapshot, .principal = principal_named("bot")};
    AUTO_JSON json_t *view = NULL;
    assert_ok(render_action(&viewer, load(action), &view, &error));
    AUTO_BUFFER struct buffer words = buffer_make(MIB);
    model_text_action(&words, view, NULL);
    return told_of(&words);
}

/* The card's title, and on the next line its outcome. */
static struct told chat_reads(struct id action)
{
    static const struct card_format format = {4 * KIB, 16 * KIB, card_escape_fenced};
    const struct card_setting setting = {.format = &format, .channel = "chat", .gateway_url = ""};
    struct error error;
    AUTO_CARD struct card card = {0};
    assert_ok(card_of_action(&card, &setting, the_transaction()->snapshot, load(action), NULL,
                             INT64_MAX, &error));
    AUTO_BUFFER struct buffer words = buffer_make(MIB);
    buffer_printf(&words, "%s\n%s", card.title, buffer_text(&card.parts[CARD_OUTCOME].text));
    return told_of(&words);
}

static void report(struct id action, struct run_report told)
{
    struct error error;
    AUTO_ACTION struct action after = {0};
    assert_ok(runs_report(the_transaction(), THIS_NODE, action.text, &told, &after, &error));
}

static struct id running(const char *policy)
{
    begin_with(policy);
    struct id action = submit(SHELL("make"));
    assert_starts(1, action);
    return action;
}

/* Reports that it changed two files. `verdicts` may be NULL. */
static struct id exits(struct id action, int exit_code, const char *verdicts)
{
    char layer[] = "namespaces";
    const struct string_list layers = {.items = (char *[]){layer}, .count = 1};
    AUTO_JSON json_t *result = json_pack("{si}", "exit_code", exit_code);
    AUTO_JSON json_t *changes = json_of(TWO_FILES);
    AUTO_JSON json_t *heard = json_of(verdicts);
    report(action, (struct run_report){.status = exit_code == 0 ? ACTION_SUCCEEDED : ACTION_FAILED,
                                       .result = result,
                                       .layers = &layers,
                                       .changes = changes,
                                       .verdicts = heard});
    return action;
}

static struct id applying(struct id action)
{
    struct error error;
    AUTO_ACTION struct action after = {0};
    vote(action, "alice");
    assert_starts(1, action);
    assert_ok(runs_begin_apply(the_transaction(), THIS_NODE, action.text, &after, &error));
    return action;
}

static void assert_dropped(struct id action, enum action_status status, const char *why)
{
    assert_status(action, status);
    assert_contains(model_reads(action).text, BOTH_DROPPED);
    assert_contains(model_reads(action).text, why);
    assert_null(strstr(model_reads(action).text, "not run"));
    assert_contains(chat_reads(action).text, BOTH_DROPPED);
}

TEST(a_failed_run_is_reviewed_as_such_and_ends_failed_once_applied)
{
    struct id action = exits(running(REVIEWED), 3, NULL);
    assert_status(action, ACTION_PENDING);
    assert_contains(model_reads(action).text, "Exit code: 3");
    assert_contains(chat_reads(action).text, "of a failed run\nIt failed with exit code 3");
    finish(applying(action), NULL);
    assert_status(action, ACTION_FAILED);
    assert_contains(model_reads(action).text, "(a.txt, b.txt) were applied all the same.");
    assert_contains(chat_reads(action).text, "Failed; its changes were applied\n");
}

TEST(a_failed_run_whose_apply_is_rolled_forward_still_ends_failed)
{
    struct id action = applying(exits(running(REVIEWED), 3, NULL));
    pass_time(FIXTURE_LEASE_MS);
    assert_int_equal(sweep(THIS_NODE), 1);
    finish(action, NULL);
    assert_status(action, ACTION_FAILED);
    assert_contains(model_reads(action).text, "Applied: a.txt");
}

TEST(changes_that_end_at_their_gate_are_said_to_be_dropped)
{
    assert_dropped(exits(running(UNASKED("file_write: [a.txt]")), 1, NULL), ACTION_DENIED,
                   "Reason: ");

    struct id action = exits(running(REVIEWED), 0, NULL);
    vote(action, "alice", .rejects = true);
    assert_dropped(action, ACTION_REJECTED, "alice rejected it");

    action = exits(running(REVIEWED), 0, NULL);
    cancel(action);
    assert_dropped(action, ACTION_CANCELLED, "cancelled it");

    action = exits(running(REVIEWED), 0, NULL);
    pass_time(DAY_MS);
    sweep(THIS_NODE);
    assert_dropped(action, ACTION_EXPIRED, "not approved in time");

    action = exits(running(REVIEWED), 0, NULL);
    submit(SHELL("true"), .edits = &action, .editor = "alice");
    assert_dropped(action, ACTION_CANCELLED, "edited it");
}

TEST(changes_that_never_reach_their_gate_are_said_to_be_dropped)
{
    struct id action = running(REVIEWED);
    cancel(action);
    assert_dropped(exits(action, 0, NULL), ACTION_CANCELLED, "cancelled it");

    action = running(REVIEWED);
    set_frozen("bot", true);
    assert_dropped(exits(action, 0, NULL), ACTION_CANCELLED, "frozen");

    action = running(REVIEWED);
    set_policy(UNASKED("file_write: false"));
    assert_dropped(exits(action, 0, NULL), ACTION_STALE, "stale");
}

TEST(a_failed_apply_says_whether_part_may_be_in_place)
{
    struct id action = applying(exits(running(REVIEWED), 0, NULL));
    report(action, (struct run_report){.status = ACTION_FAILED, .cause = "the disk is full"});
    assert_dropped(action, ACTION_FAILED, "the disk is full");

    action = applying(exits(running(REVIEWED), 0, NULL));
    pass_time(FIXTURE_LEASE_MS);
    assert_int_equal(sweep(THIS_NODE), 1);
    report(action, (struct run_report){.status = ACTION_STALE, .cause = "b.txt has changed"});
    assert_contains(model_reads(action).text, "may be applied in part");
    assert_null(strcasestr(model_reads(action).text, "not applied"));
}

TEST(a_lost_run_drops_changes_only_if_they_were_staged)
{
    static const char *const policies[] = {UNASKED("file_write: true"), UNASKED(""), REVIEWED};
    for (size_t at = 0; at < COUNT_OF(policies); at++) {
        struct id action = running(policies[at]);
        pass_time(FIXTURE_LEASE_MS);
        sweep(THIS_NODE);
        assert_status(action, ACTION_UNKNOWN);
        assert_int_equal(
            strstr(model_reads(action).text, "any changes that it made were dropped") != NULL,
            at == 2);
    }
}

TEST(what_a_verifier_withholds_is_dropped_without_being_named)
{
    struct id action = exits(running(VERIFIED), 3, "[{'name': 'scanner', 'verdict': 'deny'}]");
    assert_contains(model_reads(action).text,
                    "Denied. It ran, but any changes that it made were dropped.");
    assert_null(strstr(model_reads(action).text, "a.txt"));

    action = exits(running(VERIFIED), 3, VERIFIER_ASKS);
    vote(action, "alice", .rejects = true);
    assert_contains(model_reads(action).text, "Any changes that it made were dropped.");
    assert_null(strstr(model_reads(action).text, "a.txt"));
    assert_null(strcasestr(model_reads(action).text, "exit code"));
    assert_contains(chat_reads(action).text, BOTH_DROPPED);
}

TEST(a_failed_run_keeps_its_changes_beside_a_verifier)
{
    static const char *const verdicts[] = {VERIFIER_ASKS,
                                           "[{'name': 'scanner', 'verdict': 'pass'}]"};
    for (size_t at = 0; at < COUNT_OF(verdicts); at++) {
        struct id action = applying(exits(running(VERIFIED), 3, verdicts[at]));
        finish(action, NULL);
        assert_status(action, ACTION_FAILED);
        assert_contains(model_reads(action).text, "exit code 3, and its changes to 2 paths");
        assert_contains(model_reads(action).text, "Applied: a.txt");
    }
}

TEST(a_card_has_the_http_status_for_its_title)
{
    begin_with(UNASKED("network: [api.example.com]"));
    struct id action =
        submit(.tool = "http_request", .args = "{'url': 'https://api.example.com/'}");
    assert_starts(1, action);
    AUTO_JSON json_t *reply = json_of("{'status': 500}");
    report(action, (struct run_report){.status = ACTION_SUCCEEDED, .result = reply});
    assert_string_equal(chat_reads(action).text, "HTTP 500\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_failed_run_is_reviewed_as_such_and_ends_failed_once_applied),
        FIXTURE_TEST(a_failed_run_whose_apply_is_rolled_forward_still_ends_failed),
        FIXTURE_TEST(changes_that_end_at_their_gate_are_said_to_be_dropped),
        FIXTURE_TEST(changes_that_never_reach_their_gate_are_said_to_be_dropped),
        FIXTURE_TEST(a_failed_apply_says_whether_part_may_be_in_place),
        FIXTURE_TEST(a_lost_run_drops_changes_only_if_they_were_staged),
        FIXTURE_TEST(what_a_verifier_withholds_is_dropped_without_being_named),
        FIXTURE_TEST(a_failed_run_keeps_its_changes_beside_a_verifier),
        FIXTURE_TEST(a_card_has_the_http_status_for_its_title),
    };
    return FIXTURE_RUN(tests);
}
