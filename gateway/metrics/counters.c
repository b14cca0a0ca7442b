#include "gateway/metrics/counters.h"

struct counters counters;

void counters_note_commit(const struct transaction *transaction)
{
    for (size_t status = 0; status < ACTION_STATUS_COUNT; status++) {
        counters.arrivals[status] += transaction->arrivals[status];
    }
}
