#include "tests/fuzz/fuzz.h"

#include <stdio.h>

#include "base/text.h"
#include "tests/fuzz/mutate.h"

static size_t reach_count;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_one(slice_make(data, size));
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    return rand_r(&seed) % 2 == 0 ? mutate_text((char *)data, size, room, &seed)
                                  : LLVMFuzzerMutate(data, size, room);
}

void fuzz_reach(void)
{
    reach_count++;
}

size_t fuzz_reach_count(void)
{
    return reach_count;
}

void fuzz_fail(const char *file, int line, const char *claim)
{
    fprintf(stderr, "%s:%d: failed: %s\n", file, line, claim);
    abort();
}

bool fuzz_accepted(enum status status, const struct error *error, const char *file, int line)
{
    if (status == STATUS_OK) {
        return true;
    }
    if (status_is_fault(status)) {
        fuzz_fail(file, line, error->message);
    }
    if (error->message[0] == '\0' || !text_is_valid(slice_of(error->message))) {
        fuzz_fail(file, line, "a refusal has a message in UTF-8");
    }
    return false;
}

struct slice fuzz_next_part(struct slice *rest)
{
    static const char DIVIDER[] = "\n%%\n";
    const char *divider = memmem(rest->data, rest->length, DIVIDER, strlen(DIVIDER));
    size_t length = divider == NULL ? rest->length : (size_t)(divider - rest->data);
    struct slice part = slice_upto(*rest, length);
    *rest = slice_from(*rest, length + strlen(DIVIDER));
    return part;
}

struct slice fuzz_next_line(struct slice *rest)
{
    struct slice line;
    slice_cut(rest, '\n', &line);
    return line;
}

void fuzz_named_reader(struct slice input, const struct fuzz_reader *readers, size_t count)
{
    struct slice name = fuzz_next_line(&input);
    for (size_t at = 0; at < count; at++) {
        if (slice_is(name, readers[at].name)) {
            readers[at].check(input);
        }
    }
}

bool fuzz_contains(struct slice text, const char *wanted)
{
    return memmem(text.data, text.length, wanted, strlen(wanted)) != NULL;
}
