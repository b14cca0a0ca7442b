#include "gateway/upstream/upstream.h"

enum status upstreams_list_tools(const struct gateway *gateway, json_t **tools, struct error *error)
{
    (void)gateway;
    return json_yield(tools, json_array(), error);
}
