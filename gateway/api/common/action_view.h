/* An action as the caller of a request may see it, over REST and MCP alike. */
#pragma once

#include "gateway/http/request.h"
#include "gateway/render/action.h"

/* Loads `request->action`, if the caller may see it. */
MUST_CHECK enum status api_load_action(struct request *request,
                                       const struct transaction *transaction, const char *id,
                                       struct error *error);

/* The same, perhaps with an `outline` in place of a large set: see queue_load_outline(). */
MUST_CHECK enum status api_load_outline(struct request *request,
                                        const struct transaction *transaction, const char *id,
                                        struct error *error);

/* `request->action` as the caller may see it, with a plan's steps or a call's earlier calls. */
MUST_CHECK enum status api_render_action(const struct request *request, json_t **view,
                                         struct error *error);

/* Whether it is final, or a request by code that is approved and now waits for its agent's retry.
 */
MUST_CHECK enum status api_ends_wait(const struct transaction *transaction,
                                     const struct action *action, bool *ends, struct error *error);

/* The caller, as of the last request_read(). */
struct viewer api_viewer(const struct request *request);

/* Whether the query asks for results as a model should get them: see render/long_output.h. */
MUST_CHECK enum status api_read_output_form(const struct request *request, bool *is_short,
                                            struct error *error);

/* Refuses a `view` other than `outline`. */
MUST_CHECK enum status api_check_view(const struct request *request, struct error *error);
