/*
 * What a host log gives, on its way to a call's outcome. It is the record's `hosts`, with the
 * causes that the agent is to be told, and with each proxy's requests apart: a draft has one proxy
 * after another, and a later reading of the same one takes the place of an earlier.
 */
#pragma once

#include "base/json.h"

#define HOST_REPORT_REFUSALS "refusals" /* sentences */
#define HOST_REPORT_FAILURES "failures"
#define HOST_REPORT_PARTS "parts" /* {the log's id: {requests?, requests_more?}} */

/* Adds a later report to an earlier one. Whether that has changed. */
bool host_report_merge(json_t *report, json_t *later);

/* Makes it the record's `hosts`, and adds to the `notice` of `result`. Either may be NULL. */
MUST_CHECK enum status host_report_finish(json_t *report, json_t *result, struct error *error);
