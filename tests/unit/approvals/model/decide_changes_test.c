/* What a change set does to git is put to the path rules, and bound by its digest. */
#include "tests/unit/test.h"

#include "approvals/model/action.h"

static const char POLICY[] =
    "version: 1\n"
    "profiles:\n"
    "  main:\n"
    "    file_write: review\n"
    "    file_delete: false\n"
    "    hide: [.env]\n"
    "    rules:\n"
    "    - {id: docs, effect: allow, tool: write_file, path: docs/**}\n"
    "    - {id: ci, effect: deny, tool: write_file, path: [.github/**, app/ci/*.yml]}\n"
    "    - {id: tags, effect: deny, tool: write_file, path: [.git/refs/tags/**, lib/.git/**]}\n";

#define ADDS(path) "'changes': [{'path': '" path "', 'kind': 'added', 'new_mode': '100644'}]"
#define SUBMODULE(path) "'changes': [{'path': '" path "', 'new_mode': '160000', 'new_hash': 'c'}]"
#define MAIN_MOVES "{'name': 'refs/heads/main', 'old': 'a', 'new': 'b'}"

/* With ' for ". */
static json_t *json_of(const char *text)
{
    AUTO_FREE char *copy = strdup(text);
    require(copy != NULL);
    for (char *at = strchr(copy, '\''); at != NULL; at = strchr(at, '\'')) {
        *at = '"';
    }
    struct error error;
    json_t *value = NULL;
    assert_ok(json_parse_stored(slice_of(copy), &value, &error));
    return value;
}

TEST(every_path_in_git_meets_the_rules)
{
    static const struct {
        const char *git;
        enum policy_effect effect;
    } cases[] = {
        {"{}", POLICY_ALLOW},
        {"{'refs': [" MAIN_MOVES "]}", POLICY_ASK},
        {"{'refs': [{'name': 'refs/heads/old', 'old': 'a', 'new': null}]}", POLICY_DENY},
        {"{'refs': [{'name': 'refs/tags/v1', 'old': null, 'new': 'b'}]}", POLICY_DENY},
        {"{'refs': [{'repository': 'lib', 'name': 'HEAD', 'old': 'a', 'new': 'b'}]}", POLICY_DENY},
        {"{'refs': [{'name': 'HEAD', 'old': 'a', 'new': 'b', " ADDS(".github/a") "}]}",
         POLICY_DENY},
        {"{'commits': [{" ADDS("docs/b") "}, {" ADDS(".github/a") "}]}", POLICY_DENY},
        {"{'commits': [{" ADDS(".env") "}]}", POLICY_DENY},
        {"{'commits': [{" SUBMODULE("app") "}]}", POLICY_DENY},
        {"{'commits': [{" SUBMODULE("other") "}]}", POLICY_ASK},
        {"{'commits': [{" SUBMODULE("app") "}, {'repository': 'app', 'id': 'c'}]}", POLICY_ASK},
        {"{'commits': [{" SUBMODULE("app") "}, {'repository': 'other', 'id': 'c'}]}", POLICY_DENY},
        {"{'staged': [{" ADDS("docs/b") "}]}", POLICY_ASK},
        {"{'staged': [{" ADDS(".github/a") "}]}", POLICY_DENY},
    };
    struct error error;
    AUTO_POLICY struct policy *policy = NULL;
    assert_ok(policy_load(slice_of(POLICY), "policy", &policy, NULL, &error));
    AUTO_JSON json_t *set = json_of("{" ADDS("docs/a") "}");
    const struct action action = {.tool = "shell"};
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        AUTO_JSON json_t *git = json_of(cases[at].git);
        AUTO_DECISION struct policy_decision decision = {0};
        assert_ok(action_decide_changes(policy, policy_profile_named(policy, "main"), &action,
                                        json_object_get(set, "changes"), git, &decision, &error));
        if (decision.effect != cases[at].effect) {
            fail_test("case %zu: %s", at, decision.reason);
        }
    }
}

static struct hash_text digest_with(const char *git_text)
{
    AUTO_JSON json_t *git = git_text == NULL ? NULL : json_of(git_text);
    AUTO_JSON json_t *object = json_object();
    AUTO_JSON json_t *changes = json_array();
    const struct digest_input input = {"origin", "act_1", "agt_1",
                                       "shell",  object,  object,
                                       changes,  git,     "00112233445566778899aabbccddeeff"};
    struct error error;
    struct hash_text digest;
    assert_ok(action_digest(&input, &digest, &error));
    return digest;
}

TEST(a_digest_binds_each_id)
{
    static const char *const variants[] = {
        NULL,
        "{'refs': [" MAIN_MOVES "]}",
        "{'refs': [{'name': 'refs/heads/main', 'old': 'c', 'new': 'b'}]}",
        "{'refs': [{'name': 'refs/heads/main', 'old': 'a', 'new': 'c'}]}",
        "{'refs': [{'name': 'refs/heads/next', 'old': 'a', 'new': 'b'}]}",
        "{'refs': [{'repository': 'lib', 'name': 'refs/heads/main', 'old': 'a', 'new': 'b'}]}",
        "{'refs': [" MAIN_MOVES "], 'commits': [{'id': 'b'}]}",
        "{'refs': [" MAIN_MOVES "], 'staged': [{'old': 'a', 'new': 'b'}]}",
    };
    for (size_t at = 0; at < COUNT_OF(variants); at++) {
        for (size_t other = 0; other <= at; other++) {
            bool is_same =
                strcmp(digest_with(variants[at]).text, digest_with(variants[other]).text) == 0;
            assert_int_equal(is_same, other == at);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_path_in_git_meets_the_rules),
        cmocka_unit_test(a_digest_binds_each_id),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
