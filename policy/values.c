/* Values that both profiles and rules hold: names, patterns and needs. */
#include "base/glob.h"
#include "base/text.h"
#include "policy/path_location.h"
#include "policy/profile.h"

#define LARGEST_QUORUM 100
#define MOST_GROUPS 100

const char *const POLICY_EFFECT_NAMES[3] = {"deny", "ask", "allow"};
const char *const POLICY_ENFORCEMENT_NAMES[3] = {"sandbox", "gateway", "caller"};
const char *const POLICY_VIA_NAMES[4] = {"api", "dashboard", "chat", "passkey"};

enum status name_read(const struct yaml_node *node, const char *what, struct error *error)
{
    struct slice text;
    TRY(yaml_read_slice(node, &text, error));
    if (!text_is_name(text, POLICY_LONGEST_NAME, "_.-@+:/")) {
        return yaml_fail(node, error,
                         "\"%.200s\" is no %s: use 1 to %d letters, digits and _ . - @ + : /",
                         node->text, what, POLICY_LONGEST_NAME);
    }
    return STATUS_OK;
}

enum status tool_glob_check(const struct yaml_node *node, struct error *error)
{
    struct slice text;
    TRY(yaml_read_slice(node, &text, error));
    if (!text_is_name(text, TOOL_LONGEST_NAME, "_.-*?")) {
        return yaml_fail(node, error,
                         "\"%.200s\" matches no tool: use 1 to %d letters, digits, _ . - and the "
                         "wildcards * ?, and write several as a list",
                         node->text, TOOL_LONGEST_NAME);
    }
    return STATUS_OK;
}

static enum status check_path_glob(const struct yaml_node *node, struct error *error)
{
    struct slice text;
    TRY(yaml_read_slice(node, &text, error));
    const char *brace = strchr(node->text, '{');
    if (text.length == 0 || text.length > GLOB_LONGEST - strlen("**")) {
        return yaml_fail(node, error, "a path pattern is 1 to %zu bytes",
                         GLOB_LONGEST - strlen("**"));
    }
    if (brace != NULL && strchr(brace, ',') != NULL && strchr(brace, '}') != NULL) {
        return yaml_fail(node, error, "a pattern has no {a,b}; write the choices as a list");
    }
    if (slice_starts_with(text, "~/") || slice_starts_with(text, "!")) {
        return yaml_fail(node, error,
                         "%c has no meaning in a pattern; for a name that starts with it, write "
                         "./%.100s",
                         text.data[0], node->text);
    }
    return STATUS_OK;
}

enum status path_globs_read(const struct yaml_node *node, const char *workspace,
                            struct string_list *globs, struct error *error)
{
    string_list_release(globs);
    for (size_t at = 0; at < yaml_item_count(node); at++) {
        const struct yaml_node *item = yaml_item(node, at);
        TRY(check_path_glob(item, error));

        /* A trailing slash means a folder, with all that it holds. */
        struct slice text = slice_of(item->text);
        struct path path;
        TRY(path_join(item->text, slice_of(slice_ends_with(text, "/") ? "**" : ""), &path, error));
        const char *glob = path_beneath(path.text, POLICY_WORKSPACE);
        if (glob == NULL && workspace != NULL) {
            glob = path_beneath(path.text, workspace);
        }
        if (path.text[0] != '/' && path_beneath(path.text, ".") == NULL) {
            return yaml_fail(item, error, "the pattern leaves the workspace; write it from /");
        }
        TRY(string_list_add(globs, slice_of(glob == NULL ? path.text : glob), error));
    }
    return STATUS_OK;
}

static enum status read_groups(const struct yaml_node *node, void *groups, struct error *error)
{
    if (yaml_is_null(node) || yaml_item_count(node) > MOST_GROUPS) {
        return yaml_fail(node, error, "list up to %d groups, or write [] for any approver",
                         MOST_GROUPS);
    }
    for (size_t at = 0; at < yaml_item_count(node); at++) {
        TRY(name_read(yaml_item(node, at), "name of a group", error));
    }
    TRY(yaml_read_texts(node, groups, error));
    string_list_sort(groups);
    return STATUS_OK;
}

static enum status read_vias(const struct yaml_node *node, void *member, struct error *error)
{
    unsigned *vias = member;
    *vias = 0;
    for (size_t at = 0; at < yaml_item_count(node); at++) {
        int via = 0;
        TRY(yaml_read_choice(yaml_item(node, at), "way to vote", POLICY_VIA_NAMES,
                             COUNT_OF(POLICY_VIA_NAMES), &via, error));
        *vias |= 1U << via;
    }
    return *vias != 0 ? STATUS_OK : yaml_fail(node, error, "via lists no way to vote");
}

static enum status read_escalation(const struct yaml_node *node, void *object, struct error *error)
{
    static const struct yaml_field fields[] = {
        {YAML_FIELD("after", YAML_AS_DURATION, struct policy_requirement, escalate_after_ms),
         .required = true},
        {YAML_FIELD("groups", YAML_AS_CUSTOM, struct policy_requirement, escalate_groups),
         .read = read_groups, .required = true},
    };
    const struct policy_requirement *requirement = object;
    TRY(yaml_read_fields(node, fields, COUNT_OF(fields), object, error));
    return requirement->escalate_groups.count > 0
               ? STATUS_OK
               : yaml_fail(node, error, "an escalation needs groups to add");
}

/* Lays the keys that are given over those that are there. */
enum status requirement_read(const struct yaml_node *node, void *requirement, struct error *error)
{
    static const struct yaml_field fields[] = {
        {YAML_FIELD("groups", YAML_AS_CUSTOM, struct policy_requirement, groups),
         .read = read_groups},
        {YAML_FIELD("quorum", YAML_AS_INTEGER, struct policy_requirement, quorum), .least = 1,
         .most = LARGEST_QUORUM},
        {YAML_FIELD("expires", YAML_AS_DURATION, struct policy_requirement, expires_ms)},
        {YAML_FIELD("via", YAML_AS_CUSTOM, struct policy_requirement, vias), .read = read_vias},
        {.name = "escalate", .type = YAML_AS_CUSTOM, .read = read_escalation},
    };
    return yaml_read_fields(node, fields, COUNT_OF(fields), requirement, error);
}

enum status requirement_copy(const struct policy_requirement *from, struct policy_requirement *to,
                             struct error *error)
{
    *to = *from;
    to->groups = to->escalate_groups = (struct string_list){0};
    TRY(string_list_merge(&to->groups, &from->groups, error));
    return string_list_merge(&to->escalate_groups, &from->escalate_groups, error);
}

static bool same_groups(const struct string_list *left, const struct string_list *right)
{
    bool same = left->count == right->count;
    for (size_t at = 0; same && at < left->count; at++) {
        same = strcmp(left->items[at], right->items[at]) == 0;
    }
    return same;
}

bool requirement_equal(const struct policy_requirement *left,
                       const struct policy_requirement *right)
{
    return left->quorum == right->quorum && left->expires_ms == right->expires_ms &&
           left->vias == right->vias && left->escalate_after_ms == right->escalate_after_ms &&
           same_groups(&left->groups, &right->groups) &&
           same_groups(&left->escalate_groups, &right->escalate_groups);
}

void requirement_release(struct policy_requirement *requirement)
{
    string_list_release(&requirement->groups);
    string_list_release(&requirement->escalate_groups);
}
