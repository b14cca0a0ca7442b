/* The replies to `/changes`, `/patch` and `/file`, for an action or for a look at a draft. */
#pragma once

#include "gateway/api/change_source.h"
#include "gateway/http/download.h"
#include "gateway/http/stream.h"

/* The start of the request's state. The functions below run on a worker. */
struct change_reply {
    struct change_source source; /* open, on the part that the query names */
    const char *name;            /* of the whole patch as a download, without its ending */

    /* For the source's readers: the one that is open while a later piece is made. */
    const struct transaction *transaction;

    /* Its own. */
    struct stream stream;
    struct review_reader reader;
    struct buffer excerpt;
    struct download_range range; /* what is left to send of either */
    size_t next_place;           /* in a whole patch */
};

void change_reply_release(struct change_reply *reply);

request_step change_reply_list, change_reply_patch, change_reply_file;
