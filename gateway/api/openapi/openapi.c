/*
 * /openapi.json: the YAML files of this folder, laid over one another. Who may call an operation,
 * and the problems that any can answer with, are added from the route table.
 */
#include <pthread.h>
#include <strings.h>

#include "base/file.h"
#include "base/version.h"
#include "base/yaml.h"
#include "gateway/api/api.h"
#include "gateway/api/routes.h"

FILE_EMBED(common_part, "gateway/api/openapi/common.yaml")
FILE_EMBED(action_part, "gateway/api/openapi/action.yaml")
FILE_EMBED(changes_part, "gateway/api/openapi/changes.yaml")
FILE_EMBED(agents_part, "gateway/api/openapi/agents.yaml")
FILE_EMBED(long_tasks_part, "gateway/api/openapi/long_tasks.yaml")
FILE_EMBED(drafts_part, "gateway/api/openapi/drafts.yaml")
FILE_EMBED(approving_part, "gateway/api/openapi/approving.yaml")
FILE_EMBED(oversight_part, "gateway/api/openapi/oversight.yaml")
FILE_EMBED(admin_part, "gateway/api/openapi/admin.yaml")
FILE_EMBED(browser_part, "gateway/api/openapi/browser.yaml")

/* Built on first use, and kept until the process ends. */
static struct {
    pthread_mutex_t lock;
    char *text;
} document = {.lock = PTHREAD_MUTEX_INITIALIZER};

static enum status add_part(json_t *whole, struct slice text, struct error *error)
{
    AUTO_YAML struct yaml_file file = {0};
    AUTO_JSON json_t *part = NULL;
    TRY(yaml_parse(text, "openapi", &file, error));
    TRY(yaml_to_json(file.root, &part, error));
    return json_object_update_recursive(whole, part) == 0 ? STATUS_OK : fail_memory(error);
}

static json_t *security_of(unsigned roles)
{
    if ((roles & ROUTE_PUBLIC) != 0) {
        return json_array();
    }
    return (roles & ~ROUTE_STREAMS_BODY) == ROLE_AGENT
               ? json_pack("[{s[]}]", "token")
               : json_pack("[{s[]} {s[]}]", "token", "session");
}

static enum status put_access(json_t *operation, unsigned roles, struct error *error)
{
    /* An operation whose handler asks for more than the table does says so in its file. */
    if (json_object_get(operation, "security") == NULL) {
        TRY(json_put(operation, "security", security_of(roles), error));
    }
    return (roles & (ROUTE_PUBLIC | ROUTE_ANY_TOKEN)) != 0
               ? STATUS_OK
               : json_put(operation, "x-roles", roles_to_json(roles), error);
}

static enum status complete(json_t *operation, const struct route *route, struct error *error)
{
    static const char *const failures[] = {"4XX", "5XX"};
    json_t *responses = json_object_get(operation, "responses");
    for (size_t at = 0; at < COUNT_OF(failures); at++) {
        if (json_object_get(responses, failures[at]) == NULL) {
            TRY(json_put(responses, failures[at],
                         json_pack("{ss}", "$ref", "#/components/responses/Problem"), error));
        }
    }
    return put_access(operation, route->roles, error);
}

static enum status build(char **text, struct error *error)
{
    const struct slice parts[] = {
        common_part(), action_part(),    changes_part(),   agents_part(), long_tasks_part(),
        drafts_part(), approving_part(), oversight_part(), admin_part(),  browser_part()};
    AUTO_JSON json_t *whole = json_object();
    for (size_t at = 0; at < COUNT_OF(parts); at++) {
        TRY(add_part(whole, parts[at], error));
    }
    TRY(json_put(json_object_get(whole, "info"), "version", json_string(ASSENT_VERSION), error));
    for (const struct route *route = ROUTES; route < ROUTES + ROUTE_COUNT; route++) {
        const char *method = NULL;
        json_t *operation = NULL;
        json_object_foreach (json_object_get(json_object_get(whole, "paths"), route->path), method,
                             operation) {
            if (strcasecmp(method, route->method) == 0) {
                TRY(complete(operation, route, error));
            }
        }
    }
    AUTO_BUFFER struct buffer out = buffer_make(MIB);
    json_append(&out, whole);
    return buffer_take(&out, text, error);
}

enum status api_openapi(struct request *request, struct error *error)
{
    pthread_mutex_lock(&document.lock);
    enum status status = document.text == NULL ? build(&document.text, error) : STATUS_OK;
    const char *text = document.text;
    pthread_mutex_unlock(&document.lock);
    TRY(status);
    return request_reply_lasting(request, "application/json", slice_of(text), error);
}
