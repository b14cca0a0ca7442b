#include "gateway/cli/draft_person.h"

#include "approvals/model/id.h"
#include "base/url.h"
#include "gateway/cli/pager.h"
#include "gateway/cli/print.h"
#include "gateway/cli/show_calls.h"
#include "gateway/cli/show_changes.h"

bool draft_person_is_meant(const struct cli_call *call, const char *named)
{
    return cli_has(call, "agent") || id_is_valid(ID_DRAFT, slice_of(named));
}

/* `rest` follows the draft in the route. */
static enum status ask(const struct cli_call *call, struct client *client, const char *named,
                       const char *rest, const json_t *body, json_t **reply, struct error *error)
{
    AUTO_BUFFER struct buffer address = buffer_make(4 * KIB);
    url_append_escaped(&address, slice_of(named));
    buffer_append_text(&address, rest);
    if (cli_has(call, "agent")) {
        buffer_append_text(&address, "?agent=");
        url_append_escaped(&address, slice_of(cli_value(call, "agent")));
    }
    TRY(buffer_check(&address, error));
    return client_call(client, body, reply, error, "/v1/drafts/%s", buffer_text(&address));
}

static enum status say_done(const struct cli_call *call, const json_t *draft, const char *words,
                            struct error *error)
{
    if (cli_has(call, "json")) {
        return print_json(draft, error);
    }
    print_styled(stdout, PRINT_PLAIN, "The draft %s of %s is %s.\n",
                 json_get_slice(draft, "name").data, json_get_slice(draft, "agent").data, words);
    return STATUS_OK;
}

static enum status print_look(struct showing *showing, const json_t *draft, const json_t *look,
                              struct error *error)
{
    print_styled(stdout, PRINT_PLAIN, "The draft %s of %s is %s. Its changes as of %s:\n",
                 json_get_slice(draft, "name").data, json_get_slice(draft, "agent").data,
                 json_get_slice(draft, "state").data, json_get_slice(look, "taken_at").data);
    if (json_get_text(look, "notice") != NULL) {
        print_visible(stdout, PRINT_WARNING, json_get_slice(look, "notice"), TEXT_ONE_LINE);
        putchar('\n');
    }
    if (json_get_integer(json_object_get(look, "change_totals"), "files") == 0) {
        puts("No file has changed.");
    }
    TRY(show_risks(look, error));
    show_file_list(look);
    show_draft_processes(look);
    TRY(show_draft_calls(showing->client, "drafts", json_get_slice(draft, "id").data, error));
    return show_diffs_and_git(showing, look, error);
}

enum status draft_person_show(struct cli_call *call, const char *named, struct error *error)
{
    AUTO_CLIENT struct client client = {0};
    AUTO_JSON json_t *body = NULL;
    AUTO_JSON json_t *draft = NULL;
    AUTO_JSON json_t *look = NULL;
    TRY(client_open(CLIENT_PERSON, &client, error));
    TRY(json_yield(&body, json_object(), error));
    TRY(ask(call, &client, named, "", NULL, &draft, error));
    TRY(ask(call, &client, named, "/looks", body, &look, error));
    struct showing showing = {.client = &client,
                              .base = json_get_slice(look, "base").data,
                              .paths = cli_values(call, "path"),
                              .has_files = true};
    TRY(show_load_changes(&showing, look, error));
    if (cli_has(call, "json")) {
        return print_json(look, error);
    }
    TRY(pager_start(error));
    return pager_finish(print_look(&showing, draft, look, error), NULL, error);
}

enum status draft_person_stop(struct cli_call *call, const char *named, struct error *error)
{
    AUTO_JSON json_t *body = json_pack("{ss*}", "comment", cli_value(call, "comment"));
    if (body == NULL || json_object_size(body) != (size_t)cli_has(call, "comment")) {
        return cli_misuse(call, error, "--comment takes UTF-8 text");
    }
    AUTO_CLIENT struct client client = {0};
    AUTO_JSON json_t *draft = NULL;
    TRY(client_open(CLIENT_PERSON, &client, error));
    TRY(ask(call, &client, named, "/stop", body, &draft, error));
    return say_done(call, draft, "stopped, and keeps its files", error);
}

enum status draft_person_discard(struct cli_call *call, const char *named, struct error *error)
{
    AUTO_CLIENT struct client client = {0};
    AUTO_JSON json_t *draft = NULL;
    TRY(client_open(CLIENT_PERSON, &client, error));
    client.method = "DELETE";
    TRY(ask(call, &client, named, "", NULL, &draft, error));
    return say_done(call, draft, "discarded", error);
}
