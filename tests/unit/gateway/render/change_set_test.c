/* What agents, models, chats and webhooks are shown of commits, refs and a draft's submission. */
#include "gateway/render/change_set.h"

#include "gateway/notify/card.h"
#include "gateway/notify/channels/webhook.h"
#include "gateway/render/model_text.h"
#include "gateway/render/moves.h"
#include "tests/unit/approvals/fixture.h"

#define UNASKED(keys) PROFILE("approval_required: false, " keys)
#define REVIEWED UNASKED("file_write: review")
#define DRAFTED UNASKED("file_write: draft, rules: [{effect: ask, tool: read_file, path: pay.csv}]")

#define EDIT(path, diff) "{'path': '" path "', 'kind': 'modified', 'diff': '" diff "'}"
#define MOVE "{'name': 'refs/heads/main', 'old': 'aaaaaaaaaaaaaaaa', 'new': 'bbbbbbbbbbbbbbbb'"
#define COMMIT(message, change)                                                               \
    "{'refs': [" MOVE "}], 'commits': [{'ref': 'refs/heads/main', 'id': 'bbbbbbbbbbbbbbbb', " \
    "'author': 'Bot <bot@example.com>', 'headers': 'odd one', 'message': '" message "', "     \
    "'changes': [" change "]}]}"
#define LEFT_OUT                                                                          \
    "{'left_out': {'count': 1000, 'at_least': true, 'paths': [{'path': 'node_modules/', " \
    "'reason': 'ignored', 'count': 1000, 'at_least': true}]}}"

struct told {
    char text[8 * KIB];
};

static struct told told_of(const struct buffer *words)
{
    struct told told;
    assert_true(slice_copy_into(buffer_slice(words), told.text, sizeof told.text));
    return told;
}

static struct viewer viewer_named(const char *name)
{
    return (struct viewer){
        .url = "", .snapshot = the_transaction()->snapshot, .principal = principal_named(name)};
}

static struct told view_reads(const char *name, struct id action, bool is_for_model)
{
    struct error error;
    const struct viewer viewer = viewer_named(name);
    AUTO_JSON json_t *view = NULL;
    assert_ok(render_action(&viewer, load(action), &view, &error));
    AUTO_BUFFER struct buffer words = buffer_make(MIB);
    if (is_for_model) {
        model_text_action(&words, view, NULL);
    } else {
        json_append(&words, view);
    }
    return told_of(&words);
}

static struct told card_reads(struct id action)
{
    static const struct card_format format = {4 * KIB, 16 * KIB, card_escape_fenced};
    const struct card_setting setting = {.format = &format, .channel = "chat", .gateway_url = ""};
    struct error error;
    AUTO_CARD struct card card = {0};
    assert_ok(card_of_action(&card, &setting, the_transaction()->snapshot, load(action), NULL,
                             INT64_MAX, &error));
    AUTO_BUFFER struct buffer words = buffer_make(MIB);
    buffer_printf(&words, "%s: %s\n", card.title, card.offers_approval ? "button" : "no button");
    card_append_fenced(&words, &card);
    return told_of(&words);
}

static struct told webhook_reads(struct id action)
{
    struct error error;
    const struct viewer viewer = {.url = "", .snapshot = the_transaction()->snapshot};
    AUTO_BUFFER struct buffer body = buffer_make(MIB);
    assert_ok(webhook_body_of(&viewer, load(action), "action.pending", &body, &error));
    return told_of(&body);
}

static struct id leaves(struct id action, const char *changes, const char *git, const char *result)
{
    struct error error;
    assert_starts(1, action);
    AUTO_JSON json_t *files = json_of(changes);
    AUTO_JSON json_t *history = json_of(git);
    AUTO_JSON json_t *given = json_of(result);
    const struct run_report report = {
        .status = ACTION_SUCCEEDED, .result = given, .changes = files, .git = history};
    AUTO_ACTION struct action after = {0};
    assert_ok(runs_report(the_transaction(), THIS_NODE, action.text, &report, &after, &error));
    assert_status(action, ACTION_PENDING);
    return action;
}

static struct id git_does(const char *git)
{
    return leaves(submit(SHELL("git something")), "[]", git, "{'exit_code': 0}");
}

static struct id submits(const char *change)
{
    AUTO_BUFFER struct buffer changes = buffer_make(KIB);
    AUTO_BUFFER struct buffer git = buffer_make(KIB);
    buffer_printf(&changes, "[%s]", change);
    buffer_printf(&git, COMMIT("Fix it", "%s"), change);
    return leaves(submit(.tool = "submit_draft", .args = "{'summary': 'All is well'}"),
                  buffer_text(&changes), buffer_text(&git), LEFT_OUT);
}

TEST(a_set_with_only_a_moved_ref_does_not_read_as_empty)
{
    const char *words =
        "Moves branch main from aaaaaaaaaaaa to bbbbbbbbbbbb, which removes 5 commits from it";
    begin_with(REVIEWED);
    struct id action = git_does("{'refs': [" MOVE ", 'removed_commits': 5}]}");
    assert_contains(card_reads(action).text, words);
    assert_contains(view_reads("bot", action, true).text, words);
    assert_contains(webhook_reads(action).text, "\"removed_commits\":5");
    vote(action, "alice", .rejects = true);
    assert_contains(view_reads("bot", action, true).text, "its changes to git were dropped");
}

TEST(a_card_shows_all_of_a_commit_and_its_message_cannot_pass_for_a_change)
{
    begin_with(REVIEWED);
    struct id action = git_does(COMMIT("Tidy\\nmodified README", EDIT("a.c", "+evil\\n")));
    assert_contains(card_reads(action).text, ": button");
    assert_contains(card_reads(action).text,
                    "Commit bbbbbbbbbbbb on branch main\n| author: Bot <bot@example.com>\n"
                    "| headers: odd one\n| Tidy\n| modified README\nmodified a.c\n+evil");
}

TEST(a_card_spends_its_room_on_a_diff_once)
{
    begin_with(DRAFTED);
    struct id action = leaves(
        submit(.tool = "submit_draft", .args = "{'summary': 'Done'}"),
        "[" EDIT("a", "+1\\n") "," EDIT("b", "+2\\n") "," EDIT("d", "+3\\n") "]",
        COMMIT("Fix", EDIT("a", "+other\\n") "," EDIT("b", "+2\\n") "," EDIT("c", "+3\\n")), "{}");
    assert_contains(card_reads(action).text,
                    "| Fix\nmodified a\n+other\nmodified b [as above]\nmodified c\n+3");
}

TEST(a_commit_is_masked_and_cut_as_a_file_is)
{
    begin_with(REVIEWED);
    struct id action = git_does(COMMIT("Tidy", EDIT("a.c", "+password=hunter22\\n")));
    assert_contains(card_reads(action).text, ": no button");
    assert_null(strstr(card_reads(action).text, "hunter22"));
    assert_contains(webhook_reads(action).text, "+password=[masked]");

    action = git_does(COMMIT("Tidy", "{'path': 'a.png', 'kind': 'added', 'binary': true}"));
    assert_contains(card_reads(action).text, ": no button");
}

TEST(a_model_is_told_how_to_go_on_and_is_spared_its_own_diff)
{
    begin_with(DRAFTED);
    struct id action = submits(EDIT("a.c", "+mended\\n"));
    struct told told = view_reads("bot", action, true);
    assert_contains(told.text, "Submitted: nothing is applied until it is approved.");
    assert_contains(told.text, "Left out, at least 1000 files: node_modules/ (ignored");
    assert_null(strstr(told.text, "mended"));
    assert_contains(card_reads(action).text, "Approval needed for a draft");
    assert_contains(card_reads(action).text, "All is well");
    assert_contains(card_reads(action).text, "node_modules/");

    vote(action, "alice", .rejects = true);
    told = view_reads("bot", action, true);
    assert_contains(told.text, "alice rejected it");
    assert_contains(told.text, "call submit_draft again");
    assert_null(strstr(told.text, "dropped"));
}

TEST(a_submission_quotes_to_its_agent_no_file_that_it_may_not_read)
{
    struct error error;
    bool shows = false;
    begin_with(DRAFTED);
    struct id action = submits(EDIT("a.c", "-old line\\n"));
    struct viewer agent = viewer_named("bot");
    assert_contains(view_reads("bot", action, false).text, "old line");
    assert_ok(render_shows_diffs(&agent, load(action), &shows, &error));
    assert_true(shows);

    action = submits(EDIT("pay.csv", "-salaries\\n"));
    agent = viewer_named("bot");
    assert_null(strstr(view_reads("bot", action, false).text, "salaries"));
    assert_contains(view_reads("alice", action, false).text, "salaries");
    assert_ok(render_shows_diffs(&agent, load(action), &shows, &error));
    assert_false(shows);

    set_policy(UNASKED(
        "file_write: draft, rules: [{effect: allow, tool: read_file, budget: {max: 1, per: 1h}}]"));
    assert_null(strstr(view_reads("bot", action, false).text, "salaries"));
}

#define GONE(path, mode, hash)                                                           \
    "{'path': '" path "', 'kind': 'deleted', 'old_mode': '" mode "', 'old_hash': '" hash \
    "', 'old_bytes': 1}"
#define ARRIVED(path, mode, hash)                                                      \
    "{'path': '" path "', 'kind': 'added', 'new_mode': '" mode "', 'new_hash': '" hash \
    "', 'new_bytes': 1}"

TEST(only_a_file_with_the_same_bytes_and_mode_counts_as_moved)
{
    static const char *const cases[][2] = {
        {GONE("a", "100644", "1") "," ARRIVED("b\\nc", "100644", "1"), "b<U+000A>c (moved from a)"},
        {GONE("a", "100644", "1") "," ARRIVED("b", "100644", "2"), "a (deleted)b (added)"},
        {GONE("a", "100644", "1") "," ARRIVED("b", "100755", "1"), "a (deleted)b (added)"},
        {GONE("a", "120777", "1") "," ARRIVED("d/a", "120777", "1"), "a (deleted)d/a (added)"},
        {GONE("a/x", "100644", "1") "," ARRIVED("b/w", "100644", "1") "," ARRIVED("b/x", "100644",
                                                                                  "1"),
         "b/w (added)b/x (moved from a/x)"},
    };
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        struct error error;
        AUTO_BUFFER struct buffer text = buffer_make(KIB);
        buffer_printf(&text, "{'commits': [{'changes': [%s]}]}", cases[at][0]);
        AUTO_JSON json_t *stored = json_of(buffer_text(&text));
        AUTO_JSON json_t *before = json_deep_copy(stored);
        AUTO_JSON json_t *view = json_copy(stored);
        assert_ok(moves_mark(view, &error));
        assert_true(json_same(stored, before));
        buffer_reset(&text);
        size_t index = 0;
        json_t *change = NULL;
        json_t *commit = json_array_get(json_object_get(view, "commits"), 0);
        json_array_foreach (json_object_get(commit, "changes"), index, change) {
            if (json_get_text(change, "renamed_to") == NULL) {
                moves_append_name(&text, change);
            }
        }
        assert_string_equal(buffer_text(&text), cases[at][1]);
    }
}

#define SIDE(path, kind, side, diff)                                             \
    "{'path': '" path "', 'kind': '" kind "', '" side "_mode': '100644', '" side \
    "_hash': 'h', '" side "_bytes': 1, 'diff': '" diff "'}"
#define MOVED(from, to, text) \
    SIDE(to, "added", "new", "+" text "\\n") "," SIDE(from, "deleted", "old", "-" text "\\n")

static struct told card_of_files(const char *changes)
{
    return card_reads(leaves(submit(SHELL("make")), changes, "{}", "{'exit_code': 0}"));
}

TEST(a_card_folds_a_move_unless_the_file_will_run_there)
{
    begin_with(REVIEWED);
    struct told told = card_of_files("[" MOVED("z", "a", "same") "]");
    assert_contains(told.text, ": button\n**In short**\n```\n1 file\n```");
    assert_contains(told.text, ":\nmoved z to a\n```");

    told = card_of_files("[" MOVED("z", ".github/workflows/a.yml", "run: evil") "]");
    assert_contains(told.text, "Runs later: .github/workflows/a.yml (CI)");
    assert_contains(told.text, "[runs later: CI]\n+run: evil\n```");

    AUTO_BUFFER struct buffer large = buffer_make(MIB);
    buffer_printf(&large, "[" MOVED("z", "a", "%03000d") "]", 0, 0);
    assert_contains(card_of_files(buffer_text(&large)).text, ": no button");
}

TEST(a_card_that_is_cut_still_has_true_counts_and_what_runs_later)
{
    begin_with(REVIEWED);
    AUTO_BUFFER struct buffer changes = buffer_make(MIB);
    buffer_printf(&changes,
                  "[{'path': 'a.csv', 'kind': 'added', 'new_mode': '100644', 'added_lines': 9001, "
                  "'removed_lines': 0, 'diff': '+%05000d\\n'}, {'path': 'z.sh', 'kind': 'added', "
                  "'new_mode': '100755', 'added_lines': 1, 'removed_lines': 0, 'diff': '+rm\\n'}]",
                  0);
    struct told told = card_of_files(buffer_text(&changes));
    assert_contains(told.text, ": no button\n**In short**\n```\n2 files, +9002 -0\n"
                               "Runs later: z.sh (executable)\n+1 -0 added z.sh");
    assert_contains(told.text, "[runs later: executable]\n+rm\nadded a.csv\n+000");
}

TEST(a_card_is_quiet_about_harmless_characters_unless_they_are_the_change)
{
    begin_with(REVIEWED);
    assert_contains(card_of_files("[" EDIT("a", "--- a/a\\n+++ b/a\\n@@ -0,0 +1,2 @@\\n"
                                                "+\\ufeffa\\r\\n+\\u2764\\ufe0f\\r\\n") "]")
                        .text,
                    "modified a\n@@ -0,0 +1,2 @@\n+a\n+\u2764\uFE0F\n```");
    assert_contains(
        card_of_files("[" EDIT("a", "-\\u2764\\n-b\\r\\n+c\\n+b\\n+\\u2764\\ufe0f\\n") "]").text,
        "-\u2764\n-b<U+000D>\n+c\n+b\n+\u2764<U+FE0F>\n");
}

TEST(a_card_and_a_webhook_have_the_amount_that_padding_pushes_out_of_the_arguments)
{
    begin_with(PROFILE("network: any"));
    AUTO_BUFFER struct buffer args = buffer_make(MIB);
    buffer_printf(&args,
                  "{'method': 'POST', 'url': 'https://a.example/', "
                  "'body': 'a=%05000d&amount=9000'}",
                  0);
    struct id action = submit(.tool = "http_request", .args = buffer_text(&args));
    assert_contains(card_reads(action).text,
                    ": no button\n**In short**\n```\nPOST https://a.example/ amount=9000 a=0");
    assert_contains(webhook_reads(action).text, "\"POST https://a.example/ amount=9000 a=0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_set_with_only_a_moved_ref_does_not_read_as_empty),
        FIXTURE_TEST(a_card_shows_all_of_a_commit_and_its_message_cannot_pass_for_a_change),
        FIXTURE_TEST(a_card_spends_its_room_on_a_diff_once),
        FIXTURE_TEST(a_commit_is_masked_and_cut_as_a_file_is),
        FIXTURE_TEST(a_model_is_told_how_to_go_on_and_is_spared_its_own_diff),
        FIXTURE_TEST(a_submission_quotes_to_its_agent_no_file_that_it_may_not_read),
        cmocka_unit_test(only_a_file_with_the_same_bytes_and_mode_counts_as_moved),
        FIXTURE_TEST(a_card_folds_a_move_unless_the_file_will_run_there),
        FIXTURE_TEST(a_card_that_is_cut_still_has_true_counts_and_what_runs_later),
        FIXTURE_TEST(a_card_is_quiet_about_harmless_characters_unless_they_are_the_change),
        FIXTURE_TEST(a_card_and_a_webhook_have_the_amount_that_padding_pushes_out_of_the_arguments),
    };
    return FIXTURE_RUN(tests);
}
