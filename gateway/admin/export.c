#include "gateway/admin/export.h"

#include <fcntl.h>
#include <inttypes.h>

#include "base/clock.h"

#define TAR_BLOCK 512

DEFINE_CLEANUP(cleanup_stream, FILE, fclose)

static enum status write_checkpoint(const struct transaction *transaction,
                                    const struct audit_export *extract, FILE *out,
                                    struct error *error)
{
    (void)transaction;
    return fputs(extract->checkpoint, out) == EOF ? fail_errno(error, "cannot write the export")
                                                  : STATUS_OK;
}

/* The checkpoint goes last, so that an export which was cut short is plainly none. */
static const struct {
    const char *name;
    export_writer *write;
} PARTS[] = {
    {"records.jsonl", export_write_records},
    {"payloads.jsonl", export_write_payloads},
    {"checkpoint", write_checkpoint},
};

enum status export_to_folder(const struct state *state, const struct audit_export *extract,
                             const char *folder, struct error *error)
{
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(transaction_begin_reading(state->ledger, &transaction, error));
    TRY(export_check(&transaction, extract, error));
    for (size_t at = 0; at < COUNT_OF(PARTS); at++) {
        struct file_path path;
        TRY(file_path_resolve(&path, folder, PARTS[at].name, error));
        CLEANUP(cleanup_stream) FILE *out = fopen(path.text, "wxe");
        if (out == NULL) {
            return fail_errno(error, "cannot create %s", path.text);
        }
        TRY(PARTS[at].write(&transaction, extract, out, error));
        if (fflush(out) != 0 || fsync(fileno(out)) != 0) {
            return fail_errno(error, "cannot write %s", path.text);
        }
    }
    return STATUS_OK;
}

/* The start of a ustar header; the rest of its block is zeros. */
struct tar_header {
    char name[100];
    char mode[8];
    char owner[8];
    char group[8];
    char size[12];
    char time[12];
    char checksum[8];
    char type;
    char link[100];
    char magic[8];
    char rest[247];
};
_Static_assert(sizeof(struct tar_header) == TAR_BLOCK, "a header is one block");

/* In octal, or from 8 GB on in base 256, as GNU tar and its peers read it. */
static void put_number(char field[12], uint64_t number)
{
    if (number < (uint64_t)1 << 33) {
        snprintf(field, 12, "%011" PRIo64, number);
        return;
    }
    for (size_t at = 11; at > 0; at--, number >>= 8) {
        field[at] = (char)(number & 0xFF);
    }
    field[0] = (char)0x80;
}

static struct tar_header make_header(const char *name, uint64_t size)
{
    struct tar_header header = {
        .mode = "0000600",
        .owner = "0000000",
        .group = "0000000",
        .type = '0',
        .magic = {'u', 's', 't', 'a', 'r', '\0', '0', '0'},
    };
    slice_copy_into(slice_of(name), header.name, sizeof header.name);
    put_number(header.size, size);
    put_number(header.time, (uint64_t)(clock_wall_ms() / SECOND_MS));
    memset(header.checksum, ' ', sizeof header.checksum);
    unsigned sum = 0;
    for (size_t at = 0; at < sizeof header; at++) {
        sum += ((const unsigned char *)&header)[at];
    }
    snprintf(header.checksum, sizeof header.checksum, "%06o", sum);
    return header;
}

enum status export_to_archive(const struct state *state, const struct audit_export *extract,
                              int *fd, struct error *error)
{
    *fd = open(state->config->folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    AUTO_CLOSE int copy = *fd < 0 ? -1 : fcntl(*fd, F_DUPFD_CLOEXEC, 0);
    CLEANUP(cleanup_stream) FILE *out = copy < 0 ? NULL : fdopen(copy, "w");
    if (out == NULL) {
        return fail_errno(error, "cannot make a file for the export");
    }
    fd_take(&copy);
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(transaction_begin_reading(state->ledger, &transaction, error));
    TRY(export_check(&transaction, extract, error));

    /* A header states its file's size, so each is filled in afterwards. Gaps read as zeros. */
    off_t header_at = 0;
    for (size_t at = 0; at < COUNT_OF(PARTS); at++) {
        if (fseeko(out, header_at + TAR_BLOCK, SEEK_SET) != 0) {
            return fail_errno(error, "cannot write the export");
        }
        TRY(PARTS[at].write(&transaction, extract, out, error));
        off_t end = ftello(out);
        struct tar_header header = make_header(PARTS[at].name, end - header_at - TAR_BLOCK);
        if (fflush(out) != 0 || pwrite(*fd, &header, sizeof header, header_at) != sizeof header) {
            return fail_errno(error, "cannot write the export");
        }
        header_at = (end + TAR_BLOCK - 1) / TAR_BLOCK * TAR_BLOCK;
    }
    return ftruncate(*fd, header_at + 2 * TAR_BLOCK) == 0
               ? STATUS_OK
               : fail_errno(error, "cannot write the export");
}
