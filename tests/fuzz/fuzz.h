/*
 * What the fuzz targets share. A target only parses: it connects to nothing, and runs nothing that
 * it has read.
 */
#pragma once

#include "base/json.h"

/* The most that an input holds, and room for anything that a target makes of one. */
#define FUZZ_INPUT_LIMIT (16 * KIB)
#define FUZZ_OUTPUT_LIMIT (4 * MIB)

/* Each NAME_fuzz.c defines this. It returns only if every property held. */
void fuzz_one(struct slice input);

/*
 * A target calls this once its input has been accepted in full. Every seed must get that far, so
 * that one which a change of format has left behind does not go unnoticed.
 */
void fuzz_reach(void);
size_t fuzz_reach_count(void);

_Noreturn void fuzz_fail(const char *file, int line, const char *claim);
#define insist(claim) ((claim) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #claim))

/* For a call that must succeed. Both macros use the `struct error error` in scope. */
#define insist_ok(call) \
    ((call) == STATUS_OK ? (void)0 : fuzz_fail(__FILE__, __LINE__, error.message))

/* Whether the call succeeded. Bad input must be refused, never as a fault, and with a message. */
#define accepted(call) (error.message[0] = '\0', fuzz_accepted((call), &error, __FILE__, __LINE__))
bool fuzz_accepted(enum status status, const struct error *error, const char *file, int line);

/* Moves what stands before the next line of "%%" out of `rest`; everything, if there is none. */
struct slice fuzz_next_part(struct slice *rest);

/* Moves the next line out of `rest`, and gives it without its end. */
struct slice fuzz_next_line(struct slice *rest);

struct fuzz_reader {
    const char *name;
    void (*check)(struct slice text);
};

/* Gives the rest of the input to the reader that its first line names. */
void fuzz_named_reader(struct slice input, const struct fuzz_reader *readers, size_t count);

bool fuzz_contains(struct slice text, const char *wanted);

/* libFuzzer's interface. Without libFuzzer, replay.c calls the first two and supplies the third. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
