/* The sandbox's resolver: its messages, and the addresses that stand for names. */
#include "sandbox/egress/link/dns.h"
#include "sandbox/egress/link/names.h"
#include "tests/unit/test.h"

#define BYTES(literal) slice_make(literal, sizeof(literal) - 1)
#define ASKS "id\1\0\0\1\0\0\0\0\0\0"
#define NAME "\2Db\7Example\3org\0"
#define FOR_ADDRESS "\0\1\0\1"

TEST(an_answer_repeats_the_question_as_it_was_spelled_and_drops_what_follows)
{
    struct dns_query query;
    assert_true(dns_read_query(BYTES(ASKS NAME FOR_ADDRESS "an EDNS record"), &query));
    assert_true(query.wants_address);
    assert_string_equal(query.host.name, "db.example.org");
    const struct dns_reply reply = dns_reply_to(&query, &(struct in_addr){htonl(0xF0010001)});
    const struct slice expected = BYTES("id\x85\x80\0\1\0\1\0\0\0\0" NAME FOR_ADDRESS
                                        "\xC0\x0C" FOR_ADDRESS "\0\0\x0E\x10\0\4\xF0\1\0\1");
    assert_int_equal(reply.length, expected.length);
    assert_memory_equal(reply.bytes, expected.data, expected.length);
}

TEST(only_the_address_of_a_host_name_is_given)
{
    const struct {
        struct slice packet;
        ns_rcode failure;
    } cases[] = {
        {BYTES(ASKS NAME "\0\x1C\0\1"), ns_r_noerror},
        {BYTES(ASKS NAME "\0\x10\0\1"), ns_r_noerror},
        {BYTES(ASKS NAME "\0\1\0\3"), ns_r_noerror},
        {BYTES(ASKS "\12db.example\3org\0" FOR_ADDRESS), ns_r_nxdomain},
        {BYTES(ASKS "\3a\0b\3org\0" FOR_ADDRESS), ns_r_nxdomain},
        {BYTES(ASKS "\00210\0010\0010\0017\0" FOR_ADDRESS), ns_r_nxdomain},
        {BYTES(ASKS "\0" FOR_ADDRESS), ns_r_nxdomain},
        {BYTES(ASKS "\xC0\x0C" FOR_ADDRESS), ns_r_formerr},
        {BYTES(ASKS NAME "\0\1\0"), ns_r_formerr},
        {BYTES(ASKS), ns_r_formerr},
        {BYTES("id\1\0\0\2\0\0\0\0\0\0" NAME FOR_ADDRESS), ns_r_formerr},
        {BYTES("id\x28\0\0\1\0\0\0\0\0\0" NAME FOR_ADDRESS), ns_r_notimpl},
    };
    struct dns_query query;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_true(dns_read_query(cases[i].packet, &query));
        assert_false(query.wants_address);
        assert_int_equal(query.failure, cases[i].failure);
    }
    assert_false(dns_read_query(BYTES("id\1"), &query));
    assert_false(dns_read_query(BYTES("id\x81\0\0\1\0\0\0\0\0\0" NAME FOR_ADDRESS), &query));
}

static struct host find(const struct link_names *names, struct in_addr v4)
{
    const struct host_address address = link_address_from_v4(v4);
    return link_names_find(names, &address);
}

TEST(a_name_keeps_its_address_which_no_real_host_can_have)
{
    CLEANUP(link_names_release) struct link_names names = {0};
    struct in_addr first;
    struct in_addr second;
    struct in_addr again;
    assert_true(link_names_add(&names, "a.example", true, &first));
    assert_true(link_names_add(&names, "b.example", false, &second));
    assert_true(link_names_add(&names, "a.example", true, &again));
    assert_int_equal(first.s_addr, again.s_addr);
    assert_string_equal(find(&names, first).name, "a.example");
    assert_string_equal(find(&names, second).name, "b.example");
    const struct host unused = find(&names, (struct in_addr){htonl(ntohl(second.s_addr) + 1)});
    assert_true(unused.is_address);
    assert_int_equal(host_classify(&unused.address), HOST_UNUSABLE);
    assert_string_equal(find(&names, (struct in_addr){htonl(0x0A000007)}).name, "10.0.0.7");
}

TEST(names_that_cannot_be_reached_crowd_out_none_that_can)
{
    CLEANUP(link_names_release) struct link_names names = {0};
    struct error error;
    struct in_addr address;
    for (; names.unreachable_count < LINK_NAME_LIMIT - 1; names.unreachable_count++) {
        assert_ok(string_list_add(&names.all, slice_of("earlier.example"), &error));
    }
    assert_true(link_names_add(&names, "last.example", false, &address));
    assert_false(link_names_add(&names, "more.example", false, &address));
    assert_true(link_names_add(&names, "last.example", false, &address));
    assert_true(link_names_add(&names, "listed.example", true, &address));
    assert_string_equal(find(&names, address).name, "listed.example");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_answer_repeats_the_question_as_it_was_spelled_and_drops_what_follows),
        cmocka_unit_test(only_the_address_of_a_host_name_is_given),
        cmocka_unit_test(a_name_keeps_its_address_which_no_real_host_can_have),
        cmocka_unit_test(names_that_cannot_be_reached_crowd_out_none_that_can),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
