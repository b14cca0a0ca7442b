/* Decides a request or a connection. Private to policy/. */
#pragma once

#include "policy/decision_builder.h"

MUST_CHECK enum status request_decide(struct decision_builder *builder, enum policy_sender sender,
                                      struct error *error);
