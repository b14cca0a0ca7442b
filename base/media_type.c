#include "base/media_type.h"

#include <strings.h>

#include "base/error.h"

#define SIGNATURE(bytes)         \
    {                            \
        bytes, sizeof(bytes) - 1 \
    }

/* In a signature, "?" is any byte. Among formats that share one, the most general comes first. */
static const struct media_type {
    const char *extension;
    const char *name;
    struct slice signature;
} MEDIA_TYPES[] = {
    {".png", "image/png", SIGNATURE("\x89PNG\r\n")},
    {".jpg", "image/jpeg", SIGNATURE("\xFF\xD8\xFF")},
    {".jpeg", "image/jpeg", SIGNATURE("\xFF\xD8\xFF")},
    {".gif", "image/gif", SIGNATURE("GIF8")},
    {".webp", "image/webp", SIGNATURE("RIFF????WEBP")},
    {".wav", "audio/wav", SIGNATURE("RIFF????WAVE")},
    {".pdf", "application/pdf", SIGNATURE("%PDF-")},
    {".zip", "application/zip", SIGNATURE("PK")},
    {".gz", "application/gzip", SIGNATURE("\x1F\x8B")},
    {".xz", "application/x-xz",
     SIGNATURE("\xFD"
               "7zXZ")},
    {".zst", "application/zstd", SIGNATURE("\x28\xB5\x2F\xFD")},
    {".xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", SIGNATURE("PK")},
    {".parquet", "application/vnd.apache.parquet", SIGNATURE("PAR1")},
    {".sqlite", "application/vnd.sqlite3", SIGNATURE("SQLite format 3")},
    {".woff", "font/woff", SIGNATURE("wOFF")},
    {".woff2", "font/woff2", SIGNATURE("wOF2")},
    {".wasm", "application/wasm", SIGNATURE("\0asm")},
    {".so", "application/x-elf", SIGNATURE("\177ELF")},
    {".exe", "application/vnd.microsoft.portable-executable", SIGNATURE("MZ")},
    {".svg", "image/svg+xml", SIGNATURE("")},
    {".html", "text/html", SIGNATURE("")},
    {".json", "application/json", SIGNATURE("")},
    {".xml", "application/xml", SIGNATURE("")},
    {".csv", "text/csv", SIGNATURE("")},
    {".tsv", "text/tab-separated-values", SIGNATURE("")},
    {".md", "text/markdown", SIGNATURE("")},
    {".txt", "text/plain", SIGNATURE("")},
    {".log", "text/plain", SIGNATURE("")},
};

static bool has_signature(struct slice start, struct slice signature)
{
    size_t at = 0;
    while (at < signature.length && at < start.length &&
           (signature.data[at] == '?' || signature.data[at] == start.data[at])) {
        at++;
    }
    return at == signature.length;
}

const char *media_type_of_bytes(struct slice start)
{
    for (size_t i = 0; i < COUNT_OF(MEDIA_TYPES); i++) {
        if (MEDIA_TYPES[i].signature.length > 0 && has_signature(start, MEDIA_TYPES[i].signature)) {
            return MEDIA_TYPES[i].name;
        }
    }
    return NULL;
}

const char *media_type_of_file(const char *name, struct slice start)
{
    const char *extension = strrchr(name, '.');
    for (size_t i = 0; extension != NULL && i < COUNT_OF(MEDIA_TYPES); i++) {
        if (strcasecmp(extension, MEDIA_TYPES[i].extension) == 0 &&
            has_signature(start, MEDIA_TYPES[i].signature)) {
            return MEDIA_TYPES[i].name;
        }
    }
    return MEDIA_TYPE_UNKNOWN;
}
