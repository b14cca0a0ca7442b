#include "gateway/runtime/health.h"
#include "gateway/api/api.h"
#include "gateway/api/common/services.h"
#include "gateway/pipeline/runners.h"

enum status api_health(struct request *request, struct error *error)
{
    return request_reply(request, MHD_HTTP_OK, "application/json", slice_of("{\"ok\":true}\n"),
                         error);
}

/* The route is public, so it names the part that is down and keeps the cause for the log. */
static enum status probe(struct request *request, struct error *error)
{
    const struct services *services = request->services;
    AUTO_TRANSACTION struct transaction transaction = {0};
    if (runners_are_draining(services->runners)) {
        return fail(error, STATUS_UNAVAILABLE, "the gateway is stopping");
    }
    /* The writer's health first: a database that hangs would hold the read up too. */
    if (!health_of_writer(services->health) ||
        request_read(request, &transaction, error) != STATUS_OK) {
        return fail(error, STATUS_UNAVAILABLE, "the log cannot be written");
    }
    if (!health_of_executor(services->health)) {
        return fail(error, STATUS_UNAVAILABLE, "the executor does not answer");
    }
    return STATUS_OK;
}

enum status api_readiness(struct request *request, struct error *error)
{
    return request_work(request, probe, api_health, error);
}
