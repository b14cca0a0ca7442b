#include "approvals/store/cluster.h"

#include "approvals/model/kept_review.h"
#include "approvals/store/driver.h"
#include "base/file.h"

enum status store_notify(struct store *store, struct slice notice, struct error *error)
{
    return store->driver->notify(store->connection, notice, error);
}

enum status store_listen(struct store *store, struct error *error)
{
    return store->driver->listen(store->connection, error);
}

enum status store_await_notices(struct store *store, int stop_fd, int span_ms,
                                store_notice_reader *reader, void *context, struct error *error)
{
    return store->driver->await_notices(store->connection, stop_fd, span_ms, reader, context,
                                        error);
}

enum status store_file_put(struct store *store, const struct store_file *file, int64_t part,
                           struct slice data, struct error *error)
{
    return store_change(
        store,
        STATEMENT("INSERT INTO files VALUES (?1, ?2, ?3, ?4, ?5)"
                  " ON CONFLICT (is_artifact, action, name, part) DO UPDATE SET data = ?5",
                  store_text(file->action.text), store_integer(file->is_artifact),
                  store_text(file->name), store_integer(part),
                  store_blob(data.length == 0 ? "" : data.data, data.length)),
        error);
}

struct part_reading {
    int fd;
    bool is_found;
};

static enum status read_part(void *context, const struct store_value *row, struct error *error)
{
    struct part_reading *reading = context;
    reading->is_found = true;
    return file_write_fd(reading->fd, row[0].bytes, error);
}

enum status store_file_get(struct store *store, const struct store_file *file, int64_t part, int fd,
                           struct error *error)
{
    struct part_reading reading = {.fd = fd};
    TRY(store_select(store,
                     STATEMENT("SELECT data FROM files WHERE action = ?1 AND is_artifact = ?2"
                               " AND name = ?3 AND part = ?4",
                               store_text(file->action.text), store_integer(file->is_artifact),
                               store_text(file->name), store_integer(part)),
                     read_part, &reading, error));
    return reading.is_found
               ? STATUS_OK
               : fail(error, STATUS_NOT_FOUND, "\"%s\" is no longer stored", file->name);
}

struct range_reading {
    struct buffer *out;
    bool is_found;
};

static enum status read_range(void *context, const struct store_value *row, struct error *error)
{
    struct range_reading *reading = context;
    reading->is_found = true;
    buffer_append(reading->out, row[0].bytes);
    return buffer_check(reading->out, error);
}

enum status store_file_read(struct store *store, const struct store_file *file, int64_t part,
                            int64_t offset, int64_t length, struct buffer *out, struct error *error)
{
    struct range_reading reading = {.out = out};
    TRY(store_select(store,
                     STATEMENT("SELECT substr(data, CAST(?4 AS INTEGER), CAST(?5 AS INTEGER))"
                               " FROM files WHERE is_artifact IN (0, 1) AND action = ?1"
                               " AND name = ?2 AND part = ?3 LIMIT 1",
                               store_text(file->action.text), store_text(file->name),
                               store_integer(part), store_integer(offset + 1),
                               store_integer(length)),
                     read_range, &reading, error));
    return reading.is_found
               ? STATUS_OK
               : fail(error, STATUS_NOT_FOUND, "\"%s\" is no longer stored", file->name);
}

enum status store_files_keep_reviews(struct store *store, const char *action, struct error *error)
{
    return store_change(store,
                        STATEMENT("UPDATE files SET is_artifact = 1 WHERE is_artifact = 0"
                                  " AND action = ?1 AND substr(name, 1, 1) = ?2",
                                  store_text(action), store_text(KEPT_REVIEW_MARK)),
                        error);
}

struct file_search {
    struct store_file *file;
    bool is_found;
};

static enum status read_name(void *context, const struct store_value *row, struct error *error)
{
    (void)error;
    struct file_search *search = context;
    search->file->action = id_from(row[0].bytes.data);
    search->is_found = slice_copy_into(row[1].bytes, search->file->name, sizeof search->file->name);
    return STATUS_OK;
}

enum status store_file_next(struct store *store, struct store_file *file, struct error *error)
{
    const struct store_file last = *file;
    struct file_search search = {.file = file};
    TRY(store_select(store,
                     STATEMENT("SELECT action, name FROM files WHERE is_artifact = ?3"
                               " AND (action, name) > (?1, ?2) ORDER BY action, name LIMIT 1",
                               store_text(last.action.text), store_text(last.name),
                               store_integer(last.is_artifact)),
                     read_name, &search, error));
    return search.is_found ? STATUS_OK : fail(error, STATUS_NOT_FOUND, "no more files");
}

enum status store_files_remove(struct store *store, const char *action, bool with_artifacts,
                               struct error *error)
{
    return store_change(store,
                        STATEMENT("DELETE FROM files WHERE is_artifact IN (0, ?2) AND action = ?1",
                                  store_text(action), store_integer(with_artifacts)),
                        error);
}

enum status store_files_sweep(struct store *store, const char *before_id, struct error *error)
{
    return store_change(store,
                        STATEMENT("DELETE FROM files WHERE is_artifact = 0 AND action < ?1"
                                  " AND NOT EXISTS (SELECT 1 FROM actions WHERE id = action"
                                  " AND (status IN ('pending', 'approved', 'running')"
                                  " OR substr(files.name, 1, 1) = ?2))",
                                  store_text(before_id), store_text(KEPT_REVIEW_MARK)),
                        error);
}

enum status store_workspaces_read(struct store *store, struct string_list *folder,
                                  struct error *error)
{
    return store_select_strings(
        store, PLAIN_STATEMENT("SELECT folder FROM workspaces WHERE id = 1"), folder, error);
}

enum status store_workspaces_write(struct store *store, const char *folder, struct error *error)
{
    return store_change(store,
                        STATEMENT("INSERT INTO workspaces VALUES (1, ?1)"
                                  " ON CONFLICT (id) DO UPDATE SET folder = ?1",
                                  store_text(folder)),
                        error);
}
