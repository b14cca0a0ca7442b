/* The `secrets` of assent.yaml: headers that are added on the way out, and values for `env`. */
#pragma once

#include "base/url.h"
#include "base/yaml.h"

#define SECRET_SIZE_LIMIT (8 * KIB)
#define SECRETS_COUNT_LIMIT 256

/* `{env: NAME}` or `{file: PATH}`. Commands that only read the configuration never load one. */
struct secret_value {
    char *variable;
    char *file;
    char *place; /* "FILE:LINE:COLUMN", for messages */
    char *text;  /* NULL until it is loaded */
};

/* Wipes the text. */
void secret_value_release(struct secret_value *value);

/* Fits YAML_AS_CUSTOM, for a member that is a struct secret_value. */
MUST_CHECK enum status secret_value_read(const struct yaml_node *node, void *member,
                                         struct error *error);

/* A relative file lies in `folder`, and must be private. White space at either end is dropped. */
MUST_CHECK enum status secret_value_load(struct secret_value *value, const char *folder,
                                         struct error *error);

struct secret {
    char *name;
    struct string_list hosts;
    struct string_list profiles; /* empty: all */
    char *header;                /* NULL: it has no hosts either, and is for a profile's `env` */
    char *placeholder;           /* the variable in which code finds a dummy; or NULL */
    struct secret_value value;
};

struct secrets {
    struct secret *items;
    size_t count;
};

void secrets_release(struct secrets *secrets);
#define AUTO_SECRETS CLEANUP(secrets_release)

/* Fits YAML_AS_CUSTOM, for a member that is a struct secrets. */
MUST_CHECK enum status secrets_read(const struct yaml_node *node, void *member,
                                    struct error *error);

/* Loads every value. One for `env` may have several lines, and then each ends in \n. */
MUST_CHECK enum status secrets_load(struct secrets *secrets, const char *folder,
                                    struct error *error);

bool secret_serves(const struct secret *secret, const char *profile);

/* Whether the URL's host is one of the secret's, whoever asks and however. */
bool secret_knows_host(const struct secret *secret, const struct url *url);

/* Whether it goes with this profile's request to this URL. */
bool secret_applies(const struct secret *secret, const char *profile, const struct url *url);

/* Adds the names of those that do: an action's digest covers them. */
MUST_CHECK enum status secrets_name_for(const struct secrets *secrets, const char *profile,
                                        const struct url *url, struct string_list *names,
                                        struct error *error);
