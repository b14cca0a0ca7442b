/* The keys of a profile that say what its sandbox sees and may reach. */
#include <ctype.h>

#include "base/text.h"
#include "policy/path_location.h"
#include "policy/profile_keys.h"

#define MOST_PAIRS 256 /* of mounts, and of variables */
#define MOST_HIDDEN 1000
#define MOST_FOLDERS 64 /* of toolchains, and of workspace roots */
#define LONGEST_IDENTITY 200

void profile_release_pairs(struct policy_pair **pairs, size_t *count)
{
    for (size_t at = 0; at < *count; at++) {
        free((*pairs)[at].key);
        free((*pairs)[at].value);
    }
    free(*pairs);
    *pairs = NULL;
    *count = 0;
}

bool profile_is_keyword(const struct yaml_node *node, const char *marks_of_an_item)
{
    return node->kind == YAML_SCALAR && strpbrk(node->text, marks_of_an_item) == NULL;
}

enum status profile_read_network(const struct yaml_node *node, void *object, struct error *error)
{
    static const char *const words[] = {"none", "any"};
    struct policy_profile *profile = object;
    bool is_on = false;
    int word = 0;
    string_list_release(&profile->network_hosts);
    if (profile_is_keyword(node, ".:") && (!yaml_is_boolean(node, &is_on) || is_on)) {
        TRY(yaml_read_choice(node, "network", words, COUNT_OF(words), &word, error));
    }
    profile->network_any = word == 1;
    if (profile_is_keyword(node, ".:")) {
        return STATUS_OK;
    }
    TRY(yaml_read_texts(node, &profile->network_hosts, error));
    for (size_t at = 0; at < yaml_item_count(node); at++) {
        const struct yaml_node *item = yaml_item(node, at);
        struct host_pattern pattern;
        if (text_index_of(slice_of(item->text), words, COUNT_OF(words)) >= 0) {
            return yaml_fail(item, error, "write \"network: %s\", without a list", item->text);
        }
        TRY(yaml_at(item, host_pattern_parse(slice_of(item->text), &pattern, error), error));
    }
    return STATUS_OK;
}

enum status profile_read_other_hosts(const struct yaml_node *node, void *object,
                                     struct error *error)
{
    struct policy_profile *profile = object;
    int effect = POLICY_DENY;
    TRY(yaml_read_choice(node, "other_hosts", POLICY_EFFECT_NAMES, POLICY_ALLOW, &effect, error));
    profile->asks_about_hosts = effect == POLICY_ASK;
    return STATUS_OK;
}

enum status profile_read_absolute(const struct yaml_node *node, void *member, struct error *error)
{
    char **text = member;
    struct slice written;
    struct path path;
    TRY(yaml_read_slice(node, &written, error));
    if (!slice_starts_with(written, "/")) {
        return yaml_fail(node, error, "\"%.200s\" must be an absolute path", node->text);
    }
    TRY(yaml_at(node, path_normalize(written, &path, error), error));
    free(*text);
    *text = strdup(path.text);
    return *text == NULL ? fail_memory(error) : STATUS_OK;
}

static enum status check_mount_point(const struct yaml_node *node,
                                     const struct policy_profile *profile, struct error *error)
{
    static const char *const taken[] = {POLICY_WORKSPACE, "/proc", "/dev"};
    const char *point = profile->mounts[profile->mount_count - 1].key;
    for (size_t at = 0; at < COUNT_OF(taken); at++) {
        if (path_beneath(point, taken[at]) != NULL || path_beneath(taken[at], point) != NULL) {
            return yaml_fail(node, error, "a mount may not overlap %s", taken[at]);
        }
    }
    for (size_t at = 0; at + 1 < profile->mount_count; at++) {
        const char *other = profile->mounts[at].key;
        if (path_beneath(point, other) != NULL || path_beneath(other, point) != NULL) {
            return yaml_fail(node, error, "this mount overlaps the one at %s", other);
        }
    }
    return STATUS_OK;
}

enum status profile_read_mounts(const struct yaml_node *node, void *object, struct error *error)
{
    struct policy_profile *profile = object;
    TRY(yaml_expect_mapping(node, error));
    if (node->count > MOST_PAIRS) {
        return yaml_fail(node, error, "a profile has at most %d mounts", MOST_PAIRS);
    }
    profile_release_pairs(&profile->mounts, &profile->mount_count);
    for (size_t at = 0; at < node->count; at++) {
        struct policy_pair *mount = LIST_PUSH(profile->mounts, profile->mount_count);
        if (mount == NULL) {
            return fail_memory(error);
        }
        TRY(profile_read_absolute(node->entries[at].key, &mount->key, error));
        TRY(profile_read_absolute(node->entries[at].value, &mount->value, error));
        TRY(check_mount_point(node->entries[at].key, profile, error));
    }
    return STATUS_OK;
}

enum status profile_read_hide(const struct yaml_node *node, void *hidden, struct error *error)
{
    struct string_list *hide = hidden;
    for (size_t at = 0; at < yaml_item_count(node); at++) {
        const struct yaml_node *item = yaml_item(node, at);
        struct slice text;
        struct path path;
        TRY(yaml_read_slice(item, &text, error));
        TRY(yaml_at(item, path_location_resolve(NULL, false, ".", text, &path, error), error));
        if (strpbrk(path.text, "*?") != NULL) {
            return yaml_fail(item, error,
                             "hide takes paths, not patterns; a folder is hidden whole");
        }
        if (path.text[0] == '/' || strcmp(path.text, ".") == 0 || slice_starts_with(text, "~/")) {
            return yaml_fail(item, error, "hide takes paths within the workspace");
        }
        TRY(string_list_include(hide, slice_of(path.text), error));
        if (hide->count > MOST_HIDDEN) {
            return yaml_fail(item, error, "a profile hides at most %d paths", MOST_HIDDEN);
        }
    }
    return STATUS_OK;
}

enum status profile_read_scratch(const struct yaml_node *node, void *object, struct error *error)
{
    struct policy_profile *profile = object;
    AUTO_STRINGS struct string_list globs = {0};
    TRY(path_globs_read(node, profile->workspace, &globs, error));
    for (size_t at = 0; at < globs.count; at++) {
        if (globs.items[at][0] == '/') {
            return yaml_fail(node, error,
                             "scratch takes paths within the workspace, not \"%.200s\"",
                             globs.items[at]);
        }
        TRY(string_list_include(&profile->scratch, slice_of(globs.items[at]), error));
    }
    return STATUS_OK;
}

enum status profile_read_folders(const struct yaml_node *node, void *folders, struct error *error)
{
    string_list_release(folders);
    if (yaml_item_count(node) > MOST_FOLDERS) {
        return yaml_fail(node, error, "this list has at most %d folders", MOST_FOLDERS);
    }
    for (size_t at = 0; at < yaml_item_count(node); at++) {
        AUTO_FREE char *folder = NULL;
        TRY(profile_read_absolute(yaml_item(node, at), &folder, error));
        TRY(string_list_add(folders, slice_of(folder), error));
    }
    return STATUS_OK;
}

/* Git would drop these characters, or end the name at them. */
static enum status read_identity(const struct yaml_node *node, void *text, struct error *error)
{
    struct slice written;
    TRY(yaml_read_slice(node, &written, error));
    bool is_sound = slice_trim(written).length > 0 && written.length <= LONGEST_IDENTITY;
    for (size_t at = 0; at < written.length; at++) {
        unsigned char byte = (unsigned char)written.data[at];
        is_sound = is_sound && !iscntrl(byte) && byte != '<' && byte != '>';
    }
    return is_sound ? yaml_read_text(node, text, error)
                    : yaml_fail(node, error, "expected 1 to %d bytes on one line, without < or >",
                                LONGEST_IDENTITY);
}

enum status profile_read_git(const struct yaml_node *node, void *profile, struct error *error)
{
    static const struct yaml_field fields[] = {
        {YAML_FIELD("name", YAML_AS_CUSTOM, struct policy_profile, git_name),
         .read = read_identity},
        {YAML_FIELD("email", YAML_AS_CUSTOM, struct policy_profile, git_email),
         .read = read_identity},
    };
    return yaml_read_fields(node, fields, COUNT_OF(fields), profile, error);
}

/* A profile's variable replaces an inherited one, whichever of the two is a secret. */
static void forget_variable(struct policy_pair *pairs, size_t *count, const char *name)
{
    for (size_t at = 0; at < *count; at++) {
        if (strcmp(pairs[at].key, name) == 0) {
            free(pairs[at].key);
            free(pairs[at].value);
            memmove(&pairs[at], &pairs[at + 1], (--*count - at) * sizeof *pairs);
            pairs[*count] = (struct policy_pair){0};
            return;
        }
    }
}

static enum status read_secret_name(const struct yaml_node *node, struct policy_pair *variable,
                                    struct error *error)
{
    static const struct yaml_field fields[] = {
        {YAML_FIELD("secret", YAML_AS_TEXT, struct policy_pair, value), .required = true},
    };
    TRY(yaml_read_fields(node, fields, COUNT_OF(fields), variable, error));
    return text_is_name(slice_of(variable->value), POLICY_LONGEST_NAME, "._-")
               ? STATUS_OK
               : yaml_fail(node, error, "write the name that the secret has in assent.yaml");
}

enum status profile_read_env(const struct yaml_node *node, void *object, struct error *error)
{
    struct policy_profile *profile = object;
    TRY(yaml_expect_mapping(node, error));
    for (size_t at = 0; at < node->count; at++) {
        const struct yaml_node *key = node->entries[at].key;
        const struct yaml_node *value = node->entries[at].value;
        if (!text_is_name(slice_of(key->text), POLICY_LONGEST_NAME, "_") ||
            isdigit((unsigned char)key->text[0])) {
            return yaml_fail(key, error, "\"%.200s\" is no name for a variable", key->text);
        }
        forget_variable(profile->env, &profile->env_count, key->text);
        forget_variable(profile->env_secrets, &profile->env_secret_count, key->text);
        if (profile->env_count + profile->env_secret_count == MOST_PAIRS) {
            return yaml_fail(key, error, "a profile sets at most %d variables", MOST_PAIRS);
        }
        bool is_secret = value->kind == YAML_MAPPING;
        struct policy_pair *variable =
            is_secret ? LIST_PUSH(profile->env_secrets, profile->env_secret_count)
                      : LIST_PUSH(profile->env, profile->env_count);
        if (variable == NULL) {
            return fail_memory(error);
        }
        TRY(yaml_read_text(key, &variable->key, error));
        TRY(is_secret ? read_secret_name(value, variable, error)
                      : yaml_read_text(value, &variable->value, error));
    }
    return STATUS_OK;
}
