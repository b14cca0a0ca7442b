#include "gateway/auth/throttle.h"

#include <ctype.h>

enum status throttle_start(struct throttle *throttle, int64_t burst, int64_t interval_ms,
                           struct error *error)
{
    throttle->burst = burst;
    throttle->interval_ms = interval_ms;
    return random_fill(throttle->key.bytes, HASH_SIZE, error);
}

static _Atomic int64_t *slot_of(struct throttle *throttle, struct slice subject)
{
    struct hasher hasher;
    hasher_start(&hasher);
    hasher_add(&hasher, hash_slice(&throttle->key));
    for (size_t at = 0; at < subject.length; at++) {
        char lowered = (char)tolower((unsigned char)subject.data[at]);
        hasher_add(&hasher, slice_make(&lowered, 1));
    }
    struct hash hash = hasher_finish(&hasher);
    return &throttle->rested_ms[(hash.bytes[0] << 8 | hash.bytes[1]) % THROTTLE_SLOTS];
}

int64_t throttle_take(struct throttle *throttle, struct slice subject, int64_t now_ms)
{
    _Atomic int64_t *slot = slot_of(throttle, subject);
    int64_t rested_ms = atomic_load(slot);
    int64_t later_ms = 0;
    do {
        later_ms = (rested_ms > now_ms ? rested_ms : now_ms) + throttle->interval_ms;
        int64_t wait_ms = later_ms - now_ms - throttle->burst * throttle->interval_ms;
        if (wait_ms > 0) {
            return wait_ms;
        }
    } while (!atomic_compare_exchange_weak(slot, &rested_ms, later_ms));
    return 0;
}

void throttle_refund(struct throttle *throttle, struct slice subject)
{
    atomic_fetch_sub(slot_of(throttle, subject), throttle->interval_ms);
}
