#include "sandbox/paths/named.h"

#define WORD_LIMIT 256
#define TEXT_LIMIT (64 * KIB)
#define BETWEEN_WORDS " \t\r\n\"'`<>|&;()[]{}=,:*?$\\"

static enum status split(const char *text, struct string_list *words, struct error *error)
{
    for (size_t at = 0; text != NULL && text[at] != '\0' && at < TEXT_LIMIT;) {
        size_t length = strcspn(text + at, BETWEEN_WORDS);
        if (length > 0 && words->count < WORD_LIMIT) {
            TRY(string_list_include(words, slice_make(text + at, length), error));
        }
        at += length > 0 ? length : 1;
    }
    return STATUS_OK;
}

static enum status add_way(int workspace_fd, const char *absolute, struct string_list *paths,
                           struct error *error)
{
    if (!file_path_within(absolute, SANDBOX_WORKSPACE)) {
        return STATUS_OK;
    }
    struct file_path way = {0};
    for (struct slice rest = slice_of(absolute + strlen(SANDBOX_WORKSPACE)); rest.length > 0;) {
        struct slice part;
        slice_cut(&rest, '/', &part);
        if (!beneath_is_plain(part)) {
            continue;
        }
        struct stat about;
        struct error ignored;
        const struct file_path folder = way;
        TRY(beneath_join(folder.text, part, &way, error));
        if (beneath_stat(workspace_fd, way.text, &about, &ignored) != STATUS_OK ||
            about.st_mode == 0) {
            break;
        }
        TRY(string_list_include(paths, slice_of(way.text), error));
    }
    return STATUS_OK;
}

enum status named_paths_find(const json_t *args, int workspace_fd, struct string_list *paths,
                             struct error *error)
{
    AUTO_STRINGS struct string_list words = {0};
    TRY(split(". .git " SANDBOX_WORKSPACE "/.git", &words, error));
    TRY(split(json_get_text(args, "command"), &words, error));
    TRY(split(json_get_text(args, "code"), &words, error));
    const char *cwd = json_get_text(args, "cwd");
    for (size_t i = 0; i < words.count; i++) {
        struct file_path folder;
        struct file_path absolute;
        struct error too_long;
        if (path_map_absolute(cwd == NULL ? "" : cwd, &folder, &too_long) == STATUS_OK &&
            file_path_resolve(&absolute, folder.text, words.items[i], &too_long) == STATUS_OK) {
            TRY(add_way(workspace_fd, absolute.text, paths, error));
        }
    }
    return STATUS_OK;
}
