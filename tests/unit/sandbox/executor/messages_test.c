/* What passes between the gateway and the executor, neither of which may trust the other's bytes.
 */
#include "tests/unit/test.h"

#include <sys/socket.h>

#include "sandbox/executor/messages.h"
#include "sandbox/ipc/wire.h"

/* Receives from a peer that sends this length, then these bytes, and hangs up. */
static enum status receive(uint32_t length, const char *text, json_t **message, struct error *error)
{
    int ends[2];
    require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    AUTO_CLOSE int ours = ends[0];
    require(write(ends[1], &length, sizeof length) == sizeof length);
    require(write(ends[1], text, strlen(text)) == (ssize_t)strlen(text));
    close(ends[1]);
    return wire_receive(ours, KIB, message, error);
}

TEST(a_message_arrives_whole_or_not_at_all)
{
    struct error error;
    AUTO_JSON json_t *message = NULL;
    assert_fails(receive(UINT32_MAX, "{}", &message, &error), STATUS_TOO_LARGE, "1024 bytes");
    assert_fails(receive(3, "{}", &message, &error), STATUS_UNAVAILABLE, "went away");
    assert_int_not_equal(receive(2, "{]", &message, &error), STATUS_OK);
    assert_int_not_equal(receive(0, "", &message, &error), STATUS_OK);
    assert_null(message);
    assert_ok(receive(2, "{}", &message, &error));
    assert_true(json_is_object(message));
}

TEST(a_job_survives_the_journey)
{
    struct error error;
    char *hidden[] = {".env"};
    char *hosts[] = {"a.example", "b.example"};
    const struct sandbox_pair mount = {"/data", "/srv/data"};
    const struct sandbox_pair variable = {"TZ", "UTC"};
    AUTO_JSON json_t *args = json_pack("{s:s}", "command", "true");
    const struct sandbox_job job = {
        .task = SANDBOX_SHELL,
        .args = args,
        .workspace = "/srv/site",
        .writes = SANDBOX_STAGED,
        .hide = {hidden, 1},
        .mounts = &mount,
        .mount_count = 1,
        .env = &variable,
        .env_count = 1,
        .limits = {1, 2, (int64_t)3 << 40, 4, 5, 6},
        .network = {.hosts = {hosts, 2}, .denied_hosts = {hosts, 1}},
    };
    AUTO_JSON json_t *sent =
        job_message_to_json(&job, &(struct sandbox_options){"/state", 8470, 0});
    AUTO_JOB_MESSAGE struct job_message job_message = {0};
    assert_ok(job_message_from_json(sent, &job_message, &error));
    AUTO_JSON json_t *again = job_message_to_json(&job_message.job, &job_message.options);
    assert_true(json_equal(sent, again));
    assert_memory_equal(&job_message.job.limits, &job.limits, sizeof job.limits);
    assert_string_equal(job_message.job.mounts[0].value, "/srv/data");
    assert_int_equal(job_message.options.gateway_port, 8470);
    assert_null(job_message.job.spool);
}

TEST(a_garbled_outcome_is_a_lost_one)
{
    static const char *const garbled[] = {
        "[]",
        "{}",
        "{\"end\":99,\"cause\":\"\",\"layers\":[]}",
        "{\"end\":-1,\"cause\":\"\",\"layers\":[]}",
        "{\"end\":1,\"cause\":\"\",\"layers\":[1]}",
        "{\"end\":1,\"cause\":\"\",\"layers\":[],\"result\":\"text\"}",
        "{\"end\":1,\"cause\":\"\",\"layers\":[],\"more\":1}",
        "{\"end\":1,\"cause\":\"\",\"layers\":[],\"changes\":[1]}",
        "{\"end\":1,\"cause\":\"\",\"layers\":[],\"changes\":[{\"path\":\"a\",\"kind\":\"odd\"}]}",
        ("{\"end\":1,\"cause\":\"\",\"layers\":[],"
         "\"changes\":[{\"path\":\"a\\u0000b\",\"kind\":\"added\"}]}"),
    };
    for (size_t index = 0; index < COUNT_OF(garbled); index++) {
        struct error error;
        AUTO_JSON json_t *message = NULL;
        AUTO_TOOL_RESULT struct tool_result outcome = {0};
        assert_ok(json_parse_stored(slice_of(garbled[index]), &message, &error));
        assert_int_not_equal(result_message_from_json(message, &outcome, &error), STATUS_OK);
        assert_int_equal(outcome.end, TOOL_LOST);
    }
}

TEST(a_call_that_meets_the_end_of_its_interpreter_is_known_not_to_have_run)
{
    struct error error;
    int ends[2];
    require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    AUTO_CLOSE int gateway = ends[0];
    AUTO_CLOSE int supervisor = ends[1];
    AUTO_JSON json_t *args = json_pack("{s:s}", "code", "pass");
    const struct sandbox_job job = {.task = SANDBOX_CALL, .args = args, .python = "python3"};
    const struct sandbox_options options = {.state_folder = "/state"};
    AUTO_JSON json_t *call = job_message_to_json(&job, &options);
    assert_ok(wire_send(gateway, call, WIRE_JOB_LIMIT, &error));
    job_socket_turn_away(supervisor);
    assert_int_not_equal(wire_send(gateway, call, WIRE_JOB_LIMIT, &error), STATUS_OK);
    fd_close(&supervisor);

    AUTO_JSON json_t *answer = NULL;
    AUTO_TOOL_RESULT struct tool_result outcome = {0};
    assert_ok(wire_receive(gateway, MIB, &answer, &error));
    assert_ok(result_message_from_json(answer, &outcome, &error));
    assert_int_equal(outcome.end, TOOL_NOT_RUN);
    assert_false(outcome.is_kept);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_message_arrives_whole_or_not_at_all),
        cmocka_unit_test(a_job_survives_the_journey),
        cmocka_unit_test(a_garbled_outcome_is_a_lost_one),
        cmocka_unit_test(a_call_that_meets_the_end_of_its_interpreter_is_known_not_to_have_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
