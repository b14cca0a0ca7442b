/* How a set's entries are classed, counted and ordered, and what stands in for a lost review. */
#include "gateway/render/change_list.h"
#include "gateway/render/change_words.h"

#include "gateway/render/change_class.h"
#include "gateway/render/change_excerpt.h"
#include "tests/unit/approvals/fixture.h"

static void assert_class(const char *path, const char *members, const char *expected)
{
    AUTO_BUFFER struct buffer text = buffer_make(KIB);
    buffer_printf(&text, "{'path': '%s', %s}", path, members);
    AUTO_JSON json_t *change = json_of(buffer_text(&text));
    struct change_class class = change_class_of(change);
    buffer_reset(&text);
    buffer_printf(&text, "%s: %s %s", path,
                  class.runs_later == RUNS_LATER_NOT ? "-" : RUNS_LATER_NAMES[class.runs_later],
                  CHANGE_CATEGORY_NAMES[class.category]);
    AUTO_BUFFER struct buffer wanted = buffer_make(KIB);
    buffer_printf(&wanted, "%s: %s", path, expected);
    assert_string_equal(buffer_text(&text), buffer_text(&wanted));
}

TEST(a_path_says_what_runs_later_at_any_depth_and_however_it_is_spelled)
{
    static const char *const cases[][2] = {
        {".github/workflows/test.yml", "ci source"},
        {"apps/web/.GitHub/Workflows/x.yml", "ci source"},
        {".github./workflows /x.yml", "ci source"},
        {".git\\u200chub/wor\\u212aflow\\u017f/x.yml", "ci source"},
        {"x.github/workflows/x.yml", "- source"},
        {".github/workflows.md", "- source"},
        {"Jenkinsfile.release", "ci source"},
        {".gitlab-ci.yml", "ci source"},
        {"sub/.git/hooks/pre-push", "hook source"},
        {".husky/pre-commit", "hook source"},
        {".pre-commit-config.yaml", "hook source"},
        {"lefthook.yml", "hook source"},
        {".git/config", "config source"},
        {".vscode/tasks.json", "config source"},
        {"tasks.json", "- source"},
        {".claude/settings.json", "config source"},
        {"a/.envrc", "config source"},
        {".gitattributes", "config source"},
        {"venv/lib/site-packages/evil.pth", "config source"},
        {"vendor/.github/workflows/x.yml", "ci source"},
        {"dist/package.json", "install source"},
        {"tests/conftest.py", "install source"},
        {"my_setup.py", "- source"},
        {"GNUmakefile", "install source"},
        {"docker/Dockerfile.prod", "install source"},
        {"requirements-dev.txt", "dependencies source"},
        {".gitmodules", "dependencies source"},
        {"Cargo.lock", "dependencies generated"},
        {"node_modules/x/package.json", "dependencies generated"},
        {"dist/app.js", "- generated"},
        {"src/app.min.js", "- generated"},
        {"src/distance.c", "- source"},
        {"...", "- source"},
    };
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        assert_class(cases[at][0], "'kind': 'added', 'new_mode': '100644'", cases[at][1]);
    }
}

TEST(a_mode_says_so_too_and_no_folder_or_ignore_rule_hides_it)
{
    static const char *const cases[][3] = {
        {"dist/run", "'new_mode': '100755'", "executable source"},
        {"run", "'old_mode': '100644', 'new_mode': '100645'", "executable source"},
        {"run", "'old_mode': '120777', 'new_mode': '100755'", "executable source"},
        {"run", "'old_mode': '100755', 'new_mode': '100755'", "- source"},
        {"a", "'new_mode': '120777', 'ignored': true", "link source"},
        {"lib", "'new_mode': '160000'", "dependencies source"},
        {".husky/_", "'new_mode': '040755'", "- source"},
        {".travis.yml", "'kind': 'deleted', 'old_mode': '100644'", "- source"},
        {".envrc", "'new_mode': '100644', 'ignored': true", "config source"},
        {"out.log", "'new_mode': '100644', 'ignored': true", "- ignored"},
        {"node_modules/.bin/x", "'new_mode': '120777', 'ignored': true", "dependencies ignored"},
    };
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        assert_class(cases[at][0], cases[at][1], cases[at][2]);
    }
}

/* Entries as the first release logged them. */
#define ADDED(path, hash, hunks)                                                           \
    "{'path': '" path "', 'kind': 'added', 'new_mode': '100644', 'new_hash': '" hash "', " \
    "'new_bytes': 1, 'diff': '--- /dev/null\\n+++ b/x\\n" hunks "'}"
#define DELETED(path, hash)                                                                  \
    "{'path': '" path "', 'kind': 'deleted', 'old_mode': '100644', 'old_hash': '" hash "', " \
    "'old_bytes': 1, 'diff': '--- a/x\\n+++ /dev/null\\n@@ -1 +0,0 @@\\n--- x\\n'}"
#define ONE_LINE(text) "@@ -0,0 +1 @@\\n+" text "\\n"

TEST(a_set_with_only_excerpts_is_counted_ordered_and_given_as_a_patch)
{
    struct error error;
    AUTO_JSON json_t *logged = json_of("{'changes': [" ADDED("a.min.js", "1", ONE_LINE("\\ufeffx")) "," ADDED(
        "b", "2",
        ONE_LINE(
            "-- x")) "," DELETED("c",
                                 "2") "," DELETED("d \\u00e9",
                                                  "3") "," ADDED("yarn.lock", "4",
                                                                 ONE_LINE(
                                                                     "++ \\u202e")) "," ADDED("z/"
                                                                                              ".env"
                                                                                              "rc",
                                                                                              "5",
                                                                                              "") "]}");
    AUTO_JSON json_t *before = json_deep_copy(logged);
    AUTO_JSON json_t *set = json_copy(logged);
    assert_ok(change_list_mark(set, true, &error));
    AUTO_JSON json_t *totals =
        json_of("{'files': 5, 'added_lines': 2, 'removed_lines': 1, 'hidden_characters': 1, "
                "'runs_later': {'config': 1, 'dependencies': 1}, 'whole': false}");
    assert_true(json_same(json_object_get(set, "change_totals"), totals));

    AUTO_JSON json_t *ordered = NULL;
    assert_ok(change_list_order(json_object_get(set, "changes"), &ordered, &error));
    AUTO_BUFFER struct buffer paths = buffer_make(KIB);
    for (size_t at = 0; at < json_array_size(ordered); at++) {
        buffer_printf(&paths, "%s,", json_get_text(json_array_get(ordered, at), "path"));
    }
    assert_string_equal(buffer_text(&paths), "z/.envrc,d \u00e9,yarn.lock,a.min.js,b,");

    AUTO_BUFFER struct buffer patch = buffer_make(KIB);
    change_excerpt_append(&patch, json_array_get(ordered, 1));
    change_excerpt_append(&patch, json_array_get(ordered, 4));
    assert_string_equal(buffer_text(&patch),
                        "diff --git \"a/d \\303\\251\" \"b/d \\303\\251\"\n"
                        "deleted file mode 100644\n--- \"a/d \\303\\251\"\t\n+++ /dev/null\n"
                        "@@ -1 +0,0 @@\n--- x\n"
                        "diff --git a/c b/b\nsimilarity index 100%\nrename from c\nrename to b\n");
    assert_ok(change_list_publish(set, true, &error));
    assert_true(json_same(logged, before));
}

TEST(a_new_folder_stands_last_and_folded_bookkeeping_does_not_run_later)
{
    struct error error;
    AUTO_JSON json_t *set =
        json_of("{'changes': [{'path': '.git', 'kind': 'modified', 'folded': true},"
                "{'path': 'a', 'kind': 'added', 'new_mode': '40755'},"
                "{'path': 'b', 'kind': 'modified', 'old_mode': '40755', 'new_mode': '40777'}]}");
    assert_ok(change_list_mark(set, false, &error));
    const json_t *totals = json_object_get(set, "change_totals");
    assert_int_equal(json_object_size(json_object_get(totals, "runs_later")), 0);
    AUTO_JSON json_t *ordered = NULL;
    assert_ok(change_list_order(json_object_get(set, "changes"), &ordered, &error));
    assert_string_equal(json_get_text(json_array_get(ordered, 2), "path"), "a");
    AUTO_BUFFER struct buffer words = buffer_make(KIB);
    change_words_append_totals(&words, totals);
    assert_string_equal(buffer_text(&words), "2 files and 1 folder");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_path_says_what_runs_later_at_any_depth_and_however_it_is_spelled),
        cmocka_unit_test(a_mode_says_so_too_and_no_folder_or_ignore_rule_hides_it),
        cmocka_unit_test(a_set_with_only_excerpts_is_counted_ordered_and_given_as_a_patch),
        cmocka_unit_test(a_new_folder_stands_last_and_folded_bookkeeping_does_not_run_later),
    };
    return FIXTURE_RUN(tests);
}
