/* Reading a request: headers, the query and the body. */
#include <inttypes.h>

#include "gateway/http/request.h"

const char *request_header(const struct request *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

const char *request_query(const struct request *request, const char *name)
{
    const char *value =
        MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, name);
    return value == NULL || value[0] == '\0' ? NULL : value;
}

enum status request_query_integer(const struct request *request, const char *name, int64_t least,
                                  int64_t most, int64_t *number, struct error *error)
{
    const char *digits = request_query(request, name);
    uint64_t value = 0;
    if (digits == NULL) {
        return STATUS_OK;
    }
    if (!slice_to_unsigned(slice_of(digits), (uint64_t)most, &value) || (int64_t)value < least) {
        return fail(error, STATUS_INVALID,
                    "\"%s\" must be a whole number from %" PRId64 " to %" PRId64, name, least,
                    most);
    }
    *number = (int64_t)value;
    return STATUS_OK;
}

enum status request_query_range(const struct request *request, struct audit_range *range,
                                struct error *error)
{
    return audit_range_parse(request_query(request, "from"), request_query(request, "to"), range,
                             error);
}

enum status request_parse(struct request *request, const struct json_field *fields, size_t count,
                          struct error *error)
{
    TRY(request->body.length == 0
            ? json_yield(&request->json, json_object(), error)
            : json_parse_strict(buffer_slice(&request->body), &request->json, error));
    return json_check_fields(request->json, fields, count, error);
}

uint64_t request_declared_bytes(const struct request *request)
{
    uint64_t declared = 0;
    slice_to_unsigned(slice_of(request_header(request, MHD_HTTP_HEADER_CONTENT_LENGTH)), UINT64_MAX,
                      &declared);
    return declared;
}
