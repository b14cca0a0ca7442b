#include "gateway/cli/show_patch.h"

#include "gateway/cli/pager.h"
#include "gateway/cli/print.h"

static enum status download_patch(const struct showing *showing, const json_t *change, FILE *file,
                                  struct error *error)
{
    AUTO_BUFFER struct buffer address = show_address_of(showing, "patch", "", change);
    TRY(buffer_check(&address, error));
    TRY(client_download(showing->client, address.data, file, error));
    if (http_client_header(&showing->client->http, "Assent-Excerpt")[0] != '\0') {
        return fail(error, STATUS_NOT_FOUND,
                    "this patch is made from the log's excerpts, and may not be whole");
    }
    return STATUS_OK;
}

static enum status write_patch(const struct showing *showing, const json_t *action, FILE *file,
                               struct error *error)
{
    if (!showing_has_paths(showing)) {
        return download_patch(showing, NULL, file, error);
    }
    size_t index = 0;
    json_t *change = NULL;
    json_array_foreach (json_object_get(action, "changes"), index, change) {
        TRY(download_patch(showing, change, file, error));
    }
    return STATUS_OK;
}

DEFINE_CLEANUP(cleanup_file, FILE, fclose)

enum status show_patch(const struct showing *showing, const json_t *action, struct error *error)
{
    if (!isatty(STDOUT_FILENO)) {
        return write_patch(showing, action, stdout, error);
    }
    CLEANUP(cleanup_file) FILE *spool = tmpfile();
    if (spool == NULL) {
        return fail_errno(error, "cannot make a temporary file");
    }
    enum status status = write_patch(showing, action, spool, error);
    if (fseek(spool, 0, SEEK_SET) != 0) {
        return fail_errno(error, "cannot write a temporary file");
    }
    TRY(pager_start(error));
    AUTO_FREE char *line = NULL;
    size_t room = 0;
    for (ssize_t length = 0; !pager_is_closed() && (length = getline(&line, &room, spool)) > 0;) {
        enum print_style style = line[0] == '+' ? PRINT_GOOD : PRINT_PLAIN;
        struct slice text = slice_make(line, (size_t)length - (line[length - 1] == '\n'));
        print_visible(stdout, line[0] == '-' ? PRINT_BAD : style, text, TEXT_MANY_LINES);
        putchar('\n');
    }
    if (status == STATUS_OK && !pager_is_closed() && !feof(spool)) {
        status = fail_errno(error, "cannot read a temporary file");
    }
    return pager_finish(status, NULL, error);
}
