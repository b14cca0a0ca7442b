#include "gateway/mcp/client/validate.h"

static bool is_text(const json_t *value)
{
    return json_is_string(value) && !json_is_any_number(value);
}

static bool is_object(const json_t *value)
{
    return json_is_object(value);
}

static bool is_boolean(const json_t *value)
{
    return json_is_boolean(value);
}

static bool may_have(const json_t *object, const char *key, bool (*fits)(const json_t *))
{
    const json_t *value = json_object_get(object, key);
    return value == NULL || fits(value);
}

static bool is_list_of(const json_t *list, bool (*fits)(const json_t *))
{
    for (size_t at = 0; at < json_array_size(list); at++) {
        if (!fits(json_array_get(list, at))) {
            return false;
        }
    }
    return json_is_array(list);
}

static bool is_texts(const json_t *list)
{
    return is_list_of(list, is_text);
}

static bool is_properties(const json_t *properties)
{
    const char *key = NULL;
    json_t *property = NULL;
    json_object_foreach ((json_t *)properties, key, property) {
        if (!json_is_object(property)) {
            return false;
        }
    }
    return json_is_object(properties);
}

bool validate_schema(const json_t *schema)
{
    return slice_is(json_get_slice(schema, "type"), "object") &&
           may_have(schema, "properties", is_properties) && may_have(schema, "required", is_texts);
}

static bool is_annotations(const json_t *hints)
{
    return json_is_object(hints) && may_have(hints, "title", is_text) &&
           may_have(hints, "readOnlyHint", is_boolean) &&
           may_have(hints, "destructiveHint", is_boolean) &&
           may_have(hints, "idempotentHint", is_boolean) &&
           may_have(hints, "openWorldHint", is_boolean);
}

static bool is_theme(const json_t *theme)
{
    return slice_is(json_slice(theme), "light") || slice_is(json_slice(theme), "dark");
}

static bool is_icon(const json_t *icon)
{
    return is_text(json_object_get(icon, "src")) && may_have(icon, "mimeType", is_text) &&
           may_have(icon, "sizes", is_texts) && may_have(icon, "theme", is_theme);
}

static bool is_icons(const json_t *icons)
{
    return is_list_of(icons, is_icon);
}

void validate_drop_flaws(json_t *definition)
{
    static const struct {
        const char *name;
        bool (*fits)(const json_t *);
    } FIELDS[] = {
        {"title", is_text},  {"description", is_text}, {"outputSchema", validate_schema},
        {"icons", is_icons}, {"_meta", is_object},     {"annotations", is_annotations},
    };
    for (size_t at = 0; at < COUNT_OF(FIELDS); at++) {
        if (!may_have(definition, FIELDS[at].name, FIELDS[at].fits)) {
            json_object_del(definition, FIELDS[at].name);
        }
    }
}
