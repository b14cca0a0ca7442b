#include "gateway/auth/password.h"

#include <inttypes.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <strings.h>

#include "base/encoding.h"

#define SALT_SIZE 16
#define MOST_MEMORY (256 * MIB)
#define LARGEST_FACTOR 32
#define FEWEST_DISTINCT_BYTES 5

/* Written as scrypt$LOG2_N$R$P$SALT$KEY, so that the cost can rise and old hashes still match. */
struct recipe {
    uint64_t log2_cost;
    uint64_t block_size;
    uint64_t passes;
    unsigned char salt[SALT_SIZE];
};

/* One of the settings that OWASP holds equal, at 32 MiB for each hash in progress. */
static const struct recipe CURRENT = {.log2_cost = 15, .block_size = 8, .passes = 3};

enum status password_check_strength(struct slice password, const char *name, struct error *error)
{
    bool is_seen[UINT8_MAX + 1] = {false};
    size_t distinct = 0;
    size_t characters = 0;
    for (size_t at = 0; at < password.length; at++) {
        unsigned char byte = (unsigned char)password.data[at];
        bool continues_character = (byte & 0xC0) == 0x80;
        characters += !continues_character;
        distinct += !is_seen[byte];
        is_seen[byte] = true;
    }
    if (characters < PASSWORD_FEWEST_CHARACTERS) {
        return fail(error, STATUS_INVALID, "a password has at least %d characters",
                    PASSWORD_FEWEST_CHARACTERS);
    }
    bool is_name =
        password.length == strlen(name) && strncasecmp(password.data, name, password.length) == 0;
    if (is_name || distinct < FEWEST_DISTINCT_BYTES) {
        return fail(error, STATUS_INVALID,
                    "a password must be more than your name, or a few characters repeated");
    }
    return STATUS_OK;
}

static enum status derive(struct slice password, const struct recipe *recipe, struct hash *key,
                          struct error *error)
{
    if (EVP_PBE_scrypt(password.data, password.length, recipe->salt, SALT_SIZE,
                       (uint64_t)1 << recipe->log2_cost, recipe->block_size, recipe->passes,
                       MOST_MEMORY, key->bytes, HASH_SIZE) != 1) {
        return fail(error, STATUS_SYSTEM, "cannot hash the password");
    }
    return STATUS_OK;
}

enum status password_hash(struct slice password, struct store_password *stored, struct error *error)
{
    struct recipe recipe = CURRENT;
    struct hash key;
    TRY(random_fill(recipe.salt, SALT_SIZE, error));
    TRY(derive(password, &recipe, &key, error));
    char salt_digits[2 * SALT_SIZE + 1];
    char key_digits[2 * HASH_SIZE + 1];
    hex_encode(slice_make(recipe.salt, SALT_SIZE), salt_digits);
    hex_encode(hash_slice(&key), key_digits);
    snprintf(stored->hash, sizeof stored->hash, "scrypt$%" PRIu64 "$%" PRIu64 "$%" PRIu64 "$%s$%s",
             CURRENT.log2_cost, CURRENT.block_size, CURRENT.passes, salt_digits, key_digits);
    return STATUS_OK;
}

static bool cut_factor(struct slice *rest, uint64_t *factor)
{
    struct slice digits;
    return slice_cut(rest, '$', &digits) && slice_to_unsigned(digits, LARGEST_FACTOR, factor);
}

static bool parse(struct slice rest, struct recipe *recipe, struct hash *key)
{
    struct slice part;
    return slice_cut(&rest, '$', &part) && slice_is(part, "scrypt") &&
           cut_factor(&rest, &recipe->log2_cost) && cut_factor(&rest, &recipe->block_size) &&
           cut_factor(&rest, &recipe->passes) && slice_cut(&rest, '$', &part) &&
           hex_decode(part, recipe->salt, SALT_SIZE) && hex_decode(rest, key->bytes, HASH_SIZE);
}

enum status password_match(struct slice password, const struct store_password *stored,
                           bool *matches, struct error *error)
{
    *matches = false;
    struct recipe recipe = CURRENT;
    struct hash expected = {0};
    bool exists = stored->hash[0] != '\0';
    if (exists && !parse(slice_of(stored->hash), &recipe, &expected)) {
        return fail(error, STATUS_CORRUPT, "a stored password hash cannot be read");
    }
    struct hash key;
    TRY(derive(password, &recipe, &key, error));
    *matches = hash_equal(&key, &expected) && exists;
    return STATUS_OK;
}
