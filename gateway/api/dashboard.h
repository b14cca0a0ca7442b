/* The dashboard: the files of web-ui/, served from the binary. */
#pragma once

#include "gateway/http/request.h"

/* Every address of the dashboard gets the same page, whose scripts read the address. */
request_step dashboard_page;

/* /assets/{version}/{folder}/{name} */
request_step dashboard_asset;
