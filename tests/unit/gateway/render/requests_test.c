/* What people, chats and models are told of a request by code. */
#include "gateway/render/requests.h"

#include "approvals/run/requests.h"
#include "gateway/notify/card.h"
#include "gateway/notify/channels/webhook.h"
#include "gateway/render/long_output.h"
#include "gateway/render/model_text.h"
#include "gateway/render/summary.h"
#include "tests/unit/approvals/fixture.h"

#define POLICY                                                                     \
    PROFILE("approval_required: false, network: [git.example], other_hosts: ask, " \
            "rules: [{effect: ask, method: POST, approval: {groups: [dev]}}]")
#define ONES "1111111111111111111111111111111111111111"
#define TWOS "2222222222222222222222222222222222222222"
#define STORED "'body_sha256': '" ONES "abcdefabcdefabcdefabcdef', 'body_bytes': 900000"
#define POST(rest) "{'method': 'POST', 'url': 'https://git.example/a', " rest "}"
#define NEW(name) "{'name': 'refs/tags/" name "', 'new': '" TWOS "'}, "
#define PUSH                                                                               \
    POST(STORED ", 'refs': [" NEW("a") NEW("b") NEW("c")                                   \
             NEW("d") "{'name': 'refs/heads/main', 'old': '" ONES "', 'new': '" TWOS "'}," \
                      "{'name': 'refs/heads/x) y', 'old': '" ONES "'}]")
#define UNLISTED "{'method': 'CONNECT', 'url': 'tcp://db.example:5432', 'unlisted': true}"

struct told {
    char text[4 * KIB];
};

static struct told told_of(struct slice words)
{
    struct told told;
    require(slice_copy_into(words, told.text, sizeof told.text));
    return told;
}

static struct id start_run(const char *args)
{
    struct id run = submit(.tool = "shell", .args = args);
    assert_starts(8, run);
    return run;
}

static struct id send_from(struct id run, const char *args)
{
    return submit(.tool = "http_request", .args = args, .parent = &run);
}

static struct viewer viewer_named(const char *name)
{
    return (struct viewer){.url = "https://g",
                           .snapshot = the_transaction()->snapshot,
                           .principal = principal_named(name)};
}

static json_t *view_of(struct id id, const char *name)
{
    struct error error;
    const struct viewer viewer = viewer_named(name);
    const struct action *action = load(id);
    json_t *view = NULL;
    assert_ok(render_action(&viewer, action, &view, &error));
    assert_ok(render_put_requests(&viewer, the_transaction(), action, view, &error));
    return view;
}

static struct told model_reads(struct id id)
{
    AUTO_JSON json_t *view = view_of(id, "bot");
    AUTO_BUFFER struct buffer words = buffer_make(MIB);
    model_text_action(&words, view, "Wait.");
    return told_of(buffer_slice(&words));
}

/* The card's parts, and last whether it can be approved there. */
static struct told chat_reads(struct id id)
{
    static const struct card_format format = {KIB, 3200, card_escape_fenced};
    const struct card_setting setting = {.format = &format, .channel = "chat", .gateway_url = ""};
    struct error error;
    const struct action *action = load(id);
    AUTO_ACTION_HEADER struct action_header run = {0};
    assert_ok(render_load_parent(the_transaction(), action, ACTION_HEADER_ARGUMENTS, &run, &error));
    AUTO_CARD struct card card = {0};
    assert_ok(card_of_action(&card, &setting, the_transaction()->snapshot, action, &run.action,
                             INT64_MAX, &error));
    AUTO_BUFFER struct buffer words = buffer_make(MIB);
    card_append_fenced(&words, &card);
    buffer_append_text(&words, card.offers_approval ? "[Approve]" : card.note);
    return told_of(buffer_slice(&words));
}

static struct told listed_as(struct id id)
{
    struct error error;
    const struct viewer viewer = viewer_named("alice");
    AUTO_JSON json_t *summary = NULL;
    assert_ok(render_summary_at(&viewer, the_transaction(), action_last_record(load(id)), &summary,
                                &error));
    AUTO_BUFFER struct buffer words = buffer_make(MIB);
    buffer_printf(&words, "%s <- %s", json_get_text(summary, "summary"),
                  json_get_slice(json_object_get(summary, "made_by"), "summary").data);
    return told_of(buffer_slice(&words));
}

TEST(a_list_has_what_is_sent_and_the_command_that_sends_it)
{
    begin_with(POLICY);
    struct id run = start_run("{'command': 'make ship'}");
    assert_string_equal(listed_as(send_from(run, PUSH)).text,
                        "POST https://git.example/a (push: deletes \"x) y\"; moves main; creates "
                        "refs/tags/a, refs/tags/b, refs/tags/c and 1 more) <- make ship");
    assert_string_equal(listed_as(send_from(run, POST(STORED))).text,
                        "POST https://git.example/a (body of 900000 bytes, not read) <- make ship");
    assert_string_equal(listed_as(send_from(run, POST("'body': 'amount=5'"))).text,
                        "POST https://git.example/a amount=5 <- make ship");
    assert_string_equal(listed_as(send_from(run, UNLISTED)).text,
                        "connect to db.example:5432 (not a listed host) <- make ship");
}

TEST(a_card_can_be_approved_by_only_if_it_shows_what_is_sent)
{
    begin_with(POLICY);
    struct id run = start_run("{'command': 'PASSWORD=hunter2hunter2 git push'}");
    struct told push = chat_reads(send_from(run, PUSH));
    assert_contains(push.text, "```\ndeletes refs/heads/x) y, which is at 111111111111\n"
                               "moves refs/heads/main from 111111111111 to 222222222222\n"
                               "creates refs/tags/a at 222222222222\n");
    assert_contains(push.text, "**Made by this command**\n```\nPASSWORD=[masked] git push\n");
    assert_contains(push.text, "[Approve]");
    assert_contains(chat_reads(send_from(run, POST(STORED))).text, "Not all of this action");
    struct id merging = send_from(
        run, POST(STORED ", 'refs': [{'name': 'refs/heads/a'}], 'push_options': ['merge.now']"));
    assert_contains(chat_reads(merging).text, "merge.now");
    assert_contains(listed_as(merging).text, "; with 1 option)");
    struct told echo = chat_reads(send_from(run, POST("'body': 'hunter2hunter2'")));
    assert_null(strstr(echo.text, "hunter2"));
    assert_null(strstr(echo.text, "[Approve]"));
    struct told connection = chat_reads(send_from(run, UNLISTED));
    assert_contains(connection.text, "Approving opens db.example:5432 to all code in this run,");
    assert_contains(connection.text, "[Approve]");
}

TEST(a_card_names_the_secrets_that_code_holds)
{
    begin_with(PROFILE("other_hosts: ask, env: {PGPASSWORD: {secret: warehouse}}, "
                       "rules: [{effect: ask, method: POST}]"));
    struct id run = submit(SHELL("psql"));
    assert_contains(chat_reads(run).text, "env_secrets: [\"warehouse\"]");
    assert_contains(chat_reads(run).text, "[Approve]");
    vote(run, "alice");
    assert_starts(8, run);
    struct told connection = chat_reads(send_from(run, UNLISTED));
    assert_contains(connection.text, "Its code holds the secret warehouse.");
    assert_contains(connection.text, "[Approve]");
    assert_contains(chat_reads(send_from(run, POST("'body': '[redacted]'"))).text,
                    "warehouse. Where this says [redacted], the real value is sent.");
}

TEST(a_webhook_names_the_run_that_made_a_request_and_the_one_that_sent_it)
{
    begin_with(POLICY);
    struct id first = start_run("{'command': 'first'}");
    struct id request = send_from(first, PUSH);
    finish(first, NULL);
    vote(request, "alice");
    struct id second = start_run("{'command': 'second'}");
    send_from(second, PUSH);

    struct error error;
    const struct viewer viewer = {.url = "", .snapshot = the_transaction()->snapshot};
    AUTO_BUFFER struct buffer body = buffer_make(MIB);
    assert_ok(webhook_body_of(&viewer, load(request), "action.running", &body, &error));
    struct error field;
    error_set(&field, "\"parent\":\"%s\"", first.text);
    assert_contains(buffer_text(&body), field.message);
    error_set(&field, "\"used_by\":\"%s\"", second.text);
    assert_contains(buffer_text(&body), field.message);
}

TEST(an_approver_is_told_how_long_a_connection_lasts_in_a_draft)
{
    begin_with(PROFILE("approval_required: false, file_write: draft, network: [git.example], "
                       "other_hosts: ask, rules: [{effect: ask, method: POST}]"));
    struct id run = start_run("{'command': 'psql'}");
    assert_contains(chat_reads(send_from(run, UNLISTED)).text, "in this draft, until that ends.");
    assert_contains(
        chat_reads(send_from(run, "{'method': 'CONNECT', 'url': 'tcp://git.example:443'}")).text,
        "in this run, until that ends. A connection that is made by then can outlast the run.");
}

TEST(an_approver_sees_the_run_that_an_approval_would_serve)
{
    begin_with(POLICY);
    struct id first = start_run("{'command': 'first'}");
    struct id request = send_from(first, PUSH);
    AUTO_JSON json_t *awaited = view_of(request, "alice");
    assert_contains(json_get_text(awaited, "approving"), "Approving sends exactly this, once.");

    struct error error;
    assert_ok(requests_leave(the_transaction(), request.text, first.text, &error));
    finish(first, NULL);
    AUTO_JSON json_t *left = view_of(request, "alice");
    assert_contains(json_get_text(left, "approving"), "nothing is sent now");
    assert_string_equal(json_get_text(json_object_get(left, "made_by"), "status"), "succeeded");

    struct id second = start_run("{'command': 'second'}");
    assert_string_equal(send_from(second, PUSH).text, request.text);
    AUTO_JSON json_t *joined = view_of(request, "alice");
    assert_string_equal(json_get_text(joined, "parent"), first.text);
    assert_string_equal(json_get_text(json_object_get(joined, "made_by"), "summary"), "second");
    assert_contains(json_get_text(joined, "approving"), "Approving sends");
}

TEST(a_model_learns_which_request_waits_for_whom_and_when_to_send_it_again)
{
    begin_with(POLICY);
    struct id run = start_run("{'command': 'make ship'}");
    struct id request = send_from(run, POST("'body': 'amount=5'"));
    struct error words;
    error_set(&words,
              "%s, waits for 1 approval from dev: POST https://git.example/a amount=5\nApprovers",
              request.text);
    assert_contains(model_reads(run).text, words.message);
    finish(run, NULL);
    error_set(&words, "at https://g/actions/%s\n", request.text);
    assert_contains(model_reads(run).text, words.message);

    vote(request, "alice");
    assert_null(strstr(model_reads(run).text, "waits for"));
    assert_contains(model_reads(request).text, "send exactly the same again");
    assert_null(strstr(model_reads(request).text, "Wait."));
}

TEST(a_short_result_counts_its_requests)
{
    struct error error;
    AUTO_JSON json_t *hosts =
        json_of("{'refused': [], 'requests': [{'count': 3}, {}], 'requests_more': 5}");
    AUTO_JSON json_t *view = json_pack("{sO}", "hosts", hosts);
    assert_ok(long_output_shorten(view, &error));
    AUTO_JSON json_t *expected = json_of("{'hosts': {'refused': [], 'requests_more': 9}}");
    assert_true(json_same(view, expected));
    assert_int_equal(json_array_size(json_object_get(hosts, "requests")), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_list_has_what_is_sent_and_the_command_that_sends_it),
        FIXTURE_TEST(a_card_can_be_approved_by_only_if_it_shows_what_is_sent),
        FIXTURE_TEST(a_card_names_the_secrets_that_code_holds),
        FIXTURE_TEST(a_webhook_names_the_run_that_made_a_request_and_the_one_that_sent_it),
        FIXTURE_TEST(an_approver_is_told_how_long_a_connection_lasts_in_a_draft),
        FIXTURE_TEST(an_approver_sees_the_run_that_an_approval_would_serve),
        FIXTURE_TEST(a_model_learns_which_request_waits_for_whom_and_when_to_send_it_again),
        FIXTURE_TEST(a_short_result_counts_its_requests),
    };
    return FIXTURE_RUN(tests);
}
