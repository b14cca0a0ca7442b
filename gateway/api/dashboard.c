#include "gateway/api/dashboard.h"

#include <stdio.h>

#include "base/file.h"
#include "gateway/http/route.h"

/*
 * The Makefile writes web_files.inc: a WEB_FILE line for each file, and WEB_VERSION, a hash of them
 * all. With that in their addresses, browsers keep the files and never mix two releases.
 */
#define WEB_FILE(symbol, path) FILE_EMBED(symbol, "web-ui/" path)
#include "web_files.inc"
#undef WEB_FILE

static const struct web_file {
    const char *path;
    struct slice (*content)(void);
} FILES[] = {
#define WEB_FILE(symbol, path) {path, symbol},
#include "web_files.inc"
#undef WEB_FILE
};

FILE_EMBED(page_template, "web-ui/index.html")

#define ASSETS "/assets/" WEB_VERSION "/"
#define LINKS_MARK "<!-- assets -->"
#define PAGE_LIMIT (64 * KIB)

static const char *const ON_EVERY_PAGE[] = {
    "app/main.js",       "styles/base.css",  "styles/code.css",  "styles/controls.css",
    "styles/layout.css", "styles/pages.css", "styles/shell.css", "styles/icon.svg",
};

static const struct web_kind {
    const char *suffix;
    const char *media_type;
    const char *relation; /* how the page links to it */
} KINDS[] = {
    {".css", "text/css; charset=utf-8", "stylesheet"},
    {".js", "text/javascript; charset=utf-8", "modulepreload"},
    {".svg", "image/svg+xml", "icon"},
};

static const struct {
    const char *name;
    const char *value;
} HEADERS[] = {
    /* Trusted Types with no policy: the browser itself refuses to parse any string as markup. */
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
     "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
     "require-trusted-types-for 'script'; trusted-types 'none'"},
    {"Cross-Origin-Opener-Policy", "same-origin"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "same-origin"},
    {"X-Frame-Options", "DENY"},
};

static const struct web_kind *kind_of(const struct web_file *file)
{
    for (const struct web_kind *kind = KINDS; kind < KINDS + COUNT_OF(KINDS); kind++) {
        if (slice_ends_with(slice_of(file->path), kind->suffix)) {
            return kind;
        }
    }
    return NULL;
}

static enum status reply(struct request *request, const char *media_type, struct slice body,
                         struct error *error)
{
    TRY(request_reply(request, MHD_HTTP_OK, media_type, body, error));
    for (size_t at = 0; at < COUNT_OF(HEADERS); at++) {
        TRY(request_add_header(request, HEADERS[at].name, HEADERS[at].value, error));
    }
    return STATUS_OK;
}

static const struct web_file *find_file(struct slice path)
{
    for (const struct web_file *file = FILES; file < FILES + COUNT_OF(FILES); file++) {
        if (slice_is(path, file->path)) {
            return file;
        }
    }
    return NULL;
}

/* The module that a line of `importer` names, as "./NAME" or "../FOLDER/NAME"; or NULL. */
static const struct web_file *imported_by(const struct web_file *importer, struct slice line)
{
    const char *start = memmem(line.data, line.length, "\".", 2);
    if (start == NULL) {
        return NULL;
    }
    struct slice rest = slice_from(line, (size_t)(start + 1 - line.data));
    struct slice name;
    slice_cut(&rest, '"', &name);
    if (slice_starts_with(name, "../")) {
        return find_file(slice_from(name, strlen("../")));
    }
    char path[NAME_MAX];
    snprintf(path, sizeof path, "%.*s%.*s", (int)strcspn(importer->path, "/"), importer->path,
             (int)name.length - 1, name.data + 1);
    return find_file(slice_of(path));
}

/* Marks the file, and what it imports: at its top, or in its line that starts with `row`. */
static void mark_needed(const struct web_file *file, const char *row, bool needed[])
{
    if (file == NULL || needed[file - FILES]) {
        return;
    }
    needed[file - FILES] = true;
    struct slice rest = file->content();
    for (struct slice line; slice_cut(&rest, '\n', &line);) {
        if (slice_starts_with(line, "import ") || slice_starts_with(line, "} from ") ||
            slice_starts_with(line, row)) {
            mark_needed(imported_by(file, line), row, needed);
        }
    }
}

/* Naming the page's modules lets a browser fetch them together, rather than import by import. */
static void append_links(struct buffer *page, const char *address)
{
    char row[NAME_MAX]; /* of this page, in web-ui/app/router.js */
    snprintf(row, sizeof row, "  \"/%.*s\": [", (int)strcspn(address + 1, "/"), address + 1);
    bool needed[COUNT_OF(FILES)] = {0};
    for (size_t at = 0; at < COUNT_OF(ON_EVERY_PAGE); at++) {
        mark_needed(find_file(slice_of(ON_EVERY_PAGE[at])), row, needed);
    }
    for (const struct web_file *file = FILES; file < FILES + COUNT_OF(FILES); file++) {
        const struct web_kind *kind = kind_of(file);
        if (kind != NULL && needed[file - FILES]) {
            buffer_printf(page, "<link rel=\"%s\" href=\"" ASSETS "%s\">\n", kind->relation,
                          file->path);
        }
    }
    buffer_append_text(page, "<script type=\"module\" src=\"" ASSETS "app/main.js\"></script>");
}

enum status dashboard_page(struct request *request, struct error *error)
{
    struct slice text = page_template();
    const char *mark = memmem(text.data, text.length, LINKS_MARK, strlen(LINKS_MARK));
    if (mark == NULL) {
        return fail(error, STATUS_CORRUPT, "the dashboard's page lacks " LINKS_MARK);
    }
    size_t before = (size_t)(mark - text.data);
    AUTO_BUFFER struct buffer page = buffer_make(PAGE_LIMIT);
    buffer_append(&page, slice_upto(text, before));
    append_links(&page, request->route->path);
    buffer_append(&page, slice_from(text, before + strlen(LINKS_MARK)));
    TRY(buffer_check(&page, error));
    return reply(request, "text/html; charset=utf-8", buffer_slice(&page), error);
}

enum status dashboard_asset(struct request *request, struct error *error)
{
    struct file_path path;
    TRY(file_path_format(&path, error, "%s/%s", request->parameters[1], request->parameters[2]));
    const struct web_file *file = find_file(slice_of(path.text));
    const struct web_kind *kind = file == NULL ? NULL : kind_of(file);
    if (kind == NULL || strcmp(request->parameters[0], WEB_VERSION) != 0) {
        return fail(error, STATUS_NOT_FOUND, "this release has no such asset; reload the page");
    }
    TRY(reply(request, kind->media_type, file->content(), error));
    MHD_del_response_header(request->response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
    return request_add_header(request, MHD_HTTP_HEADER_CACHE_CONTROL,
                              "public, max-age=31536000, immutable", error);
}
