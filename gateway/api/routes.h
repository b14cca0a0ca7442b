/* The route table. */
#pragma once

#include "gateway/http/route.h"

extern const struct route ROUTES[];
extern const size_t ROUTE_COUNT;
