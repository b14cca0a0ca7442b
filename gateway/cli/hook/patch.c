#include "gateway/cli/hook/patch.h"

#define BEGIN "*** Begin Patch"
#define END "*** End Patch"

enum heading {
    HEADING_ADD,
    HEADING_UPDATE,
    HEADING_DELETE,
    HEADING_MOVE,
    HEADING_NONE
};

static const char *const HEADINGS[HEADING_NONE] = {
    "*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "};

struct section {
    enum heading kind;
    struct slice path;
    struct slice destination; /* empty unless it is moved */
    struct slice body;
};

static enum heading heading_of(struct slice line)
{
    enum heading kind = HEADING_ADD;
    while (kind < HEADING_NONE && !slice_starts_with(line, HEADINGS[kind])) {
        kind++;
    }
    return kind;
}

static struct slice take_heading(struct slice *rest, enum heading kind)
{
    struct slice line;
    slice_cut(rest, '\n', &line);
    line.length -= slice_ends_with(line, "\r");
    return slice_from(line, strlen(HEADINGS[kind]));
}

/* Codex may trim a line before it looks for a heading, so an indented one is no context. */
static bool belongs_in(enum heading kind, struct slice line)
{
    if (kind != HEADING_UPDATE) {
        return kind == HEADING_ADD && slice_starts_with(line, "+");
    }
    if (slice_starts_with(line, " ")) {
        for (size_t at = 0; at < COUNT_OF(HEADINGS); at++) {
            if (memmem(line.data, line.length, HEADINGS[at], strlen(HEADINGS[at])) != NULL) {
                return false;
            }
        }
        return true;
    }
    return slice_starts_with(line, "+") || slice_starts_with(line, "-") ||
           slice_starts_with(line, "@@") || slice_trim(line).length == 0 ||
           slice_is(slice_trim(line), "*** End of File");
}

static enum status take_section(struct slice *rest, struct section *section, struct error *error)
{
    struct slice line;
    *section = (struct section){.kind = heading_of(*rest)};
    if (section->kind >= HEADING_MOVE) {
        slice_cut(rest, '\n', &line);
        return fail(error, STATUS_INVALID, "the patch has a line that is out of place: %.*s",
                    SLICE_PRINT(line));
    }
    section->path = take_heading(rest, section->kind);
    if (section->kind == HEADING_UPDATE && heading_of(*rest) == HEADING_MOVE) {
        section->destination = take_heading(rest, HEADING_MOVE);
    }
    section->body = *rest;
    for (struct slice after = *rest; after.length > 0; *rest = after) {
        slice_cut(&after, '\n', &line);
        if (!belongs_in(section->kind, line)) {
            break;
        }
    }
    section->body.length -= rest->length;
    return STATUS_OK;
}

/* A new string: the lines without their plus signs. NULL without memory. */
static json_t *added_content(struct slice body)
{
    AUTO_BUFFER struct buffer content = buffer_make(body.length);
    while (body.length > 0) {
        struct slice line;
        slice_cut(&body, '\n', &line);
        buffer_append(&content, slice_from(line, 1));
        buffer_append_byte(&content, '\n');
    }
    return content.fault == STATUS_OK ? json_from_bytes(buffer_slice(&content)) : NULL;
}

/* Takes over `args`. Two writes that are alike would be one action, approved once for both. */
static enum status add_write(json_t *writes, json_t *args, struct error *error)
{
    TRY(json_push(writes, args, error));
    size_t count = json_array_size(writes);
    for (size_t at = 0; at + 1 < count; at++) {
        if (json_same(json_array_get(writes, at), args)) {
            return fail(error, STATUS_INVALID, "the patch makes the same change to %s twice",
                        json_get_text(args, "path"));
        }
    }
    return count <= PATCH_MOST_WRITES
               ? STATUS_OK
               : fail(error, STATUS_TOO_LARGE, "a patch changes at most %d files; split it",
                      PATCH_MOST_WRITES);
}

static enum status add_section(const struct project *project, const struct section *section,
                               json_t *writes, struct error *error)
{
    bool is_removed = section->kind == HEADING_DELETE || section->destination.length > 0;
    struct path path;
    TRY(project_place(project, section->path, is_removed ? PROJECT_KEEP_LAST : PROJECT_FOLLOW,
                      &path, error));
    if (!is_removed) {
        bool is_new = section->kind == HEADING_ADD;
        json_t *text = is_new ? added_content(section->body) : json_from_bytes(section->body);
        return add_write(writes,
                         json_pack("{ss so}", "path", path.text, is_new ? "content" : "diff", text),
                         error);
    }
    if (section->kind == HEADING_DELETE) {
        return add_write(writes, json_pack("{ss sb}", "path", path.text, "delete", true), error);
    }
    struct path to;
    TRY(project_place(project, section->destination, PROJECT_FOLLOW, &to, error));
    TRY(add_write(writes,
                  json_pack("{ss sb ss}", "path", path.text, "delete", true, "moved_to", to.text),
                  error));
    return add_write(writes,
                     json_pack("{ss ss so}", "path", to.text, "moved_from", path.text, "diff",
                               json_from_bytes(section->body)),
                     error);
}

enum status patch_split(const struct project *project, struct slice patch, json_t *writes,
                        struct error *error)
{
    struct slice rest = slice_trim(patch);
    struct slice first;
    slice_cut(&rest, '\n', &first);
    if (!slice_is(slice_trim(first), BEGIN) || !slice_ends_with(rest, "\n" END)) {
        return fail(error, STATUS_INVALID,
                    "a patch has one or more files between the lines " BEGIN " and " END);
    }
    rest.length -= strlen(END);
    while (rest.length > 0) {
        struct section section;
        TRY(take_section(&rest, &section, error));
        TRY(add_section(project, &section, writes, error));
    }
    return STATUS_OK;
}
