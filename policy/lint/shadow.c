#include "policy/lint/shadow.h"

#include "base/glob.h"
#include "base/path.h"
#include "policy/tool_set.h"

/* Whether `wide` matches all that `narrow` does. False if that is not plain to see. */
static bool glob_covers(const char *wide, const char *narrow, enum glob_kind kind)
{
    if (strcmp(wide, narrow) == 0) {
        return true;
    }
    bool star_is_enough =
        kind != GLOB_PATH || strstr(narrow, "**") == NULL ||
        (slice_ends_with(slice_of(wide), "**") && strchr(wide, '*') == wide + strlen(wide) - 2);
    return star_is_enough && (kind == GLOB_WORD || strchr(wide, '?') == NULL) &&
           (kind != GLOB_PATH || (wide[0] == '/') == (narrow[0] == '/')) &&
           glob_matches(slice_of(wide), slice_of(narrow), kind);
}

static bool globs_cover(size_t *comparisons, const struct string_list *wide,
                        const struct string_list *narrow, enum glob_kind kind)
{
    bool covers = wide->count == 0 || narrow->count > 0;
    for (size_t at = 0; at < narrow->count && covers && wide->count > 0; at++) {
        covers = false;
        for (size_t index = 0;
             index < wide->count && !covers && (*comparisons)++ < COMPARISON_LIMIT; index++) {
            covers = glob_covers(wide->items[index], narrow->items[at], kind);
        }
    }
    return covers;
}

static bool command_covers(const struct string_list *wide, const struct string_list *narrow)
{
    size_t found = 1;
    if (!glob_matches(path_base_name(slice_of(wide->items[0])),
                      path_base_name(slice_of(narrow->items[0])), GLOB_WORD) ||
        slice_ends_with(slice_of(wide->items[0]), "/*")) {
        return false;
    }
    for (size_t at = 1; at < narrow->count && found < wide->count; at++) {
        found += glob_covers(wide->items[found], narrow->items[at], GLOB_WORD);
    }
    return found == wide->count;
}

static bool commands_cover(size_t *comparisons, const struct rule *wide, const struct rule *narrow)
{
    bool covers = wide->command_count == 0 || narrow->command_count > 0;
    for (size_t at = 0; at < narrow->command_count && covers && wide->command_count > 0; at++) {
        covers = false;
        for (size_t index = 0;
             index < wide->command_count && !covers && (*comparisons)++ < COMPARISON_LIMIT;
             index++) {
            covers = command_covers(&wide->commands[index].words, &narrow->commands[at].words);
        }
    }
    return covers;
}

static bool hosts_cover(size_t *comparisons, const struct rule *wide, const struct rule *narrow)
{
    size_t count = wide->host_texts.count;
    bool covers = count == 0 || narrow->host_texts.count > 0;
    for (size_t at = 0; at < narrow->host_texts.count && covers && count > 0; at++) {
        const struct host_pattern *inner = &narrow->hosts[at];
        covers = false;
        for (size_t index = 0; index < count && !covers && (*comparisons)++ < COMPARISON_LIMIT;
             index++) {
            struct host_pattern outer = wide->hosts[index];
            if (inner->is_wildcard && strcmp(outer.host.name, inner->host.name) == 0) {
                outer.is_wildcard = !outer.is_wildcard; /* only a wildcard covers its like */
            }
            covers = host_pattern_matches(&outer, &inner->host, inner->port, HOST_EVERY_PORT);
        }
    }
    return covers;
}

static bool test_covers(const struct argument_test *wide, const struct argument_test *narrow)
{
    if (narrow->values != NULL) {
        bool covers = true;
        for (size_t at = 0; at < json_array_size(narrow->values) && covers; at++) {
            covers =
                argument_test_apply(wide, json_array_get(narrow->values, at)) != ARGUMENT_FAILS;
        }
        return covers;
    }
    const struct argument_range *outer = &wide->range;
    const struct argument_range *inner = &narrow->range;
    return wide->has_range && narrow->has_range && wide->negated == NULL &&
           (outer->low < inner->low ||
            (outer->low == inner->low && outer->excludes_low <= inner->excludes_low)) &&
           (outer->high > inner->high ||
            (outer->high == inner->high && outer->excludes_high <= inner->excludes_high));
}

static bool arguments_cover(const struct rule *wide, const struct rule *narrow)
{
    bool covers = true;
    for (size_t at = 0; at < wide->argument_count && covers; at++) {
        const struct argument_test *outer = &wide->arguments[at];
        covers =
            json_equal(json_object_get(json_object_get(wide->info.written, "args"), outer->key),
                       json_object_get(json_object_get(narrow->info.written, "args"), outer->key));
        for (size_t index = 0; index < narrow->argument_count && !covers; index++) {
            covers = strcmp(outer->key, narrow->arguments[index].key) == 0 &&
                     test_covers(outer, &narrow->arguments[index]);
        }
    }
    return covers;
}

static bool tools_cover(size_t *comparisons, const struct rule *wide, const struct rule *narrow)
{
    if (narrow->tools.count > 0 || wide->tools.count == 0) {
        return globs_cover(comparisons, &wide->tools, &narrow->tools, GLOB_TEXT);
    }
    bool covers = !rule_concerns_tool(narrow, "");
    for (int kind = 0; kind < TOOL_BUILT_IN_COUNT && covers; kind++) {
        covers = !rule_concerns_tool(narrow, TOOLS[kind].name) ||
                 tool_matches_any(&wide->tools, TOOLS[kind].name) ||
                 (TOOLS[kind].decided_as != NULL &&
                  tool_matches_any(&wide->tools, TOOLS[kind].decided_as));
    }
    return covers;
}

bool rule_covers(const struct rule *wide, const struct rule *narrow, size_t *comparisons)
{
    return commands_cover(comparisons, wide, narrow) &&
           globs_cover(comparisons, &wide->methods, &narrow->methods, GLOB_WORD) &&
           hosts_cover(comparisons, wide, narrow) && tools_cover(comparisons, wide, narrow) &&
           globs_cover(comparisons, &wide->paths, &narrow->paths, GLOB_PATH) &&
           globs_cover(comparisons, &wide->url_paths, &narrow->url_paths, GLOB_PATH) &&
           arguments_cover(wide, narrow);
}
