#include "approvals/audit/assertion.h"

#include "base/encoding.h"
#include "tests/unit/test.h"

#define PRESENT_AND_VERIFIED "\x05"
#define COUNTER_258 "\x00\x00\x01\x02"
#define ED25519_SPKI_HEAD "\x30\x2a\x30\x05\x06\x03\x2b\x65\x70\x03\x21\x00"

static const struct signed_vote VOTE = {
    .voter = "usr_1",
    .action = "act_1",
    .submitted_record = 8,
    .digest = "sha256:00",
    .approves = true,
};

static json_t *identity;
static json_t *assertion;

static json_t *sign(const struct signing_key *key)
{
    struct error error;
    struct hash challenge;
    assert_ok(assertion_challenge(&VOTE, "n", &challenge, &error));
    AUTO_BUFFER struct buffer client = buffer_make(KIB);
    buffer_append_text(&client, "{\"type\":\"webauthn.get\",\"origin\":\"https://a.example\","
                                "\"challenge\":\"");
    base64_append(&client, hash_slice(&challenge), BASE64_URL);
    buffer_append_text(&client, "\"}");

    struct hash site = hash_of(slice_of("a.example"));
    struct hash client_hash = hash_of(buffer_slice(&client));
    AUTO_BUFFER struct buffer message = buffer_make(KIB);
    buffer_append(&message, hash_slice(&site));
    buffer_append(&message, slice_make(PRESENT_AND_VERIFIED COUNTER_258, 5));
    json_t *data = webauthn_encode(buffer_slice(&message));
    buffer_append(&message, hash_slice(&client_hash));
    struct signature signature;
    assert_ok(signature_make(key, buffer_slice(&message), &signature, &error));
    return json_pack("{ss ss so so so}", "nonce", "n", "id", "AAAA", "client_data",
                     webauthn_encode(buffer_slice(&client)), "authenticator_data", data,
                     "signature", webauthn_encode(slice_make(signature.bytes, SIGNATURE_SIZE)));
}

static int set_up(__attribute__((unused)) void **state)
{
    struct error error;
    AUTO_SIGNING_KEY struct signing_key key = {0};
    assert_ok(signing_key_generate(&key, &error));
    AUTO_BUFFER struct buffer spki = buffer_make(KIB);
    buffer_append(&spki, slice_make(ED25519_SPKI_HEAD, sizeof ED25519_SPKI_HEAD - 1));
    buffer_append(&spki, slice_make(key.public_key.bytes, PUBLIC_KEY_SIZE));
    identity = json_pack("{s[{ss si so ss ss si}]}", "passkeys", "id", "AAAA", "algorithm",
                         WEBAUTHN_ED25519, "public_key", webauthn_encode(buffer_slice(&spki)),
                         "origin", "https://a.example", "rp_id", "a.example", "record", 7);
    assertion = sign(&key);
    return 0;
}

static int tear_down(__attribute__((unused)) void **state)
{
    json_decref(identity);
    json_decref(assertion);
    return 0;
}

TEST(the_challenge_is_the_documented_one)
{
    struct error error;
    struct hash challenge;
    struct hash documented = hash_of(
        slice_of("{\"action\":\"act_1\",\"digest\":\"sha256:00\",\"nonce\":\"n\","
                 "\"purpose\":\"assent.vote.v1\",\"verdict\":\"approve\",\"voter\":\"usr_1\"}"));
    assert_ok(assertion_challenge(&VOTE, "n", &challenge, &error));
    assert_true(hash_equal(&challenge, &documented));
}

TEST(an_assertion_holds_for_its_own_vote_and_no_other)
{
    struct error error;
    struct assertion_facts facts;
    assert_ok(assertion_check(identity, &VOTE, assertion, &facts, &error));
    assert_int_equal(facts.counter, 258);
    assert_int_equal(facts.passkey_record, 7);

    AUTO_JSON json_t *grant = json_object();
    struct signed_vote others[] = {VOTE, VOTE, VOTE, VOTE, VOTE, VOTE};
    others[0].voter = "usr_2";
    others[1].action = "act_2";
    others[2].digest = "sha256:01";
    others[3].approves = false;
    others[4].grant = grant;
    others[5].submitted_record = 7;
    for (size_t at = 0; at < COUNT_OF(others); at++) {
        assert_int_equal(assertion_check(identity, &others[at], assertion, &facts, &error),
                         STATUS_FORBIDDEN);
    }
    assert_fails(assertion_check(NULL, &VOTE, assertion, &facts, &error), STATUS_FORBIDDEN,
                 "not one of the voter's");
}

static void expect_refusal(void)
{
    struct error error;
    struct assertion_facts facts;
    enum status status = assertion_check(identity, &VOTE, assertion, &facts, &error);
    require(status != STATUS_OK && !status_is_fault(status));
}

/* An export is anybody's text, so the key is damaged as well as the assertion. */
static void damage_each_text(json_t *object)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (object, name, value) {
        AUTO_FREE char *text = slice_copy(json_slice(value));
        require(text != NULL);
        for (size_t at = 0; text[at] != '\0'; at++) {
            json_string_setn(value, text, at);
            expect_refusal();
            text[at] ^= 1;
            json_string_set(value, text);
            expect_refusal();
            text[at] ^= 1;
        }
        json_string_set(value, text);
    }
}

TEST(no_cut_and_no_changed_character_passes)
{
    damage_each_text(assertion);
    damage_each_text(assertion_find_passkey(identity, slice_of("AAAA")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_challenge_is_the_documented_one),
        cmocka_unit_test(an_assertion_holds_for_its_own_vote_and_no_other),
        cmocka_unit_test(no_cut_and_no_changed_character_passes),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
