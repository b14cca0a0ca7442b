#include "approvals/model/id.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/crypto.h"
#include "base/encoding.h"

#define PREFIX_LENGTH 4
#define TIME_DIGITS 12
#define COUNTER_BITS 16

/* Milliseconds and a counter, so that ids made within one millisecond keep their order. */
static uint64_t next_stamp(void)
{
    static _Atomic uint64_t newest;
    uint64_t now = (uint64_t)clock_wall_ms() << COUNTER_BITS;
    uint64_t seen = atomic_load(&newest);
    uint64_t stamp = 0;
    do {
        stamp = seen >> COUNTER_BITS == now >> COUNTER_BITS ? seen + 1 : now;
    } while (!atomic_compare_exchange_weak(&newest, &seen, stamp));
    return stamp;
}

static struct id compose(const char *prefix, uint64_t stamp, uint64_t random)
{
    struct id id;
    snprintf(id.text, sizeof id.text, "%.4s%016" PRIx64 "%016" PRIx64, prefix, stamp, random);
    return id;
}

enum status id_generate(const char *prefix, struct id *id, struct error *error)
{
    uint64_t random = 0;
    TRY(random_draw(&random, sizeof random, error));
    *id = compose(prefix, next_stamp(), random);
    return STATUS_OK;
}

bool id_is_valid(const char *prefix, struct slice text)
{
    unsigned char bytes[(ID_LENGTH - PREFIX_LENGTH) / 2];
    return slice_starts_with(text, prefix) &&
           hex_decode(slice_from(text, PREFIX_LENGTH), bytes, sizeof bytes);
}

struct id id_from(const char *text)
{
    struct id id = {0};
    slice_copy_into(slice_of(text), id.text, sizeof id.text);
    return id;
}

struct id id_floor(const char *prefix, int64_t wall_ms)
{
    return compose(prefix, (uint64_t)(wall_ms < 0 ? 0 : wall_ms) << COUNTER_BITS, 0);
}

int64_t id_time_ms(const struct id *id)
{
    char digits[TIME_DIGITS + 1] = {0};
    memcpy(digits, id->text + PREFIX_LENGTH, TIME_DIGITS);
    return strtoll(digits, NULL, 16);
}
