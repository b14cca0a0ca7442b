/* The proxy's parsing and its verdicts. Nothing here resolves a name or connects. */
#include <arpa/inet.h>
#include <ifaddrs.h>

#include "sandbox/egress/host_log.h"
#include "sandbox/egress/http_parse.h"
#include "tests/unit/test.h"

#define GATEWAY_PORT 8470

static enum status permit(struct egress_rules rules, const char *name, uint16_t port,
                          const char *address, struct error *error)
{
    struct host host;
    TRY(host_parse(slice_of(name), &host, error));
    struct sockaddr_in v4 = {.sin_family = AF_INET, .sin_port = htons(port)};
    struct sockaddr_in6 v6 = {.sin6_family = AF_INET6, .sin6_port = htons(port)};
    bool is_v4 = inet_pton(AF_INET, address, &v4.sin_addr) == 1;
    require(is_v4 || inet_pton(AF_INET6, address, &v6.sin6_addr) == 1);
    return egress_permit_address(&rules, &host, port,
                                 is_v4 ? (struct sockaddr *)&v4 : (struct sockaddr *)&v6, error);
}

TEST(an_address_must_suit_the_way_its_host_was_permitted)
{
    static char *hosts[] = {"db.example.org", "*.example.net", "127.0.0.1:9000", "127.0.0.1:8470"};
    static char *denied[] = {"bad.example.net", "10.9.9.9"};
    const struct egress_rules rules = {{.hosts = {hosts, COUNT_OF(hosts)},
                                        .denied_hosts = {denied, COUNT_OF(denied)},
                                        .denied_addresses = {denied + 1, 1}},
                                       GATEWAY_PORT};
    static const struct {
        const char *name;
        uint16_t port;
        const char *address, *refusal;
    } CASES[] = {
        {"db.example.org", 443, "10.0.0.7", NULL},
        {"a.example.net", 80, "93.184.216.34", NULL},
        {"127.0.0.1", 9000, "127.0.0.1", NULL},
        {"other.example.org", 443, "93.184.216.34", "not in the profile's `network`"},
        {"db.example.org", 22, "10.0.0.7", "not in the profile's `network`"},
        {"db.example.org", 443, "127.0.0.1", "loopback"},
        {"db.example.org", 443, "::ffff:127.0.0.1", "loopback"},
        {"db.example.org", 80, "169.254.169.254", "link-local"},
        {"db.example.org", 80, "0.0.0.0", "cannot be used"},
        {"db.example.org", 80, "10.9.9.9", "denied by a rule"},
        {"a.example.net", 443, "10.0.0.7", "private"},
        {"BAD.example.net.", 443, "93.184.216.34", "denied by a rule"},
        {"127.0.0.1", GATEWAY_PORT, "127.0.0.1", "gateway's own port"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        struct error error;
        enum status status = permit(rules, CASES[i].name, CASES[i].port, CASES[i].address, &error);
        if (CASES[i].refusal == NULL) {
            assert_ok(status);
        } else {
            assert_fails(status, STATUS_FORBIDDEN, CASES[i].refusal);
        }
    }
}

TEST(the_gateways_port_is_refused_on_every_address_of_this_machine)
{
    static char *hosts[] = {"db.example.org:8470"};
    const struct egress_rules rules = {{.hosts = {hosts, 1}}, GATEWAY_PORT};
    struct error error;
    struct ifaddrs *interfaces = NULL;
    require(getifaddrs(&interfaces) == 0);
    size_t checked = 0;
    for (const struct ifaddrs *at = interfaces; at != NULL; at = at->ifa_next) {
        struct host_address address;
        if (at->ifa_addr != NULL && host_address_from_socket(at->ifa_addr, &address)) {
            assert_fails(permit(rules, "db.example.org", GATEWAY_PORT,
                                host_of_address(&address).name, &error),
                         STATUS_FORBIDDEN, "gateway's own port");
            checked++;
        }
    }
    freeifaddrs(interfaces);
    assert_true(checked > 0);
    assert_ok(permit(rules, "db.example.org", GATEWAY_PORT, "93.184.216.34", &error));
}

TEST(a_plain_request_is_passed_on_for_the_checked_host_only)
{
    struct error error;
    struct proxy_request request;
    AUTO_BUFFER struct buffer onward = buffer_make(HTTP_HEAD_LIMIT);
    assert_ok(http_parse_request(slice_of("POST HTTP://Example.ORG.?q=%7e HTTP/1.1\r\n"
                                          "host: other.example\r\nProxy-Authorization: x\r\n"
                                          "Connection: keep-alive\nContent-Length: 5\r\n\r\n"),
                                 &request, &onward, &error));
    assert_string_equal(request.host.name, "example.org");
    assert_int_equal(request.port, 80);
    assert_int_equal(request.body_bytes, 5);
    assert_string_equal(buffer_text(&onward), "POST /?q=%7e HTTP/1.1\r\nHost: example.org\r\n"
                                              "Content-Length: 5\r\nConnection: close\r\n\r\n");
}

TEST(a_request_that_could_be_read_two_ways_is_refused)
{
    static const char *const HEADS[] = {
        "\r\n",
        "GET / HTTP/1.1\r\nHost: example.org\r\n\r\n",
        "GET https://example.org/ HTTP/1.1\r\n\r\n",
        "GET http://example.org@other.example/ HTTP/1.1\r\n\r\n",
        "GET http://example.org/ x HTTP/1.1\r\n\r\n",
        "GET http://example.org/\r HTTP/1.1\r\n\r\n",
        "GET http://example.org/ HTTP/1.1\r\nHost : other.example\r\n\r\n",
        "GET http://example.org/ HTTP/1.1\r\nA: b\rHost: other.example\r\n\r\n",
        "GET http://example.org/ HTTP/1.1\r\nA: b\r\n folded\r\n\r\n",
        "PUT http://example.org/ HTTP/1.1\r\nContent-Length: -1\r\n\r\n",
        "PUT http://a.org/ HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n",
        "CONNECT example.org HTTP/1.1\r\n\r\n",
        "CONNECT example.org:65536 HTTP/1.1\r\n\r\n",
        "PRI * HTTP/2.0\r\n\r\n",
    };
    for (size_t i = 0; i < COUNT_OF(HEADS); i++) {
        struct error error;
        struct proxy_request request;
        AUTO_BUFFER struct buffer onward = buffer_make(HTTP_HEAD_LIMIT);
        if (http_parse_request(slice_of(HEADS[i]), &request, &onward, &error) == STATUS_OK) {
            fail_test("accepted: %s", HEADS[i]);
        }
    }
}

TEST(a_final_reply_ends_the_connection)
{
    AUTO_BUFFER struct buffer onward = buffer_make(HTTP_HEAD_LIMIT);
    assert_false(http_parse_reply(slice_of("HTTP/1.1 100 Continue\r\n\r\n"), &onward));
    assert_true(http_parse_reply(
        slice_of("HTTP/1.1 200 OK\r\nconnection: keep-alive\r\nA: b\r\n\r\n"), &onward));
    assert_string_equal(buffer_text(&onward), "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\n"
                                              "A: b\r\nConnection: close\r\n\r\n");
}

TEST(the_host_log_lists_each_host_once_and_says_when_it_is_full)
{
    AUTO_FREE struct host_log *log = calloc(1, sizeof *log);
    require(log != NULL);
    const struct host host = {.name = "::1"};
    for (uint16_t port = 1; port <= HOST_LOG_LIMIT + 1; port++) {
        struct host_label label = host_label_of(&host, port);
        assert_int_equal(host_log_add(&log->contacted, &label), port <= HOST_LOG_LIMIT);
        label = host_label_of(&host, 1);
        assert_true(host_log_add(&log->contacted, &label));
    }
    struct error error;
    AUTO_JSON json_t *hosts = NULL;
    assert_ok(host_log_to_json(log, INT64_MAX, &hosts, &error));
    const json_t *contacted = json_object_get(hosts, "contacted");
    assert_int_equal(json_array_size(contacted), HOST_LOG_LIMIT);
    assert_string_equal(json_string_value(json_array_get(contacted, 1)), "[::1]:2");

    /* A later call is told of those that were asked for again, and of those within its time. */
    const struct host_label again = host_label_of(&host, 7);
    assert_true(host_log_add(&log->contacted, &again));
    AUTO_JSON json_t *later = NULL;
    AUTO_JSON json_t *meanwhile = NULL;
    assert_ok(host_log_to_json(log, INT64_MAX, &later, &error));
    assert_int_equal(json_array_size(json_object_get(later, "contacted")), 1);
    assert_ok(host_log_to_json(log, 0, &meanwhile, &error));
    assert_int_equal(json_array_size(json_object_get(meanwhile, "contacted")), HOST_LOG_LIMIT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_address_must_suit_the_way_its_host_was_permitted),
        cmocka_unit_test(the_gateways_port_is_refused_on_every_address_of_this_machine),
        cmocka_unit_test(a_plain_request_is_passed_on_for_the_checked_host_only),
        cmocka_unit_test(a_request_that_could_be_read_two_ways_is_refused),
        cmocka_unit_test(a_final_reply_ends_the_connection),
        cmocka_unit_test(the_host_log_lists_each_host_once_and_says_when_it_is_full),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
