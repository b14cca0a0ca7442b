#include "gateway/config/code_secrets.h"

#include <strings.h>

void request_secrets_release(struct request_secrets *found)
{
    string_list_release(&found->names);
    json_decref(found->headers);
    json_decref(found->scrubbed);
    *found = (struct request_secrets){0};
}

static bool goes_with(const struct secret *secret, const char *profile, const struct url *url)
{
    return secret->placeholder != NULL && secret_applies(secret, profile, url);
}

/* Of two secrets for one header the first wins, as with http_request. */
static bool is_carried(const struct secrets *secrets, const struct secret *secret,
                       const char *profile, const struct url *url)
{
    if (!goes_with(secret, profile, url)) {
        return false;
    }
    for (const struct secret *other = secrets->items; other < secret; other++) {
        if (goes_with(other, profile, url) && strcasecmp(other->header, secret->header) == 0) {
            return false;
        }
    }
    return true;
}

enum status code_secrets_name_for(const struct secrets *secrets, const char *profile,
                                  const struct url *url, struct string_list *names,
                                  struct error *error)
{
    for (size_t i = 0; i < secrets->count; i++) {
        if (is_carried(secrets, &secrets->items[i], profile, url)) {
            TRY(string_list_add(names, slice_of(secrets->items[i].name), error));
        }
    }
    return STATUS_OK;
}

enum status code_secrets_for_request(const struct secrets *secrets, const char *profile,
                                     const struct url *url, struct request_secrets *found,
                                     struct error *error)
{
    for (size_t i = 0; i < secrets->count; i++) {
        const struct secret *secret = &secrets->items[i];
        if (!secret_serves(secret, profile) || !secret_knows_host(secret, url)) {
            continue;
        }
        TRY(found->scrubbed != NULL ? STATUS_OK
                                    : json_yield(&found->scrubbed, json_array(), error));
        TRY(json_push(found->scrubbed, json_string(secret->value.text), error));
        if (is_carried(secrets, secret, profile, url)) {
            TRY(found->headers != NULL ? STATUS_OK
                                       : json_yield(&found->headers, json_object(), error));
            TRY(json_put(found->headers, secret->header, json_string(secret->value.text), error));
            TRY(string_list_add(&found->names, slice_of(secret->name), error));
        }
    }
    return STATUS_OK;
}

enum status code_secrets_add_held(const struct secrets *secrets, const char *profile,
                                  struct scrubber *scrubber, struct error *error)
{
    for (size_t i = 0; i < secrets->count; i++) {
        const struct secret *secret = &secrets->items[i];
        if (secret->header == NULL && secret_serves(secret, profile)) {
            TRY(scrubber_add_held(scrubber, secret->value.text, error));
        }
    }
    return STATUS_OK;
}
