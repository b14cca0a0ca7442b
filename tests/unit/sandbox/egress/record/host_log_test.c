/* What a proxy writes down, and what a call's record and its agent get of it. */
#include "sandbox/egress/record/host_log.h"

#include <stdio.h>

#include "sandbox/egress/record/host_report.h"
#include "tests/unit/test.h"

static struct host_log *new_log(void)
{
    struct host_log *log = calloc(1, sizeof *log);
    require(log != NULL);
    return log;
}

static json_t *take(struct host_log *log, int64_t since_ms, json_t *result)
{
    struct error error;
    json_t *hosts = NULL;
    assert_ok(host_log_to_json(log, since_ms, &hosts, &error));
    assert_ok(host_report_finish(hosts, result, &error));
    return hosts;
}

static void add_request(struct host_log *log, const char *url, struct request_end end)
{
    request_log_close(&log->requests, request_log_open(&log->requests, "GET", url), &end);
}

static void assert_json(const json_t *value, const char *expected)
{
    AUTO_FREE char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
    require(text != NULL);
    for (char *quote = strchr(text, '"'); quote != NULL; quote = strchr(quote, '"')) {
        *quote = '\'';
    }
    assert_string_equal(text, expected);
}

TEST(each_host_is_listed_once_and_a_full_list_says_so)
{
    AUTO_FREE struct host_log *log = new_log();
    const struct host host = {.name = "::1"};
    for (uint16_t port = 1; port <= HOST_LOG_LIMIT + 1; port++) {
        struct host_label label = host_label_of(&host, port);
        assert_int_equal(host_log_contact(log, &label), port <= HOST_LOG_LIMIT);
        host_log_refuse(log, &label, "no");
        label = host_label_of(&host, 1);
        assert_true(host_log_contact(log, &label));
    }
    AUTO_JSON json_t *result = json_object();
    AUTO_JSON json_t *hosts = take(log, INT64_MAX, result);
    const json_t *contacted = json_object_get(hosts, "contacted");
    assert_int_equal(json_array_size(contacted), HOST_LOG_LIMIT);
    assert_json(json_array_get(contacted, 1), "'[::1]:2'");
    assert_true(json_get_boolean(hosts, "refused_more"));
    assert_true(
        slice_ends_with(json_get_slice(result, "notice"), "no. The same goes for 1019 more."));

    /* A later call is told of those that were asked for again, and of those within its time. */
    const struct host_label again = host_label_of(&host, 7);
    assert_true(host_log_contact(log, &again));
    AUTO_JSON json_t *later = take(log, INT64_MAX, NULL);
    assert_json(later, "{'contacted':['[::1]:7'],'refused':[]}");
    AUTO_JSON json_t *meanwhile = take(log, 0, NULL);
    assert_int_equal(json_array_size(json_object_get(meanwhile, "contacted")), HOST_LOG_LIMIT);
}

TEST(equal_requests_are_folded_and_the_agent_is_told_what_was_not_sent)
{
    AUTO_FREE struct host_log *log = new_log();
    add_request(log, "http://a/", (struct request_end){.status = 200});
    add_request(log, "http://a/", (struct request_end){.status = 404});
    add_request(log, "http://a/", (struct request_end){.status = 200});
    add_request(log, "http://a/x", (struct request_end){.action = "one", .refusal = "Rejected."});
    request_log_hold(request_log_open(&log->requests, "PUT", "http://a/"), "two", "");
    request_log_send(request_log_open(&log->requests, "HEAD", "http://a/"), NULL);
    request_log_open(&log->requests, "GET", "http://a/undecided");
    host_log_unreached(log, &(struct host_label){"b:80"}, "cannot resolve b");
    AUTO_JSON json_t *result = json_pack("{ss}", "notice", "Before.");
    AUTO_JSON json_t *hosts = take(log, INT64_MAX, result);
    assert_json(hosts, "{'contacted':[],'refused':[],'requests':["
                       "{'method':'GET','url':'http://a/','status':200,'count':2},"
                       "{'method':'GET','url':'http://a/','status':404},"
                       "{'method':'GET','url':'http://a/x','action':'one','refused':'Rejected.'},"
                       "{'method':'PUT','url':'http://a/','action':'two','waiting':true},"
                       "{'method':'HEAD','url':'http://a/'}]}");
    assert_string_equal(json_get_text(result, "notice"),
                        "Before. PUT http://a/ is not sent yet: it waits for approval as two. If "
                        "its client has ended, send the same again once that is approved. GET "
                        "http://a/x: Rejected. A connection failed: cannot resolve b.");

    add_request(log, "http://a/", (struct request_end){.status = 200});
    AUTO_JSON json_t *later = take(log, INT64_MAX, NULL);
    assert_json(json_array_get(json_object_get(later, "requests"), 0),
                "{'method':'GET','url':'http://a/','status':200}");
}

TEST(the_agent_is_not_told_to_repeat_what_a_retry_has_sent)
{
    AUTO_FREE struct host_log *log = new_log();
    add_request(log, "http://a/", (struct request_end){.action = "one", .refusal = "Again."});
    add_request(log, "http://a/", (struct request_end){.action = "two", .refusal = "Again."});
    add_request(log, "http://a/", (struct request_end){.action = "one", .status = 200});
    add_request(log, "http://a/", (struct request_end){.action = "two", .refusal = "Rejected."});
    host_log_refuse(log, &(struct host_label){"b:80"}, "b:80 waits");
    host_log_refuse(log, &(struct host_label){"c:80"}, "c:80 waits");
    struct error error;
    AUTO_JSON json_t *note = NULL;
    assert_ok(host_log_peek(log, &note, &error));
    host_log_open(log, &(struct host_label){"b:80"});
    host_log_open(log, &(struct host_label){"d:80"});
    AUTO_JSON json_t *later = NULL;
    assert_ok(host_log_peek(log, &later, &error));
    assert_true(host_report_merge(note, later));
    assert_false(host_report_merge(note, later));
    assert_json(json_object_get(note, HOST_REPORT_REFUSALS), "['c:80 waits']");
    AUTO_JSON json_t *result = json_object();
    AUTO_JSON json_t *hosts = take(log, INT64_MAX, result);
    assert_string_equal(json_get_text(result, "notice"),
                        "GET http://a/: Rejected. A connection was refused: c:80 waits.");
    assert_json(json_object_get(hosts, "refused"), "['b:80','c:80']");
    assert_int_equal(json_array_size(json_object_get(hosts, "requests")), 4);
}

/* Makes `count` requests with URLs of `length`, and then a refused one. Gives how many are listed.
 */
static size_t fill(struct host_log *log, size_t count, int length)
{
    char url[URL_SIZE_LIMIT];
    for (size_t at = 0; at <= count; at++) {
        snprintf(url, sizeof url, "http://a/%0*zu", length, at);
        add_request(log, url, (struct request_end){.refusal = at == count ? "No." : NULL});
    }
    AUTO_JSON json_t *result = json_object();
    AUTO_JSON json_t *hosts = take(log, INT64_MAX, result);
    const json_t *requests = json_object_get(hosts, "requests");
    const size_t listed = json_array_size(requests) - 1;
    assert_string_equal(json_get_text(json_array_get(requests, listed), "url"), url);
    assert_int_equal(listed + (size_t)json_get_integer(hosts, "requests_more"), count);
    assert_true(json_get_slice(result, "notice").length < 100);
    snprintf(url, sizeof url, "http://a/%0*zu", length, listed - 1);
    assert_string_equal(json_get_text(json_array_get(requests, listed - 1), "url"), url);
    return listed;
}

TEST(each_call_has_all_the_room_and_a_refusal_is_never_crowded_out)
{
    AUTO_FREE struct host_log *log = new_log();
    assert_int_equal(fill(log, 2000, 5), 2000);
    assert_int_equal(fill(log, 9010, 5), 9000);
    assert_in_range(fill(log, 300, 16000), 230, 236);
    assert_in_range(fill(log, 300, 16000), 230, 236);
}

TEST(requests_without_a_reply_are_listed_within_a_limit_too)
{
    char url[URL_SIZE_LIMIT + 1];
    snprintf(url, sizeof url, "%0*d", (int)URL_SIZE_LIMIT, 0);
    AUTO_FREE struct host_log *log = new_log();
    for (int count = 0; count < 100; count++) {
        request_log_send(request_log_open(&log->requests, "GET", url), NULL);
    }
    AUTO_JSON json_t *hosts = take(log, INT64_MAX, NULL);
    assert_int_equal(json_array_size(json_object_get(hosts, "requests")), 64);
    assert_int_equal(json_get_integer(hosts, "requests_more"), 36);
}

TEST(a_drafts_note_has_each_request_once_whichever_proxy_made_it)
{
    struct error error;
    AUTO_JSON json_t *note = json_pack("{s[] s[]}", "contacted", "refused");
    for (int64_t id = 1; id <= 2; id++) {
        AUTO_FREE struct host_log *log = new_log();
        log->id = id;
        for (int round = 0; round < 3; round++) {
            add_request(log, "http://a/", (struct request_end){.status = 200});
            AUTO_JSON json_t *untold = NULL;
            assert_ok(host_log_peek(log, &untold, &error));
            assert_true(host_report_merge(note, untold));
            assert_false(host_report_merge(note, untold));
        }
    }
    assert_ok(host_report_finish(note, NULL, &error));
    assert_json(note, "{'contacted':[],'refused':[],'requests':["
                      "{'method':'GET','url':'http://a/','status':200,'count':3},"
                      "{'method':'GET','url':'http://a/','status':200,'count':3}]}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_host_is_listed_once_and_a_full_list_says_so),
        cmocka_unit_test(equal_requests_are_folded_and_the_agent_is_told_what_was_not_sent),
        cmocka_unit_test(the_agent_is_not_told_to_repeat_what_a_retry_has_sent),
        cmocka_unit_test(each_call_has_all_the_room_and_a_refusal_is_never_crowded_out),
        cmocka_unit_test(requests_without_a_reply_are_listed_within_a_limit_too),
        cmocka_unit_test(a_drafts_note_has_each_request_once_whichever_proxy_made_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
