/* Where a database is: the path of an SQLite file, or a postgresql:// URL. */
#pragma once

#include "base/error.h"
#include "base/list.h"

#define STORE_URL_LIMIT 2048

bool store_location_is_url(const char *location);

/* The message never repeats any of the URL. */
MUST_CHECK enum status store_location_check_url(const char *url, struct error *error);

struct store_name {
    char text[ERROR_MESSAGE_SIZE / 2];
};

/* What messages call it: a URL loses its password and its query. Never print the location. */
struct store_name store_location_name(const char *location);

/* Adds the real path of each file or folder from which libpq may take credentials for the URL. */
MUST_CHECK enum status store_location_credentials(const char *url, struct string_list *paths,
                                                  struct error *error);
