/* What policy.h promises beyond the effect, which the files in tests/e2e/policy/cases cover. */
#include "tests/unit/test.h"

#include "base/clock.h"
#include "base/yaml.h"
#include "policy/policy.h"

static const char POLICY[] =
    "version: 1\n"
    "agents: {bot: {profile: child, owner: ana}}\n"
    "profiles:\n"
    "  parent:\n"
    "    network: any\n"
    "    file_write: true\n"
    "    hide: [config/keys]\n"
    "    env: {A: 1, B: 1}\n"
    "    limits: {timeout: 1m, rate: 60/min}\n"
    "    approval: {expires: 2h}\n"
    "    caller_tools: [refund]\n"
    "    rules:\n"
    "    - {id: docs, effect: ask, path: docs/**, approval: {groups: [web]}}\n"
    "    - {id: manual, effect: ask, path: '**/*.md', approval: {groups: [web]}}\n"
    "    - {id: ci, effect: deny, tool: write_file, path: .github/workflows/*}\n"
    "    - {id: hooks, effect: deny, path: ['**/.git/hooks/*', 'apps/*/deploy/**']}\n"
    "    - {id: drafts, effect: allow, path: drafts/**}\n"
    "    - {id: wipe, effect: deny, host: b.example, method: DELETE}\n"
    "    - {id: pay, effect: allow, tool: refund, budget: {sum: amount, max: 9, per: 1h}}\n"
    "  child: {extends: parent, network: [a.example], hide: [.env], env: {B: 2},\n"
    "          limits: {memory: 1GB}, approval: {quorum: 2}, file_write: review}\n"
    "  direct: {file_write: true, rules: [{effect: deny, command: rm}]}\n"
    "  coder: {file_write: draft, env: {TOOLS: /tmp/tools}}\n"
    "  keeper: {file_write: [out/**], file_delete: false}\n";

static int load(void **state)
{
    struct error error = {0};
    assert_ok(policy_load(slice_of(POLICY), "p", (struct policy **)state, NULL, &error));
    return 0;
}

static int unload(void **state)
{
    policy_free(*state);
    return 0;
}

static json_t *json_of(const char *yaml)
{
    struct error error = {0};
    AUTO_YAML struct yaml_file file = {0};
    json_t *value = NULL;
    assert_ok(yaml_parse(slice_of(yaml), "args", &file, &error));
    assert_ok(yaml_to_json(file.root, &value, &error));
    return value;
}

TEST(extends_replaces_merges_and_adds)
{
    const struct policy_profile *child = policy_profile_of(*state, "bot", "direct");
    assert_string_equal(child->name, "child");
    assert_string_equal(policy_owner_of(*state, "bot"), "ana");
    assert_null(policy_profile_of(*state, "other", NULL));
    require(!child->network_any && child->network_hosts.count == 1 && child->hide.count == 2);
    require(child->limits.timeout_ms == MINUTE_MS && child->limits.memory_bytes == 1024 * MIB);
    require(child->limits.rate_count == 60 && child->limits.rate_window_ms == MINUTE_MS);
    require(child->approval.quorum == 2 && child->approval.expires_ms == 2 * HOUR_MS);
    require(child->env_count == 2 && strcmp(child->env[1].value, "2") == 0);
    require(child->inspected_hosts.count == 1 && child->writes == POLICY_WRITES_STAGED);
    require(policy_profile_of(*state, "other", "direct")->writes == POLICY_WRITES_DIRECT);
}

TEST(arguments_have_one_form)
{
    static const char *const cases[][3] = {
        {"read_file", "path: /workspace/a/../b/", "path: b"},
        {"read_file", "path: ../a", "path: /a"},
        {"list_files", "path: null", "path: ."},
        {"shell", "{command: ls, cwd: ../workspace}", "{command: ls, cwd: .}"},
        {"http_request", "url: HTTP://A.example:80", "{url: 'http://a.example/', method: GET}"},
        {"http_request", "{url: 'ftp://a', method: put}", "{url: 'ftp://a', method: PUT}"},
    };
    struct error error = {0};
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        AUTO_JSON json_t *args = json_of(cases[at][1]);
        AUTO_JSON json_t *expected = json_of(cases[at][2]);
        AUTO_JSON json_t *once = NULL;
        AUTO_JSON json_t *twice = NULL;
        assert_ok(policy_normalize(NULL, cases[at][0], args, &once, &error));
        assert_ok(policy_normalize(NULL, cases[at][0], once, &twice, &error));
        require(json_equal(once, expected) && json_equal(twice, expected));
    }
}

TEST(wrong_shapes_are_refused)
{
    static const char *const cases[][3] = {
        {"a b", "{}", "a tool's name"},
        {"shell", "comand: ls", "did you mean \"command\""},
        {"shell", "command: 1", "must be a string"},
        {"write_file", "path: a", "one of"},
        {"write_file", "{path: out/, content: ''}", "names a folder"},
        {"write_file", "{path: a, content_base64: '!'}", "content_base64"},
        {"execute_python", "{code: a, interpreter: a b}", "interpreter"},
        {"http_request", "{url: 'http://a', method: GET /}", "must be a word"},
        {"http_request", "{url: 'http://a', headers: {hOST: b}}", "may not be set"},
        {"http_request", "{url: 'http://a', headers: {A: \"b\\r\\nC: d\"}}", "line breaks"},
        {"http_request", "{url: 'http://a', body: b, json: 1}", "at most one"},
    };
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        struct error error = {0};
        AUTO_JSON json_t *args = json_of(cases[at][1]);
        AUTO_JSON json_t *normal = NULL;
        assert_fails(policy_normalize(NULL, cases[at][0], args, &normal, &error), STATUS_INVALID,
                     cases[at][2]);
    }
}

TEST(change_sets)
{
    static const struct {
        const char *profile;
        struct policy_change change;
        enum policy_effect effect;
    } cases[] = {
        {"parent", {.path = "a"}, POLICY_ALLOW},
        {"parent", {.path = "docs/a"}, POLICY_ASK},
        {"parent", {.path = ".github/workflows/a", .deleted = true}, POLICY_DENY},
        {"parent", {.path = ".github"}, POLICY_ALLOW},
        {"parent", {.path = ".github", .is_link = true}, POLICY_DENY},
        {"parent", {.path = "lib/.git", .is_link = true}, POLICY_DENY},
        {"parent", {.path = "apps/web", .is_link = true}, POLICY_DENY},
        {"parent", {.path = "apps/web/latest", .is_link = true}, POLICY_ALLOW},
        {"parent", {.path = "config/keys/a"}, POLICY_DENY},
        {"parent", {.path = "config/other"}, POLICY_ALLOW},
        {"parent", {.path = "config", .deleted = true}, POLICY_DENY},
        {"parent", {.path = "../a"}, POLICY_DENY},
        {"child", {.path = "a\xFF"}, POLICY_ASK},
        {"child", {.path = "drafts/a"}, POLICY_ALLOW},
        {"keeper", {.path = "out/a"}, POLICY_ALLOW},
        {"keeper", {.path = "out/a", .deleted = true}, POLICY_DENY},
        {"keeper", {.path = "a"}, POLICY_DENY},
        {"gone", {.path = "a"}, POLICY_DENY},
    };
    struct error error = {0};
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        AUTO_DECISION struct policy_decision decision = {0};
        assert_ok(policy_decide_changes(*state, policy_profile_named(*state, cases[at].profile),
                                        &cases[at].change, 1, NULL, &decision, &error));
        if (decision.effect != cases[at].effect) {
            fail_test("case %zu: %s", at, decision.reason);
        }
    }
}

TEST(every_distinct_need_is_listed_once)
{
    const struct policy_change changes[] = {{.path = "docs/a.md"}, {.path = "b"}};
    struct error error = {0};
    AUTO_DECISION struct policy_decision decision = {0};
    assert_ok(policy_decide_changes(*state, policy_profile_named(*state, "child"), changes,
                                    COUNT_OF(changes), NULL, &decision, &error));
    require(decision.rules.count == 2 && decision.requirement_count == 2);
    require(decision.requirements[0]->groups.count == 1 && decision.requirements[0]->quorum == 2);
    require(decision.requirements[1]->groups.count == 0);
}

TEST(budgets_and_enforcement)
{
    struct error error = {0};
    AUTO_JSON json_t *args = json_of("amount: 2.5");
    AUTO_JSON json_t *negative = json_of("amount: -1");
    struct policy_action action = {"bot", policy_profile_of(*state, "bot", NULL), "refund",
                                   .args = args};
    AUTO_DECISION struct policy_decision decision = {0};
    assert_ok(policy_decide(*state, &action, NULL, &decision, &error));
    require(decision.enforcement == POLICY_ENFORCED_BY_CALLER && decision.charge_count == 1);
    require(decision.charges[0].amount == 2.5 && decision.charges[0].window_ms == HOUR_MS);

    policy_decision_release(&decision);
    action.args = negative;
    assert_ok(policy_decide(*state, &action, NULL, &decision, &error));
    require(decision.effect == POLICY_ASK && decision.charge_count == 0);

    policy_decision_release(&decision);
    action.enforcement = &(enum policy_enforcement){POLICY_ENFORCED_BY_SANDBOX};
    assert_ok(policy_decide(*state, &action, NULL, &decision, &error));
    require(decision.effect == POLICY_DENY);
}

TEST(without_a_policy_all_is_denied)
{
    struct error error = {0};
    struct policy_action action = {"bot", policy_profile_of(NULL, "bot", "child"), .tool = "shell"};
    AUTO_DECISION struct policy_decision decision = {0};
    assert_ok(policy_decide(NULL, &action, NULL, &decision, &error));
    AUTO_JSON json_t *object = policy_decision_to_json(NULL, &decision);
    assert_string_equal(json_get_text(object, "effect"), "deny");
}

static void assert_finds(const char *command, json_t *found, const char *expected_text)
{
    AUTO_JSON json_t *expected = json_of(expected_text);
    if (!json_equal(found, expected)) {
        fail_test("%s: %s", command, json_dumps(found, 0));
    }
    json_decref(found);
}

TEST(script_paths)
{
    static const char *const cases[][3] = {
        {"sh job.sh a.txt", NULL, "[a.txt, job.sh]"},
        {"sh job.sh a.txt", "sh job.sh *", "[job.sh]"},
        {"sh 'my job' a.txt", "sh 'my job' *", "[my job]"},
        {"./job.sh", NULL, "[job.sh]"},
        {"cd sub && sh job.sh", NULL, "[job.sh, sub, sub/job.sh, sub/sub]"},
        {"python3 < tool.py", NULL, "[tool.py]"},
        {"cat tool.py | python3", NULL, "[tool.py]"},
        {"mv new.sh job.sh; sh job.sh", NULL, "[job.sh, new.sh]"},
        {"echo id >> job.sh; sh job.sh", NULL, "[id, job.sh]"},
        {"perl -i tool.pl a.txt", NULL, "[tool.pl]"},
        {"pytest tests/test_a.py --junitxml=r.xml", NULL, "[tests/test_a.py]"},
        {"pytest tests/test_a.py", "pytest *", "[]"},
        {"pytest tests/test_a.py", "pytest tests/*", "[]"},
        {"make > out.log; tail out.log", NULL, "[]"},
        {"make | tee out.log", NULL, "[]"},
        {"cc a.c -o app", NULL, "[a.c]"},
        {"git add job.sh && cat job.sh | wc", NULL, "[]"},
        {"./cat a", NULL, "[a, cat]"},
        {"make -j4 app", NULL, "[]"},
        {"make -sf rules.mk app TOOL=job.sh", NULL, "[TOOL=job.sh, job.sh, rules.mk]"},
        {"tar czf out.tgz src; tar xf in.tgz", NULL, "[czf, in.tgz, src, xf]"},
        {"sh get.sh > d.csv && python3 load.py d.csv", NULL, "[get.sh, load.py]"},
        {"test -f job.sh || cp a job.sh; sh job.sh", NULL, "[a, job.sh]"},
    };
    struct error error = {0};
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        AUTO_JSON json_t *args = json_pack("{ss}", "command", cases[at][0]);
        AUTO_STRINGS struct string_list paths = {0};
        AUTO_JSON json_t *pattern = cases[at][1] == NULL ? NULL : json_string(cases[at][1]);
        assert_ok(policy_script_paths(&(struct policy_action){.tool = "shell", .args = args},
                                      "/srv/app", pattern, &paths, &error));
        assert_finds(cases[at][0], json_from_strings(&paths), cases[at][2]);
    }
}

TEST(written_paths)
{
    static const char *const cases[][2] = {
        {"sleep 1; sh a; cat a; grep -o a b; sed s/x/y/ a", "{}"},
        {"echo > a; echo >> a; echo > /tmp/a", "{a: 2}"},
        {"sed -i s/x/y/ a; cp b c; curl -o d e; dd if=f of=g", "{a: 1, c: 1, d: 1, g: 1, of=g: 1}"},
        {"mv a b; rm c", "{a: 0, b: 1, c: 0}"},
        {"python3 -c \"open('a', 'w'); open('b'); Path('c').write_text('')\"", "{a: 1, c: 1}"},
        {"cp -p sub/a .; mv b c sub/", "{a: 1, b: 0, c: 0, sub: 1, sub/b: 1, sub/c: 1}"},
        {"python3 - <<'END'\nopen('a', 'w')\nEND", "{a: 1}"},
        {"cat > a <<'END'\nopen('b', 'w')\nEND", "{a: 1}"},
        {"python3 -c \"p = Path('a'); p.write_text(p.read_text()); q='b.sh'; open(q, 'w')\"",
         "{a: 1, b.sh: 1}"},
        {"python3 -c \"p = 'a.sh'; open(p); open(pp, 'w'); up.write_text('')\"", "{}"},
    };
    struct error error = {0};
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        AUTO_JSON json_t *args = json_pack("{ss}", "command", cases[at][0]);
        json_t *writes = NULL;
        assert_ok(policy_written_paths(&(struct policy_action){.tool = "shell", .args = args},
                                       "/srv/app", &writes, &error));
        assert_finds(cases[at][0], writes, cases[at][1]);
    }
}

TEST(named_paths)
{
    static const char *const cases[][3] = {
        {"shell", "command: sh job.sh -x --to=a <in >out /etc/b $c", "[a, in, job.sh, sh]"},
        {"shell", "{command: 'cd b && ./run', cwd: a}",
         "[a/b, a/b/b, a/b/cd, a/b/run, a/cd, a/run]"},
        {"shell", "command: x=$(sh -c ./a)", "[a, sh]"},
        {"execute_python",
         "code: |\n  open('in'); open( \"out.txt\", mode='wb'); print('word') # 'no.txt'\n"
         "  load('''/workspace/d/e''')",
         "[d/e, in]"},
        {"shell", "command: /srv/app/a /srv/apple/b ../srv/app/c /srv/app", "[a, c]"},
        {"read_file", "path: a", "[a]"},
        {"write_file", "{path: a, content: b}", "[]"},
    };
    struct error error = {0};
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        AUTO_JSON json_t *args = json_of(cases[at][1]);
        AUTO_JSON json_t *expected = json_of(cases[at][2]);
        AUTO_STRINGS struct string_list paths = {0};
        assert_ok(policy_named_paths(&(struct policy_action){.tool = cases[at][0], .args = args},
                                     "/srv/app", &paths, &error));
        AUTO_JSON json_t *found = json_from_strings(&paths);
        if (!json_equal(found, expected)) {
            fail_test("case %zu: %s", at, json_dumps(found, 0));
        }
    }
    AUTO_BUFFER struct buffer command = buffer_make(MIB);
    for (int name = 0; name <= POLICY_NAMED_PATH_LIMIT; name++) {
        buffer_printf(&command, "f%d ", name);
    }
    AUTO_JSON json_t *args = json_pack("{ss}", "command", buffer_text(&command));
    AUTO_STRINGS struct string_list paths = {0};
    assert_fails(policy_named_paths(&(struct policy_action){.tool = "shell", .args = args},
                                    "/srv/app", &paths, &error),
                 STATUS_TOO_LARGE, "at most 10000");
}

TEST(named_paths_in_a_drafts_home)
{
    static const char *const cases[][3] = {
        {"shell", "command: sh ~/a", "/home/sandbox/a"},
        {"shell", "command: sh $HOME/a", "/home/sandbox/a"},
        {"shell", "command: bash -c '. \"${HOME}\"/a'", "/home/sandbox/a"},
        {"shell", "command: cd; sh a", "/home/sandbox/a"},
        {"shell", "command: cd ~/b && sh a", "/home/sandbox/b/a"},
        {"shell", "command: x --config=~/a", "/home/sandbox/a"},
        {"shell", "command: sh $TMPDIR/a", "/tmp/a"},
        {"shell", "command: sh $TOOLS/a", "/tmp/tools/a"},
        {"shell", "command: env ruff", "/home/sandbox/.local/bin/ruff"},
        {"execute_python", "code: run(expanduser('~/a'))", "/home/sandbox/a"},
    };
    struct error error = {0};
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        AUTO_JSON json_t *args = json_of(cases[at][1]);
        const struct policy_action action = {
            .profile = policy_profile_named(*state, "coder"), .tool = cases[at][0], .args = args};
        AUTO_STRINGS struct string_list named = {0};
        AUTO_STRINGS struct string_list scripts = {0};
        assert_ok(policy_named_paths(&action, "/srv/app", &named, &error));
        assert_ok(policy_script_paths(&action, "/srv/app", NULL, &scripts, &error));
        if (!string_list_has(&named, slice_of(cases[at][2])) ||
            !string_list_has(&scripts, slice_of(cases[at][2]))) {
            fail_test("%s does not pin %s", cases[at][1], cases[at][2]);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(extends_replaces_merges_and_adds),
        cmocka_unit_test(arguments_have_one_form),
        cmocka_unit_test(wrong_shapes_are_refused),
        cmocka_unit_test(change_sets),
        cmocka_unit_test(every_distinct_need_is_listed_once),
        cmocka_unit_test(budgets_and_enforcement),
        cmocka_unit_test(without_a_policy_all_is_denied),
        cmocka_unit_test(named_paths),
        cmocka_unit_test(named_paths_in_a_drafts_home),
        cmocka_unit_test(script_paths),
        cmocka_unit_test(written_paths),
    };
    return cmocka_run_group_tests(tests, load, unload);
}
