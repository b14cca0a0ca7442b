#define OPENSSL_SUPPRESS_DEPRECATED /* the newer calls load a provider, in each process */
#define ZLIB_CONST

#include "sandbox/review/patch.h"

#include <openssl/sha.h>
#include <stdio.h>
#include <sys/stat.h>
#include <zlib.h>

#define HEADING_LIMIT (64 * KIB)
#define LINE_BYTES 52

/* Larger binaries are seldom worth the time: most are compressed already. */
#define DEFLATED_LIMIT MIB

static unsigned git_mode_of(mode_t mode)
{
    if (!S_ISREG(mode)) {
        return mode & S_IFMT;
    }
    return (mode & S_IXUSR) != 0 ? 0100755 : 0100644;
}

static bool needs_escape(unsigned char byte)
{
    return byte < ' ' || byte > '~' || byte == '"' || byte == '\\';
}

void patch_append_name(struct buffer *out, const char *prefix, const char *path)
{
    bool is_quoted = false;
    for (const char *at = path; *at != '\0'; at++) {
        is_quoted |= needs_escape((unsigned char)*at);
    }
    buffer_printf(out, "%s%s", is_quoted ? "\"" : "", prefix);
    for (const char *at = path; *at != '\0'; at++) {
        if (*at == '"' || *at == '\\') {
            buffer_printf(out, "\\%c", *at);
        } else if (needs_escape((unsigned char)*at)) {
            buffer_printf(out, "\\%03o", (unsigned char)*at);
        } else {
            buffer_append_byte(out, *at);
        }
    }
    buffer_append_text(out, is_quoted ? "\"" : "");
}

/* A tab ends a name that has spaces. */
static void append_label(struct buffer *out, const char *sign, const char *prefix,
                         const struct patch_side *side)
{
    buffer_append_text(out, sign);
    if (side->mode == 0) {
        buffer_append_text(out, "/dev/null\n");
        return;
    }
    patch_append_name(out, prefix, side->path);
    buffer_append_text(out, strchr(side->path, ' ') == NULL ? "\n" : "\t\n");
}

static void append_id(struct buffer *out, const struct patch_side *side,
                      const struct patch_side *other)
{
    if (side->mode == 0) {
        buffer_printf(out, "%0*d",
                      other->id == NULL ? 2 * SHA_DIGEST_LENGTH : (int)strlen(other->id), 0);
        return;
    }
    if (side->id != NULL) {
        buffer_append_text(out, side->id);
        return;
    }
    char head[32];
    unsigned char id[SHA_DIGEST_LENGTH];
    const int length = snprintf(head, sizeof head, "blob %zu", side->content.length);
    SHA_CTX state;
    SHA1_Init(&state);
    SHA1_Update(&state, head, (size_t)length + 1);
    SHA1_Update(&state, side->content.data, side->content.length);
    SHA1_Final(id, &state);
    for (size_t i = 0; i < sizeof id; i++) {
        buffer_printf(out, "%02x", id[i]);
    }
}

void patch_append_labels(struct buffer *out, const struct patch *patch)
{
    append_label(out, "--- ", "a/", &patch->old);
    append_label(out, "+++ ", "b/", &patch->new);
}

bool patch_append_heading(struct buffer *out, const struct patch *patch)
{
    buffer_append_text(out, "diff --git ");
    patch_append_name(out, "a/", patch->old.path);
    buffer_append_byte(out, ' ');
    patch_append_name(out, "b/", patch->new.path);
    buffer_append_byte(out, '\n');
    const size_t bare_length = out->length;
    const unsigned old = git_mode_of(patch->old.mode);
    const unsigned new = git_mode_of(patch->new.mode);
    if (old == 0 || new == 0) {
        buffer_printf(out, "%s file mode %06o\n", old == 0 ? "new" : "deleted", old | new);
    } else if (old != new) {
        buffer_printf(out, "old mode %06o\nnew mode %06o\n", old, new);
    }
    if (strcmp(patch->old.path, patch->new.path) != 0) {
        buffer_printf(out, "similarity index %d%%\nrename from ", patch->similarity);
        patch_append_name(out, "", patch->old.path);
        buffer_append_text(out, "\nrename to ");
        patch_append_name(out, "", patch->new.path);
        buffer_append_byte(out, '\n');
    }
    return out->length > bare_length;
}

static void append_index(struct buffer *out, const struct patch *patch)
{
    buffer_append_text(out, "index ");
    append_id(out, &patch->old, &patch->new);
    buffer_append_text(out, "..");
    append_id(out, &patch->new, &patch->old);
    if (git_mode_of(patch->old.mode) == git_mode_of(patch->new.mode)) {
        buffer_printf(out, " %06o", git_mode_of(patch->new.mode));
    }
    buffer_append_byte(out, '\n');
}

/* A letter for the number of bytes, and five digits of base 85 for each four of them. */
static bool write_binary_line(const unsigned char *bytes, size_t count, struct text_sink sink)
{
    static const char DIGITS[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
                                 "!#$%&()*+-;<=>?@^_`{|}~";
    char line[2 + LINE_BYTES / 4 * 5] = {DIGITS[9 + count]};
    size_t length = 1;
    for (size_t at = 0; at < count; at += 4, length += 5) {
        uint32_t group = 0;
        for (size_t i = at; i < at + 4; i++) {
            group = group << 8 | (i < count ? bytes[i] : 0);
        }
        for (size_t i = 5; i-- > 0; group /= 85) {
            line[length + i] = DIGITS[group % 85];
        }
    }
    line[length] = '\n';
    return sink.write(sink.context, slice_make(line, length + 1));
}

static enum status write_binary(struct slice content, struct text_sink sink, struct error *error)
{
    CLEANUP(deflateEnd) z_stream stream = {0};
    if (deflateInit(&stream, content.length > DEFLATED_LIMIT ? Z_NO_COMPRESSION : Z_BEST_SPEED) !=
        Z_OK) {
        return fail_memory(error);
    }
    bool is_wanted = true;
    for (int result = Z_OK; result == Z_OK && is_wanted;) {
        unsigned char bytes[256 * LINE_BYTES];
        stream.next_in = (const unsigned char *)content.data;
        stream.avail_in = (uInt)slice_upto(content, MIB).length;
        stream.next_out = bytes;
        stream.avail_out = sizeof bytes;
        result = deflate(&stream, stream.avail_in == content.length ? Z_FINISH : Z_NO_FLUSH);
        if (result != Z_OK && result != Z_STREAM_END) {
            return fail(error, STATUS_SYSTEM, "cannot compress it");
        }
        content = slice_from(content, (size_t)((const char *)stream.next_in - content.data));
        const size_t count = sizeof bytes - stream.avail_out;
        for (size_t at = 0; at < count && is_wanted; at += LINE_BYTES) {
            is_wanted = write_binary_line(bytes + at,
                                          count - at < LINE_BYTES ? count - at : LINE_BYTES, sink);
        }
    }
    sink.write(sink.context, slice_of("\n"));
    return STATUS_OK;
}

enum status patch_write(const struct patch *patch, struct text_sink sink, struct error *error)
{
    AUTO_BUFFER struct buffer heading = buffer_make(HEADING_LIMIT);
    if (!patch_append_heading(&heading, patch) && patch->diff != NULL && patch->diff->count == 0) {
        return buffer_check(&heading, error);
    }
    if (patch->diff == NULL) {
        append_index(&heading, patch);
        buffer_printf(&heading, "GIT binary patch\nliteral %zu\n", patch->new.content.length);
    } else if (patch->diff->count > 0) {
        if (!S_ISREG(patch->old.mode) && !S_ISREG(patch->new.mode)) {
            append_index(&heading, patch);
        }
        patch_append_labels(&heading, patch);
    }
    TRY(buffer_check(&heading, error));
    if (!sink.write(sink.context, buffer_slice(&heading))) {
        return STATUS_OK;
    }
    if (patch->diff == NULL) {
        return write_binary(patch->new.content, sink, error);
    }
    hunks_write(patch->diff, sink);
    return STATUS_OK;
}
