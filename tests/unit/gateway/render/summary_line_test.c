/* The line that stands for an action names what matters, whatever an agent puts around it. */
#include "approvals/model/summary_line.h"

#include "gateway/render/redact.h"
#include "tests/unit/approvals/fixture.h"

#define POLICY(rules) PROFILE("network: any, caller_tools: [pay, mail], rules: [" rules "]")
#define PAD "xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"
#define POST(rest) "{'method': 'POST', 'url': 'https://pay.example/v1'" rest "}"
#define STEP(id, tool, args) "{'id': '" id "', 'tool': '" tool "', 'args': " args "}"
#define ECHO(id) STEP(id, "shell", "{'command': 'echo " id "'}")

struct line {
    char text[KIB];
};

static struct line line_of(const char *tool, const char *args, bool masks)
{
    struct error error;
    const struct action *action = load(submit(.tool = tool, .args = args));
    const struct snapshot *snapshot = the_transaction()->snapshot;
    AUTO_BUFFER struct buffer out = buffer_make(SUMMARY_LINE_LIMIT);
    AUTO_REDACTOR struct redactor redactor = {0};
    assert_ok(redactor_learn(&redactor, action->args, &error));
    assert_ok(masks ? redact_summary_line(&redactor, snapshot, action, &out, &error)
                    : summary_line_append(&out, snapshot, action, NULL, &error));
    struct line line;
    require(slice_copy_into(buffer_slice(&out), line.text, sizeof line.text));
    return line;
}

#define assert_line(tool, args, expected) \
    assert_string_equal(line_of((tool), (args), false).text, (expected))

TEST(a_request_has_its_method_and_its_amount_however_that_is_sent)
{
    static const char *const cases[][2] = {
        {POST(", 'json': {'note': 'hi', 'to': 'bo', 'currency': 'EUR', 'amount': 120.5}"),
         "amount=120.5 currency=EUR to=bo note=hi"},
        {POST(", 'form': {'a': 'b', 'amount': '120'}"), "amount=120 a=b"},
        {POST(", 'body': 'a=b+c&%61mount=1&amount=9%2C000'"), "amount=9,000 amount=1 a=\"b c\""},
        {POST(", 'body': '{\\'\\\\u0061mount\\': 9007199254740993.10, \\'amount\\': 1,}'"),
         "amount=9007199254740993.10 amount=1"},
        {POST(", 'body': '{\\'items\\': [{\\'price\\': {\\'n\\': 5}, \\'a\\': 6}], \\'b\\': 7}'"),
         "items.price.n=5 items.a=6 b=7"},
        {POST(", 'body': '{\\'a\\': \\'&amount=9&\\'}'"), "amount=9 a=\"&amount=9&\""},
        {POST(", 'body': '<pay/>'"), "body=\"<pay/>\" (body not read)"},
        {POST(", 'body': '--=_1\\n\\n900'"), "body=\"--=_1\\n\\n900\" (body not read)"},
        {POST(", 'body': 'ping'"), "body=ping"},
        {POST(", 'form': {'to': 'al@a.example" PAD ",eve@e.example," PAD "'}"),
         "to=al@a.examplexxxxxxxxxxxx...xxxxxxxxxxxxxxxxxxxxxxxx (127 bytes long)"},
    };
    begin_with(POLICY(""));
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        struct line line = line_of("http_request", cases[at][0], false);
        require(slice_starts_with(slice_of(line.text), "POST https://pay.example/v1 "));
        assert_string_equal(line.text + strlen("POST https://pay.example/v1 "), cases[at][1]);
    }
    assert_line("http_request", "{'url': 'https://a.example/" PAD PAD "/end?p=" PAD PAD "&sum=7'}",
                "GET https://a.example/xxxxxxxxxxxxxxxxxxxxxxxxxx...xxxxxxxxxxxxxxxxxxxxxxx/end "
                "?sum=7 ?p=xxxxxxxxxxxxxxxxxxxxxxxx...xxxxxxxxxxxxxxxxxxxxxxxx");
}

TEST(no_padding_and_no_decoy_hides_the_amount)
{
    begin_with(POLICY(""));
    assert_line("pay",
                "{'command': 'hi', 'a': 1, 'b': 'x amount=1', 'payeeName': 'E', 'amount': 9}",
                "amount=9 payeeName=E command=hi a=1 b=\"x amount=1\"");
    assert_line("pay", "{'amount': 1, 'fees': [2, 3, 4], 'z': {'grandTotal': '-0,009,000'}}",
                "amount=1 z.grandTotal=-0,009,000 fees.2=4 (+2 more, with other amounts)");
    assert_line("pay", "{'total1': 97, 'total2': 98, 'total3': 99, 'amount': 50}",
                "amount=50 total3=99 total2=98 (+1 more, with other amounts)");
    assert_contains(line_of("pay", "{'" PAD PAD "': {'amount': '" PAD "9000'}}", false).text,
                    "x9000 (54 bytes long)");
    assert_contains(line_of("mail", "{'to': ['" PAD "', 'b', 'c']}", false).text, "] (3 items)");
}

TEST(what_the_policy_names_comes_first)
{
    begin_with(POLICY("{id: a, effect: allow, tool: pay, budget: {sum: units, max: 5, per: 1h}},"
                      "{id: b, effect: ask, tool: pay, args: {order.region: eu}},"
                      "{id: c, effect: ask, tool: mail, args: {note: x}},"
                      "{id: d, effect: ask, tool: http_request, args: {json.mode: live}}"));
    assert_line("pay", "{'note': 'x', 'amount': 1, 'units': 9, 'order': {'region': 'eu'}}",
                "order.region=eu units=9 amount=1 note=x");
    assert_line("http_request", POST(", 'json': {'amount': 1, 'mode': 'live'}"),
                "POST https://pay.example/v1 mode=live amount=1");
}

TEST(a_plan_shows_its_weightiest_steps_in_order)
{
    begin_with(POLICY(""));
    assert_line(PLAN_TOOL,
                "{'steps': [" ECHO("a") "," ECHO("b") "," ECHO("c") "," STEP(
                    "d", "http_request", POST(", 'json': {'amount': 9}")) "]}",
                "4 steps: (1) shell echo a (2) shell echo b (4) POST https://pay.example/v1 "
                "amount=9 and 1 more");
    assert_line("shell", "{'command': 'echo \\u26a0\\ufe0f\\r\\nls'}", "echo \u26A0\uFE0F ...");
}

TEST(secrets_are_masked_and_amounts_are_not)
{
    static const char *const cases[] = {
        POST(", 'json': {'credentials': {'id': 's3c'}, 'amount': 9}"),
        POST(", 'body': 'card%5Btoken%5D=s3c&amount=9'"),
        POST(", 'body': '{\\'password\\': \\'s3c\\', \\'amount\\': 9}'"),
        POST(", 'json': {'argv': ['--token', 's3c'], 'amount': 9}"),
        "{'url': 'https://hooks.slack.com/services/s3c?api_key=s3c&amount=9'}",
    };
    begin_with(POLICY(""));
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        struct line line = line_of("http_request", cases[at], true);
        assert_contains(line.text, "amount=9");
        assert_contains(line.text, REDACT_MARK);
        assert_null(strstr(line.text, "s3c"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_request_has_its_method_and_its_amount_however_that_is_sent),
        FIXTURE_TEST(no_padding_and_no_decoy_hides_the_amount),
        FIXTURE_TEST(what_the_policy_names_comes_first),
        FIXTURE_TEST(a_plan_shows_its_weightiest_steps_in_order),
        FIXTURE_TEST(secrets_are_masked_and_amounts_are_not),
    };
    return FIXTURE_RUN(tests);
}
