#include "tests/unit/test.h"

#include "base/text.h"
#include "gateway/render/redact.h"

static void expect(const char *text, size_t kept, const char *shown)
{
    struct error error;
    AUTO_REDACTOR struct redactor redactor = {0};
    AUTO_BUFFER struct buffer out = buffer_make(KIB);
    assert_ok(redact_text(&redactor, slice_of(text), kept, &out, &error));
    assert_string_equal(buffer_text(&out), shown);
    assert_int_equal(redactor.has_masked, strstr(shown, REDACT_MARK) != NULL);
}

TEST(likely_credentials_are_masked)
{
    static const char *const cases[][2] = {
        {"x --token DUMMY123 y", "x --token [masked] y"},
        {"x --api-key=DUMMY; y", "x --api-key=[masked]; y"},
        {"x --github-token \\\n  'two words'", "x --github-token \\\n  '[masked]'"},
        {"run([\"x\", \"--password\", \"DUMMY\"])", "run([\"x\", \"--password\", \"[masked]\"])"},
        {"AWS_SECRET_ACCESS_KEY=a/b+c make", "AWS_SECRET_ACCESS_KEY=[masked] make"},
        {"DB_PASS=DUMMY MYSQL_PWD=DUMMY", "DB_PASS=[masked] MYSQL_PWD=[masked]"},
        {"password = \"two \\n words\"", "password = \"[masked]\""},
        {"env['API_TOKEN'] = 'DUMMY'", "env['API_TOKEN'] = '[masked]'"},
        {"{\"clientSecret\": \"DUMMY\"}", "{\"clientSecret\": \"[masked]\"}"},
        {"-d \"{\\\"token\\\":\\\"DUMMY\\\"}\"", "-d \"{\\\"token\\\":\\\"[masked]\\\"}\""},
        {"-H 'Authorization: Bearer DUMMY' u", "-H 'Authorization: Bearer [masked]' u"},
        {"-H 'Cookie: a=1; b=2' u", "-H 'Cookie: [masked]' u"},
        {"-H 'X-Api-Key: DUMMY' u", "-H 'X-Api-Key: [masked]' u"},
        {"https://a.example/?access_token=DUMMY&b=1",
         "https://a.example/?access_token=[masked]&b=1"},
        {"postgres://app:DUM@MY@db/x", "postgres://app:[masked]@db/x"},
        {"curl -u ana:DUMMY u", "curl -u ana:[masked] u"},
        {"mysql -u root -pDUMMY db", "mysql -u root -p[masked] db"},
        {"docker login -u ana -p DUMMY r", "docker login -u ana -p [masked] r"},
        {"as password is \"DUMMY\".", "as password is \"[masked]\"."},
        {"echo ghp_DUMMYDUMMYDUMMYDUMMY", "echo [masked]"},
        {"eyJDUMMYDUMMY.eyJDUMMYDUMMY.DUMMY x", "[masked] x"},
        {"-----BEGIN PRIVATE KEY-----\n-AA\n-----END",
         "-----BEGIN PRIVATE KEY-----[masked]-----END"},
    };
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        expect(cases[at][0], KIB, cases[at][1]);
    }
}

/* Each false alarm costs an approver a trip to the dashboard. */
TEST(code_that_holds_no_credential_is_left_alone)
{
    static const char *const cases[] = {
        "x --token $TOKEN --password \"$PASSWORD\" --secret=${S}",
        "-H \"Authorization: Bearer $TOKEN\"",
        "token = get_token()\npassword = os.environ['PW']",
        "if token == other: pass",
        "token = None",
        "max_tokens=100 --author ana --token-file f bypass=1",
        "docker login --password-stdin; docker run -u 1000:1000 -p 80:80 x",
        "git clone ssh://git@host:22/x; curl http://host:8080/a@b",
        "pip install scikit-learn task-runner-for-everything",
        "a basic example of the bearer scheme",
    };
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        expect(cases[at], KIB, cases[at]);
    }
}

TEST(a_cut_shows_no_part_of_a_credential)
{
    expect("db://app:DUMMY123@host", strlen("db://app:DUM"), "db://app:[masked]");
    expect("ghp_DUMMYDUMMYDUMMYDUMMY", strlen("ghp_DU"), "[masked]");
}

TEST(json_is_masked_by_name_and_wherever_a_value_recurs)
{
    struct error error;
    AUTO_REDACTOR struct redactor redactor = {0};
    AUTO_JSON json_t *args =
        json_loads("{\"auth\": {\"pin\": 1234, \"on\": true, \"k\": \"DUMMY1\"},"
                   " \"argv\": [\"--token\", \"DUMMY2\", \"go\"],"
                   " \"note\": \"DUMMY1, DUMMY2\", \"tokens\": 5}",
                   0, NULL);
    AUTO_JSON json_t *copy = NULL;
    AUTO_BUFFER struct buffer out = buffer_make(KIB);
    assert_ok(redactor_learn(&redactor, args, &error));
    assert_ok(redact_json(&redactor, args, KIB, &copy, &error));
    json_append(&out, copy);
    assert_string_equal(buffer_text(&out),
                        "{\"auth\":{\"pin\":\"[masked]\",\"on\":true,\"k\":\"[masked]\"},"
                        "\"argv\":[\"--token\",\"[masked]\",\"go\"],"
                        "\"note\":\"[masked], [masked]\",\"tokens\":5}");
}

TEST(masking_keeps_text_valid_and_reports_every_change)
{
    static const char *const pieces[] = {"token", "=", "\"", "'", " ", "\n",      "--",  "\\",
                                         "://",   ":", "@",  "é", "(", "Bearer ", "-u ", "😀"};
    uint64_t seed = 7;
    for (int round = 0; round < 3000; round++) {
        struct error error;
        AUTO_REDACTOR struct redactor redactor = {0};
        AUTO_BUFFER struct buffer text = buffer_make(KIB);
        AUTO_BUFFER struct buffer out = buffer_make(4 * KIB);
        for (int count = 0; count < 24; count++) {
            buffer_append_text(&text, pieces[test_random(&seed) % COUNT_OF(pieces)]);
        }
        assert_ok(
            redact_text(&redactor, buffer_slice(&text), test_random(&seed) % 120, &out, &error));
        require(text_is_valid(buffer_slice(&out)));
        require((redactor.has_masked || redactor.has_cut) !=
                slice_equal(buffer_slice(&text), buffer_slice(&out)));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(likely_credentials_are_masked),
        cmocka_unit_test(code_that_holds_no_credential_is_left_alone),
        cmocka_unit_test(a_cut_shows_no_part_of_a_credential),
        cmocka_unit_test(json_is_masked_by_name_and_wherever_a_value_recurs),
        cmocka_unit_test(masking_keeps_text_valid_and_reports_every_change),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
