#include "policy/lint/credentials.h"

#include <strings.h>

#include "base/error.h"
#include "base/slice.h"

#define SHORTEST_PASSWORD 6
#define SHORTEST_TOKEN 20

/* By its end, so that neither TOKENIZERS_PARALLELISM nor PASSWORD_FILE is one. */
static bool is_named_like_one(const char *variable)
{
    static const char *const ENDINGS[] = {"PASSWORD",   "PASSWD",      "PASSPHRASE", "_PASS",
                                          "_PWD",       "SECRET",      "TOKEN",      "_PAT",
                                          "_AUTH",      "APIKEY",      "API_KEY",    "ACCESS_KEY",
                                          "SECRET_KEY", "PRIVATE_KEY", "SSH_KEY",    "CREDENTIALS"};
    for (size_t at = 0; at < COUNT_OF(ENDINGS); at++) {
        const size_t length = strlen(ENDINGS[at]);
        if (strlen(variable) >= length &&
            strcasecmp(variable + strlen(variable) - length, ENDINGS[at]) == 0) {
            return true;
        }
    }
    return false;
}

static bool starts_like_one(struct slice value)
{
    static const char *const STARTS[] = {"ghp_",   "gho_", "ghs_",     "ghu_",     "github_pat_",
                                         "glpat-", "sk-",  "sk_live_", "rk_live_", "xoxb-",
                                         "xoxp-",  "AKIA", "ASIA",     "AIza",     "npm_",
                                         "pypi-",  "hf_",  "eyJ",      "Bearer ",  "Basic "};
    for (size_t at = 0; at < COUNT_OF(STARTS) && value.length >= SHORTEST_TOKEN; at++) {
        if (slice_starts_with(value, STARTS[at])) {
            return true;
        }
    }
    return false;
}

static bool is_url_with_password(const char *value)
{
    const char *scheme_end = strstr(value, "://");
    if (scheme_end == NULL) {
        return false;
    }
    const char *start = scheme_end + strlen("://");
    const char *at = memrchr(start, '@', strcspn(start, "/ "));
    const char *colon = at == NULL ? NULL : memchr(start, ':', (size_t)(at - start));
    return colon != NULL && colon + 1 < at;
}

bool credentials_look_like(const char *variable, const char *value)
{
    const bool is_path =
        value[0] == '/' || value[0] == '~' || slice_starts_with(slice_of(value), "./");
    return (is_named_like_one(variable) && strlen(value) >= SHORTEST_PASSWORD && !is_path) ||
           starts_like_one(slice_of(value)) || is_url_with_password(value) ||
           strcasestr(value, "password=") != NULL || strstr(value, "PRIVATE KEY-----") != NULL;
}
