/* Paths, globs, hosts, URLs, dates and units. The input is two lines: a base, and a text. */
#include "base/clock.h"
#include "base/glob.h"
#include "base/path.h"
#include "base/units.h"
#include "base/url.h"
#include "tests/fuzz/fuzz.h"

/* No empty or "." segment, and ".." only at the front of a relative path. */
static void check_normal_path(const char *path)
{
    if (strcmp(path, ".") == 0 || strcmp(path, "/") == 0) {
        return;
    }
    bool may_climb = path[0] != '/';
    struct slice rest = slice_from(slice_of(path), may_climb ? 0 : 1);
    for (bool has_more = true; has_more;) {
        struct slice segment;
        has_more = slice_cut(&rest, '/', &segment);
        insist(segment.length > 0 && !slice_is(segment, "."));
        insist(may_climb || !slice_is(segment, ".."));
        may_climb = slice_is(segment, "..");
    }
}

static void check_paths(struct slice base, struct slice text)
{
    struct error error;
    struct path folder;
    struct path path;
    struct path again;
    if (!accepted(path_normalize(base, &folder, &error)) ||
        !accepted(path_join(folder.text, text, &path, &error))) {
        return;
    }
    check_normal_path(path.text);
    fuzz_reach();
    insist_ok(path_normalize(slice_of(path.text), &again, &error));
    insist(strcmp(again.text, path.text) == 0);

    const char *rest = path_beneath(path.text, folder.text);
    insist(rest != NULL || slice_starts_with(text, "/") || fuzz_contains(text, ".."));
    if (rest != NULL) {
        insist(rest[0] != '/' && strcmp(rest, "..") != 0 && strncmp(rest, "../", 3) != 0);
        insist_ok(path_join(folder.text, slice_of(rest), &again, &error));
        insist(strcmp(again.text, path.text) == 0);
    }
}

static void check_glob(struct slice pattern, struct slice text, enum glob_kind kind)
{
    struct slice prefix = glob_literal_prefix(pattern, kind);
    bool matches = glob_matches(pattern, text, kind);
    if (prefix.length == pattern.length) {
        insist(matches == (pattern.length <= GLOB_LONGEST && slice_equal(pattern, text)));
    }
    /* The pattern for all beneath a folder also covers the folder, which has no final slash. */
    prefix.length -= kind == GLOB_PATH && slice_ends_with(prefix, "/");
    insist(!matches || slice_equal(slice_upto(text, prefix.length), prefix));
}

static void check_hosts(struct slice pattern_text, struct slice text)
{
    struct error error;
    struct host host;
    struct host again;
    struct host_pattern pattern;
    uint16_t port = 0;
    bool is_pattern = accepted(host_pattern_parse(pattern_text, &pattern, &error));
    if (!accepted(host_parse_with_port(text, &host, &port, &error))) {
        return;
    }
    insist_ok(host_parse(slice_of(host.name), &again, &error));
    insist(strcmp(again.name, host.name) == 0 && again.is_address == host.is_address);
    insist(memcmp(again.address.bytes, host.address.bytes, sizeof host.address.bytes) == 0);

    /* Whatever a pattern would permit, it would also deny; and one that is malformed denies all. */
    AUTO_STRINGS struct string_list patterns = {0};
    insist_ok(string_list_add(&patterns, pattern_text, &error));
    enum host_reach reach = host_reach_of(false, &patterns, &host, port);
    bool is_denied = host_is_among(&patterns, &host, port);
    insist(reach == HOST_REACH_NONE || is_denied);
    if (strlen(patterns.items[0]) != pattern_text.length) {
        return;
    }
    insist(is_pattern || (is_denied && reach == HOST_REACH_NONE));
    if (host.is_address && host_may_use(reach, &host.address) &&
        host_classify(&host.address) < HOST_PRIVATE) {
        insist(pattern.host.is_address && pattern.port == port);
    }
}

static void check_normal_url(const struct url *url)
{
    struct error error;
    AUTO_URL struct url again = {0};
    insist_ok(url_parse(slice_of(url->text), &again, &error));
    insist(strcmp(again.text, url->text) == 0 && strcmp(again.path, url->path) == 0);
    insist(strcmp(again.host.name, url->host.name) == 0 && again.port == url->port);
    for (const char *at = url->text; *at != '\0'; at++) {
        insist(*at > ' ' && *at < 0x7F && *at != '#' && *at != '\\');
    }
    struct slice path = slice_of(url->path);
    insist(slice_starts_with(path, "/") && !fuzz_contains(path, "?"));
    insist(!fuzz_contains(path, "/../") && !slice_ends_with(path, "/.."));
    insist(!fuzz_contains(path, "/./") && !slice_ends_with(path, "/."));
}

static void check_urls(struct slice base_text, struct slice location)
{
    struct error error;
    AUTO_URL struct url base = {0};
    AUTO_URL struct url url = {0};
    if (accepted(url_parse(base_text, &base, &error))) {
        check_normal_url(&base);
        if (accepted(url_resolve(&base, location, &url, &error))) {
            check_normal_url(&url);
        }
    }
}

static void check_quantities(struct slice text)
{
    const int64_t year_10000_ms = 253402300800 * SECOND_MS;
    struct error error;
    int64_t value = 0;
    int64_t again = 0;
    if (accepted(clock_parse(text, CLOCK_DAY_END, &value, &error)) && value >= 0 &&
        value < year_10000_ms) {
        struct clock_text written = clock_format(value);
        insist_ok(clock_parse(slice_of(written.text), CLOCK_DAY_START, &again, &error));
        insist(again == value);
    }
    if (accepted(units_parse_duration(text, &value, &error))) {
        insist(value >= 0 && value <= 3650 * DAY_MS);
        struct clock_text written = clock_format_span(value);
        insist_ok(units_parse_duration(slice_of(written.text), &again, &error));
        insist(again <= value && value - again < HOUR_MS);
    }
    if (accepted(units_parse_size(text, &value, &error))) {
        insist(value >= 0 && value <= (int64_t)1 << 50);
    }
}

void fuzz_one(struct slice input)
{
    struct slice base = fuzz_next_line(&input);
    struct slice text = fuzz_next_line(&input);
    check_paths(base, text);
    for (enum glob_kind kind = GLOB_WORD; kind <= GLOB_PATH; kind++) {
        check_glob(base, slice_upto(text, 128), kind);
    }
    check_hosts(base, text);
    check_urls(base, text);
    check_quantities(base);
    check_quantities(text);
}
