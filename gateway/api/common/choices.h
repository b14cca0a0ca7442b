/*
 * What the caller could do with an action just now. Each answer comes from the checks that the
 * route itself makes, so that no client has to guess.
 */
#pragma once

#include "gateway/http/request.h"

/* Puts `choices` in the view of the request's action, if that is open and the caller a person. */
MUST_CHECK enum status api_put_choices(const struct request *request, json_t *view,
                                       struct error *error);
