/*
 * The main() of a target that is linked without libFuzzer: NAME_fuzz MUTATIONS FILE...
 *
 * Runs each file as it is, and then so many mutations of it, which are the same on every run.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>

#include "base/file.h"
#include "tests/fuzz/fuzz.h"

#define MOST_CHANGES 4

static unsigned random_state;
static struct slice current_input;

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room)
{
    if (size == 0) {
        return 0;
    }
    size_t at = (size_t)rand_r(&random_state) % size;
    uint8_t neighbour = data[(size_t)rand_r(&random_state) % size];
    switch (rand_r(&random_state) % 4) {
    case 0:
        data[at] = (uint8_t)rand_r(&random_state);
        return size;
    case 1:
        memmove(data + at, data + at + 1, size - at - 1);
        return size - 1;
    case 2:
        return at;
    default:
        size += size < room;
        memmove(data + at + 1, data + at, size - at - 1);
        data[at] = neighbour;
        return size;
    }
}

static void show_input(int signal_number)
{
    (void)signal_number;
    static const char HEADING[] = "The input was:\n";
    if (write(STDERR_FILENO, HEADING, strlen(HEADING)) < 0 ||
        write(STDERR_FILENO, current_input.data, current_input.length) < 0) {
        _exit(1);
    }
}

/* From an allocation of its exact size, so that a sanitizer sees any read past its end. */
static void run(struct slice input)
{
    AUTO_FREE uint8_t *copy = malloc(input.length > 0 ? input.length : 1);
    insist(copy != NULL);
    memcpy(copy, input.data, input.length);
    current_input = input;
    LLVMFuzzerTestOneInput(copy, input.length);
}

static void run_file(const char *path, uint64_t mutations)
{
    struct error error;
    AUTO_BUFFER struct buffer seed = buffer_make(FUZZ_INPUT_LIMIT);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    insist(fd >= 0);
    insist_ok(file_read_fd(fd, &seed, &error));
    size_t reached_before = fuzz_reach_count();
    run(buffer_slice(&seed));
    if (fuzz_reach_count() == reached_before) {
        fuzz_fail(path, 1, "this seed is refused, so its mutations would test little");
    }

    random_state = 1;
    for (uint64_t round = 0; round < mutations; round++) {
        static uint8_t data[FUZZ_INPUT_LIMIT];
        size_t size = seed.length;
        memcpy(data, buffer_text(&seed), size);
        for (uint64_t change = 0; change <= round % MOST_CHANGES; change++) {
            size = LLVMFuzzerCustomMutator(data, size, sizeof data, rand_r(&random_state));
        }
        run(slice_make(data, size));
    }
}

int main(int count, char **arguments)
{
    uint64_t mutations = 0;
    if (count < 3 || !slice_to_unsigned(slice_of(arguments[1]), UINT32_MAX, &mutations)) {
        fprintf(stderr, "usage: %s MUTATIONS FILE...\n", arguments[0]);
        return 2;
    }
    sigaction(SIGABRT, &(struct sigaction){.sa_handler = show_input}, NULL);
    for (int at = 2; at < count; at++) {
        run_file(arguments[at], mutations);
    }
    printf("%s: %d seeds, each with %s mutations\n", arguments[0], count - 2, arguments[1]);
    return 0;
}
