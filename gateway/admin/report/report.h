/* `audit report`: what a verified export says of a period, gathered as it is replayed. */
#pragma once

#include "approvals/audit/verify/verify.h"

#define REPORT_MOST_ROWS 10000 /* of one section; further ones are only counted */

enum report_section {
    REPORT_BROKEN_RULES, /* apart, since anybody can fill the next with refusals */
    REPORT_EXCEPTIONS,
    REPORT_APPROVALS,
    REPORT_DENIALS,
    REPORT_GRANTS,
    REPORT_POLICY,
    REPORT_PEOPLE,
    REPORT_SECTION_COUNT,
};

struct report {
    struct audit_range period;
    json_t *rows[REPORT_SECTION_COUNT]; /* each an array of rows: [record, time, cell...] */
    int64_t row_counts[REPORT_SECTION_COUNT];
    int64_t statuses[ACTION_STATUS_COUNT]; /* of the actions submitted in the period, at the
                                              export's end */
    int64_t http_errors;                   /* those that succeeded, but with a reply from 400 on */
    json_t *agents;                        /* by name: {submitted, held, denied} */
    json_t *voters;                        /* by name: {approved, rejected} */
};

MUST_CHECK enum status report_open(struct report *report, struct error *error);
void report_release(struct report *report);
#define AUTO_REPORT CLEANUP(report_release)

/* A replay_observer's function. */
MUST_CHECK enum status report_observe(void *report, const struct replay_event *event,
                                      struct error *error);

/* One HTML page that loads nothing and runs nothing. */
void report_append_page(struct buffer *out, const struct report *report,
                        const struct verify_report *verified);
