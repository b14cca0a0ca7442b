/* The proxy's verdicts. Nothing here resolves a name or connects. */
#include <arpa/inet.h>
#include <ifaddrs.h>

#include "base/cleanup.h"
#include "sandbox/egress/rules.h"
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_address_must_suit_the_way_its_host_was_permitted),
        cmocka_unit_test(the_gateways_port_is_refused_on_every_address_of_this_machine),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
