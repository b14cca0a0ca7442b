#include "approvals/store/location.h"

#include <libpq-fe.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"

bool store_location_is_url(const char *location)
{
    return strstr(location, "://") != NULL;
}

struct url_parts {
    struct slice scheme; /* with its slashes */
    struct slice user;
    struct slice place; /* hosts and database */
    bool is_ambiguous;
};

/* As libpq does it: the credentials end at the first "@", unless a "/" comes before that. */
static struct url_parts split(const char *url)
{
    const char *rest = strstr(url, "://") + strlen("://");
    struct url_parts parts = {slice_make(url, (size_t)(rest - url)), slice_of(""), {0}, false};
    const char *end = rest + strcspn(rest, "@/");
    if (*end == '@') {
        parts.user = slice_make(rest, strcspn(rest, ":@?"));
        parts.is_ambiguous = memchr(rest, '?', (size_t)(end - rest)) != NULL;
        rest = end + 1;
    }
    parts.place = slice_make(rest, strcspn(rest, "?"));
    parts.is_ambiguous |= strchr(rest, '@') != NULL;
    return parts;
}

enum status store_location_check_url(const char *url, struct error *error)
{
    if (!slice_starts_with(slice_of(url), "postgresql://") &&
        !slice_starts_with(slice_of(url), "postgres://")) {
        return fail(error, STATUS_INVALID, "a database's URL starts with postgresql://");
    }
    if (strlen(url) > STORE_URL_LIMIT) {
        return fail(error, STATUS_TOO_LARGE, "a database's URL is at most %d bytes long",
                    STORE_URL_LIMIT);
    }
    /* Or part of a password would be taken for a host, and show up in libpq's messages. */
    if (split(url).is_ambiguous) {
        return fail(error, STATUS_INVALID,
                    "within a name or password in the database's URL, write @ as %%40, / as %%2F "
                    "and ? as %%3F");
    }
    PQconninfoOption *options = PQconninfoParse(url, NULL);
    if (options == NULL) {
        return fail(error, STATUS_INVALID,
                    "the database's URL has a wrong escape or an unknown parameter; the form is "
                    "postgresql://USER@HOST:PORT/NAME?sslmode=verify-full");
    }
    PQconninfoFree(options);
    return STATUS_OK;
}

struct store_name store_location_name(const char *location)
{
    struct store_name name;
    struct url_parts parts = {slice_of(""), slice_of(""), slice_of(location), false};
    if (store_location_is_url(location)) {
        parts = split(location);
    }
    if (parts.is_ambiguous ||
        snprintf(name.text, sizeof name.text, "%.*s%.*s%s%.*s", SLICE_PRINT(parts.scheme),
                 SLICE_PRINT(parts.user), parts.user.length > 0 ? "@" : "",
                 SLICE_PRINT(parts.place)) >= (int)sizeof name.text) {
        return (struct store_name){"the database"};
    }
    return name;
}

/* What this process cannot reach, libpq cannot either. */
static enum status add_if_there(const char *path, struct string_list *paths, struct error *error)
{
    struct file_path real;
    struct stat about;
    bool is_there = path != NULL && realpath(path, real.text) != NULL &&
                    stat(real.text, &about) == 0 &&
                    (S_ISREG(about.st_mode) || S_ISDIR(about.st_mode));
    return is_there ? string_list_include(paths, slice_of(real.text), error) : STATUS_OK;
}

static enum status add_defaults(struct string_list *paths, struct error *error)
{
    static const char *const variables[] = {"PGPASSFILE", "PGSSLKEY", "PGSERVICEFILE"};
    static const char *const at_home[] = {".pgpass", ".pg_service.conf", ".postgresql"};
    for (size_t at = 0; at < COUNT_OF(variables); at++) {
        TRY(add_if_there(getenv(variables[at]), paths, error));
    }
    char room[4 * KIB];
    struct passwd entry;
    struct passwd *user = NULL;
    const char *home = getenv("HOME");
    if (slice_of(home).length == 0) {
        getpwuid_r(geteuid(), &entry, room, sizeof room, &user);
        home = user == NULL ? NULL : user->pw_dir;
    }
    for (size_t at = 0; at < COUNT_OF(at_home) && home != NULL; at++) {
        struct file_path path;
        TRY(file_path_resolve(&path, home, at_home[at], error));
        TRY(add_if_there(path.text, paths, error));
    }
    return STATUS_OK;
}

DEFINE_CLEANUP(cleanup_options, PQconninfoOption, PQconninfoFree)

enum status store_location_credentials(const char *url, struct string_list *paths,
                                       struct error *error)
{
    CLEANUP(cleanup_options) PQconninfoOption *options = PQconninfoParse(url, NULL);
    if (options == NULL) {
        return fail_memory(error);
    }
    for (const PQconninfoOption *option = options; option->keyword != NULL; option++) {
        if (strcmp(option->keyword, "passfile") == 0 || strcmp(option->keyword, "sslkey") == 0) {
            TRY(add_if_there(option->val, paths, error));
        }
    }
    return add_defaults(paths, error);
}
