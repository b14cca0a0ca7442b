/* Digests bind a context's JSON, so what is written for a given run must never change. */
#include "approvals/model/run_context.h"

#include "tests/unit/test.h"

static const char POLICY[] = "version: 1\n"
                             "profiles:\n"
                             "  main:\n"
                             "    file_write: review\n"
                             "    network: [api.example.com]\n"
                             "    hide: [.env]\n"
                             "    mounts: {/data: /srv/data}\n"
                             "    env: {MODE: test}\n"
                             "    verifiers: [scanner]\n";

static struct policy *policy;
static const struct policy_profile *profile;

static int load_policy(void **state)
{
    (void)state;
    struct error error;
    assert_ok(policy_load(slice_of(POLICY), "policy", &policy, NULL, &error));
    profile = policy_profile_of(policy, "bot", "main");
    return profile == NULL;
}

static int free_policy(void **state)
{
    (void)state;
    cleanup_policy(&policy);
    return 0;
}

static struct run_context context_of(const char *tool)
{
    struct error error;
    struct run_context context = {0};
    const struct run_description description = {profile, tool_of(tool)->reach, .workspace = "/w"};
    assert_ok(run_context_make(&description, &context, &error));
    return context;
}

static void assert_written(const struct run_context *context, const char *expected)
{
    AUTO_BUFFER struct buffer text = buffer_make(KIB);
    json_append(&text, context->json);
    for (char *quote = strchr(text.data, '"'); quote != NULL; quote = strchr(quote, '"')) {
        *quote = '\'';
    }
    assert_string_equal(buffer_text(&text), expected);
}

TEST(each_tool_binds_what_it_can_touch)
{
    AUTO_RUN_CONTEXT struct run_context shell = context_of("shell");
    assert_written(&shell, "{'verifiers':['scanner'],'workspace':'/w','writes':'staged',"
                           "'hide':['.env'],'mounts':{'/data':'/srv/data'},"
                           "'network':['api.example.com'],'python':'/usr/bin/python3',"
                           "'env':{'MODE':'test'}}");
    assert_string_equal(shell.workspace, "/w");
    assert_int_equal(shell.writes, RUN_WRITES_STAGED);
    assert_int_equal(shell.network, RUN_NETWORK_HOSTS);

    AUTO_RUN_CONTEXT struct run_context reading = context_of("read_file");
    assert_int_equal(reading.writes, RUN_WRITES_NONE);
    assert_int_equal(reading.network, RUN_NETWORK_UNUSED);

    AUTO_RUN_CONTEXT struct run_context request = context_of("http_request");
    assert_written(&request, "{'verifiers':['scanner'],'network':['api.example.com']}");
    assert_int_equal(request.writes, RUN_WRITES_UNUSED);
    assert_null(request.workspace);
}

TEST(a_tool_of_a_server_binds_the_server_and_its_definition)
{
    struct error error;
    AUTO_RUN_CONTEXT struct run_context context = {0};
    const struct run_description description = {
        .server = "crm", .server_identity = "sha256:1", .definition = "sha256:2"};
    assert_ok(run_context_make(&description, &context, &error));
    assert_written(&context,
                   "{'server':{'name':'crm','identity':'sha256:1'},'definition':'sha256:2'}");
    assert_string_equal(context.server, "crm");
    assert_string_equal(context.definition, "sha256:2");
}

TEST(a_plan_binds_its_steps_and_takes_their_workspace)
{
    struct error error;
    AUTO_RUN_CONTEXT struct run_context plan = {0};
    AUTO_RUN_CONTEXT struct run_context step = context_of("list_files");
    assert_ok(run_context_make(&(struct run_description){.is_plan = true}, &plan, &error));
    assert_ok(run_context_add_step(&plan, "look", &step, &error));
    assert_string_equal(plan.workspace, "/w");
    const struct run_context bound = run_context_of_step(&plan, "look");
    assert_null(run_context_difference(&bound, &step));
    assert_null(run_context_of_step(&plan, "other").json);
}

TEST(any_setting_but_the_pins_makes_a_difference)
{
    struct error error;
    AUTO_RUN_CONTEXT struct run_context pinned = context_of("read_file");
    AUTO_RUN_CONTEXT struct run_context reading = context_of("read_file");
    AUTO_RUN_CONTEXT struct run_context writing = context_of("write_file");
    AUTO_JSON json_t *pins = json_pack("{ss}", "a", "sha256:3");
    assert_ok(run_context_add_pins(&pinned, pins, &error));
    assert_true(json_same(run_context_read(pinned.json).pins, pins));
    assert_null(run_context_difference(&pinned, &reading));
    assert_string_equal(run_context_difference(&reading, &writing), "writes");

    json_object_del(pinned.json, "hide");
    assert_string_equal(run_context_difference(&pinned, &reading), "hide");
    assert_string_equal(run_context_difference(&reading, &pinned), "hide");
}

TEST(what_cannot_be_read_never_passes_for_harmless)
{
    AUTO_JSON json_t *forged = json_pack("{ss si}", "writes", "some", "network", 1);
    assert_int_equal(run_context_read(forged).writes, RUN_WRITES_UNKNOWN);
    assert_int_equal(run_context_read(forged).network, RUN_NETWORK_ANY);
}

TEST(each_row_of_the_tools_stands_at_its_kind)
{
    for (int kind = 0; kind < TOOL_BUILT_IN_COUNT; kind++) {
        assert_int_equal(tool_kind_of(TOOLS[kind].name), kind);
    }
    assert_int_equal(tool_of("crm__refund")->reach, 0);
    assert_false(tool_of("refund")->can_be_withheld);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_tool_binds_what_it_can_touch),
        cmocka_unit_test(a_tool_of_a_server_binds_the_server_and_its_definition),
        cmocka_unit_test(a_plan_binds_its_steps_and_takes_their_workspace),
        cmocka_unit_test(any_setting_but_the_pins_makes_a_difference),
        cmocka_unit_test(what_cannot_be_read_never_passes_for_harmless),
        cmocka_unit_test(each_row_of_the_tools_stands_at_its_kind),
    };
    return cmocka_run_group_tests(tests, load_policy, free_policy);
}
