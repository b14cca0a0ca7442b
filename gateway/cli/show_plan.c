#include "gateway/cli/show_plan.h"

#include "approvals/run/plan_forecast.h"
#include "gateway/cli/show_text.h"
#include "gateway/render/outcome.h"
#include "policy/tool.h"

static enum status show_preview(struct showing *showing, const char *step, const json_t *preview,
                                struct error *error)
{
    AUTO_BUFFER struct buffer part = buffer_make(KIB);
    buffer_printf(&part, "previews/%s", step);
    TRY(buffer_check(&part, error));
    return show_diffs(showing, part.data, preview, error);
}

enum status show_previews(struct showing *showing, const json_t *plan, struct error *error)
{
    const char *step = NULL;
    json_t *preview = NULL;
    json_object_foreach (json_object_get(plan, "previews"), step, preview) {
        if (json_array_size(preview) > 0) {
            print_styled(stdout, PRINT_STRONG, "\nStep %s\n", step);
            TRY(show_preview(showing, step, preview, error));
        }
    }
    return STATUS_OK;
}

/* Only a step that has not begun has one. */
static void show_forecast(const json_t *forecast)
{
    static const char *const words[COUNT_OF(FORECAST_OUTCOME_NAMES)] = {
        [FORECAST_DECIDED_LATER] = "A vote on the plan does not cover it.",
        [FORECAST_DENIED] = "The policy now denies it.",
        [FORECAST_ASKS] = "It needs a vote of its own.",
        [FORECAST_COVERED] = "The votes on the plan cover it.",
        [FORECAST_GRANTED] = "A grant covers it.",
        [FORECAST_ALLOWED] = "It is allowed.",
    };
    int outcome = text_index_of(json_get_slice(forecast, "outcome"), FORECAST_OUTCOME_NAMES,
                                COUNT_OF(FORECAST_OUTCOME_NAMES));
    show_field("Approval", outcome > FORECAST_ASKS ? PRINT_PLAIN : PRINT_WARNING,
               outcome < 0 ? json_get_slice(forecast, "outcome") : slice_of(words[outcome]));
    show_value("", json_object_get(forecast, "because"));
    show_value("", json_object_get(forecast, "may_ask"));
}

static enum status show_step(struct showing *showing, const json_t *plan, size_t place,
                             struct error *error)
{
    const json_t *step =
        json_array_get(json_object_get(json_object_get(plan, "args"), "steps"), place);
    const json_t *outlook =
        json_array_get(json_object_get(json_object_get(plan, "decision"), "steps"), place);
    const json_t *state = json_array_get(json_object_get(plan, "steps"), place);
    const json_t *action = json_object_get(state, "action");
    const char *id = json_get_slice(step, "id").data;
    const char *tool = json_get_slice(step, "tool").data;
    const json_t *context =
        json_object_get(json_object_get(json_object_get(plan, "context"), "steps"), id);
    const json_t *preview = json_object_get(json_object_get(plan, "previews"), id);
    print_styled(stdout, PRINT_STRONG, "\nStep %s: %s\n", id, tool);
    show_list("After", PRINT_PLAIN, json_object_get(outlook, "after"));
    const char *reason = json_get_text(outlook, "reason");
    show_field("Policy says", PRINT_PLAIN,
               slice_of(reason != NULL ? reason : "It is decided with its real values."));
    show_forecast(json_object_get(state, "forecast"));
    show_value("Agent says", json_object_get(step, "reason"));
    show_value("Action", json_object_get(action, "id"));
    show_field("Status", PRINT_PLAIN, slice_of(outcome_word_of(action).text));
    show_value("Because", json_object_get(action, "error"));
    show_context(context);
    if (preview != NULL && json_array_size(preview) == 0) {
        show_field("Changes", PRINT_PLAIN, slice_of("None: the file holds this already."));
    } else if (preview == NULL && tool_of(tool)->is_change_set &&
               slice_is(json_get_slice(outlook, "effect"), "ask") &&
               json_get_text(context, "workspace") != NULL) {
        show_field("Changes", PRINT_PLAIN,
                   slice_of("Not known yet. A vote on the plan does not cover this step."));
    }
    TRY(show_preview(showing, id, preview, error));
    show_arguments(tool, json_object_get(step, "args"));
    return STATUS_OK;
}

enum status show_steps(struct showing *showing, const json_t *plan, struct error *error)
{
    const json_t *steps = json_object_get(json_object_get(plan, "args"), "steps");
    for (size_t at = 0; at < json_array_size(steps); at++) {
        TRY(show_step(showing, plan, at, error));
    }
    return STATUS_OK;
}
