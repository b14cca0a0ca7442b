#include "gateway/metrics/counters.h"

struct meters meters;

void meters_note_commit(const struct transaction *transaction)
{
    for (size_t status = 0; status < ACTION_STATUS_COUNT; status++) {
        meters.arrivals[status] += transaction->arrivals[status];
    }
}
