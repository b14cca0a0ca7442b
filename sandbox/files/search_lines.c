/* The lines of some files that match a pattern. */
#include "base/clock.h"
#include "base/regex.h"
#include "base/text.h"
#include "sandbox/files/edit.h"
#include "sandbox/files/search.h"

/* A file with a NUL this near its start is not text. */
#define SNIFFED_BYTES (8 * KIB)
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

struct searcher {
    const struct regex *regex;
    const struct scrubber *scrubber;
    size_t most;
    int64_t until_ms;
    json_t *matches;
    json_t *unsearched;
    bool is_late;
};

static bool goes_on(struct searcher *searcher)
{
    searcher->is_late = clock_steady_ms() > searcher->until_ms;
    return !searcher->is_late && json_array_size(searcher->matches) < searcher->most;
}

static enum status give_up(struct searcher *searcher, const char *path, const char *reason,
                           struct error *error)
{
    return json_push(searcher->unsearched, json_pack("{ss ss}", "path", path, "reason", reason),
                     error);
}

/* Of a long line, the part in which the match starts. */
static json_t *excerpt_of(struct slice line, size_t start)
{
    const size_t lead = SEARCH_LONGEST_TEXT / 3;
    size_t skipped = line.length > SEARCH_LONGEST_TEXT && start > lead
                         ? text_prefix(line, start - lead).length
                         : 0;
    struct slice shown = text_prefix(slice_from(line, skipped), SEARCH_LONGEST_TEXT);
    AUTO_BUFFER struct buffer text = buffer_make(SEARCH_LONGEST_TEXT + 2 * strlen("..."));
    buffer_append_text(&text, skipped > 0 ? "..." : "");
    buffer_append(&text, shown);
    buffer_append_text(&text, skipped + shown.length < line.length ? "..." : "");
    return text.fault == STATUS_OK ? json_from_bytes(buffer_slice(&text)) : NULL;
}

static enum status search_text(struct searcher *searcher, const char *path, struct slice rest,
                               struct error *error)
{
    rest = slice_from(rest, slice_starts_with(rest, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
    bool holds_secret = false;
    TRY(scrubber_finds(searcher->scrubber, rest, &holds_secret, error));
    AUTO_BUFFER struct buffer clean = buffer_make(rest.length * sizeof SCRUB_MARK);
    for (json_int_t number = 1; rest.length > 0 && goes_on(searcher); number++) {
        struct slice line;
        slice_cut(&rest, '\n', &line);
        line.length -= slice_ends_with(line, "\r") ? 1 : 0;
        if (holds_secret) {
            buffer_reset(&clean);
            TRY(scrub(searcher->scrubber, line, SIZE_MAX, &clean, error));
            line = buffer_slice(&clean);
        }
        size_t start = 0;
        switch (regex_search(searcher->regex, line, &start)) {
        case REGEX_ABSENT:
            break;
        case REGEX_FOUND:
            TRY(json_push(searcher->matches,
                          json_pack("{ss sI so}", "path", path, "line", number, "text",
                                    excerpt_of(line, start)),
                          error));
            break;
        case REGEX_EXHAUSTED:
            return give_up(searcher, path, "the pattern takes too long on one of its lines", error);
        case REGEX_NO_MEMORY:
            return fail_memory(error);
        }
    }
    return STATUS_OK;
}

static enum status search_file(struct searcher *searcher, const char *path, struct place place,
                               struct error *error)
{
    struct stat about;
    AUTO_CLOSE int fd = beneath_open_file(place.root_fd, place.path, &about);
    char start[SNIFFED_BYTES];
    ssize_t count = fd < 0 ? -1 : pread(fd, start, sizeof start, 0);
    if (count < 0) {
        return beneath_is_absent(errno) ? STATUS_OK
                                        : give_up(searcher, path, "it cannot be read", error);
    }
    if (edit_is_utf16(slice_make(start, (size_t)count))) {
        return give_up(searcher, path, "it is UTF-16", error);
    }
    if (memchr(start, '\0', (size_t)count) != NULL) {
        return STATUS_OK;
    }
    AUTO_BUFFER struct buffer bytes = buffer_make(SEARCH_FILE_LIMIT);
    enum status status = (size_t)about.st_size > SEARCH_FILE_LIMIT
                             ? STATUS_TOO_LARGE
                             : file_read_fd(fd, &bytes, error);
    if (status == STATUS_TOO_LARGE) {
        return give_up(searcher, path, "it has more than 16 MB", error);
    }
    TRY(status);
    if (text_is_valid(buffer_slice(&bytes))) {
        return search_text(searcher, path, buffer_slice(&bytes), error);
    }
    AUTO_BUFFER struct buffer mended = buffer_make(3 * bytes.length);
    text_append_mended(&mended, buffer_slice(&bytes));
    TRY(buffer_check(&mended, error));
    return search_text(searcher, path, buffer_slice(&mended), error);
}

enum status search_lines(const struct path_map *path_map, const struct hidden *hidden,
                         const struct sandbox_job *job, json_t **result, struct error *error)
{
    const json_t *args = job->args;
    CLEANUP(cleanup_regex) struct regex *regex = NULL;
    enum status status = regex_compile(json_get_slice(args, "pattern"), false, &regex, error);
    TRY(status == STATUS_OK ? status : fail_within(error, status, "\"pattern\""));
    TRY(json_yield(result, json_pack("{s[] s[]}", "matches", "unsearched"), error));
    struct searcher searcher = {
        .regex = regex,
        .scrubber = &job->scrubber,
        .most = (size_t)json_get_integer(args, "most"),
        .until_ms = clock_steady_ms() + json_get_integer(args, "within_ms"),
        .matches = json_object_get(*result, "matches"),
        .unsearched = json_object_get(*result, "unsearched"),
    };
    const json_t *paths = json_object_get(args, "paths");
    for (size_t at = 0; at < json_array_size(paths) && goes_on(&searcher); at++) {
        const char *path = json_slice(json_array_get(paths, at)).data;
        struct file_path absolute;
        TRY(path_map_absolute(path, &absolute, error));
        struct place place = path_map_locate(path_map, absolute.text);
        if (place.root_fd >= 0 && !(place.in_workspace && hidden_covers(hidden, place.path))) {
            TRY(search_file(&searcher, path, place, error));
        }
    }
    return json_put(*result, "is_late", json_boolean(searcher.is_late), error);
}
