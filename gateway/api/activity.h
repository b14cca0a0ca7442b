/* What the routes that search actions share. */
#pragma once

#include "approvals/query/search.h"
#include "gateway/http/request.h"

#define API_DEFAULT_PAGE 50
#define API_LARGEST_PAGE 500

/* A page of summaries, or a piece of a CSV, ends once it has read this much of arguments. */
#define API_ARGUMENT_BYTES_READ (64 * MIB)

/* The id that the `agent` parameter names: NULL without one, and "" if there is no such agent. */
const char *api_agent_in_query(const struct request *request);

/*
 * Fills a zeroed search from the query, all but its allowance, and keeps an agent to its own
 * actions. The search borrows from the request.
 */
MUST_CHECK enum status api_read_search(const struct request *request, struct search *search,
                                       struct error *error);

/* Which of the words a parameter is; `place` keeps its value if the parameter is absent. */
MUST_CHECK enum status api_query_word(const struct request *request, const char *name,
                                      const char *const *words, size_t count, int *place,
                                      struct error *error);
