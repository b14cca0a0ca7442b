#include "base/path.h"

struct path_builder {
    char *text;
    size_t length;
    size_t fixed; /* the root, or the leading ".." segments: what ".." cannot remove */
};

static void drop_segment(struct path_builder *builder)
{
    while (builder->length > builder->fixed) {
        builder->length--;
        if (builder->text[builder->length] == '/') {
            return;
        }
    }
}

static bool add_segments(struct path_builder *builder, struct slice rest, bool is_absolute)
{
    while (rest.length > 0) {
        struct slice segment;
        slice_cut(&rest, '/', &segment);
        bool is_parent = slice_is(segment, "..");
        if (segment.length == 0 || slice_is(segment, ".")) {
            continue;
        }
        if (is_parent && (is_absolute || builder->length > builder->fixed)) {
            drop_segment(builder);
            continue;
        }
        size_t separator = builder->length > (is_absolute ? 1U : 0U) ? 1 : 0;
        if (builder->length + separator + segment.length > PATH_LONGEST ||
            memchr(segment.data, '\0', segment.length) != NULL) {
            return false;
        }
        builder->text[builder->length] = '/';
        memcpy(builder->text + builder->length + separator, segment.data, segment.length);
        builder->length += separator + segment.length;
        builder->fixed = is_parent ? builder->length : builder->fixed;
    }
    return true;
}

enum status path_join(const char *folder, struct slice text, struct path *path, struct error *error)
{
    struct slice start = slice_of(slice_starts_with(text, "/") ? "/" : folder);
    bool is_absolute = slice_starts_with(start, "/");
    size_t root_length = is_absolute ? 1 : 0;
    struct path_builder builder = {path->text, root_length, root_length};
    path->text[0] = '/';
    if (text.length > PATH_LONGEST || !add_segments(&builder, start, is_absolute) ||
        !add_segments(&builder, text, is_absolute)) {
        path->text[0] = '\0';
        return fail(error, STATUS_INVALID, "a path is at most %d bytes, none of them NUL",
                    PATH_LONGEST);
    }
    if (builder.length == 0) {
        path->text[builder.length++] = '.';
    }
    path->text[builder.length] = '\0';
    return STATUS_OK;
}

enum status path_normalize(struct slice text, struct path *path, struct error *error)
{
    return path_join(".", text, path, error);
}

const char *path_beneath(const char *path, const char *folder)
{
    if (strcmp(path, folder) == 0) {
        return ".";
    }
    const char *rest = NULL;
    size_t length = strlen(folder);
    if (strcmp(folder, ".") == 0) {
        rest = path[0] == '/' ? NULL : path;
    } else if (strcmp(folder, "/") == 0) {
        rest = path[0] == '/' ? path + 1 : NULL;
    } else if (strncmp(path, folder, length) == 0 && path[length] == '/') {
        rest = path + length + 1;
    }
    bool climbs = rest != NULL && (strcmp(rest, "..") == 0 || strncmp(rest, "../", 3) == 0);
    return climbs ? NULL : rest;
}

struct slice path_base_name(struct slice path)
{
    const char *slash = path.length == 0 ? NULL : memrchr(path.data, '/', path.length);
    return slash == NULL ? path : slice_from(path, (size_t)(slash - path.data) + 1);
}
