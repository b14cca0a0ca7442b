/* A plan's shape and graph, and the filling in of a step. */
#include "policy/plan/plan.h"

#include "policy/plan/placeholder.h"

#define MOST_REFERENCES 1000 /* in a plan */
#define STEP_REASON_LIMIT (16 * KIB)

struct linking {
    struct plan *plan;
    struct plan_step *step;
    size_t reference_count;
};

static enum status find_step(const struct plan *plan, struct slice id, size_t *place,
                             struct error *error)
{
    for (*place = 0; *place < plan->count; (*place)++) {
        if (slice_is(id, plan->steps[*place].id)) {
            return STATUS_OK;
        }
    }
    return fail(error, STATUS_INVALID, "there is no step \"%.*s\"",
                SLICE_PRINT(slice_upto(id, 100)));
}

static enum status read_step(const json_t *written, struct plan *plan, struct error *error)
{
    static const struct json_field fields[] = {
        {"id", KIND_STRING, true, 0},
        {"tool", KIND_STRING, true, 0},
        {"args", KIND_OBJECT, true, 0},
        {"after", KIND_ARRAY | KIND_STRING, false, 0},
        {"reason", KIND_STRING, false, STEP_REASON_LIMIT},
    };
    TRY(json_check_fields(written, fields, COUNT_OF(fields), error));
    struct slice id = json_get_slice(written, "id");
    size_t place = 0;
    TRY(policy_check_label(id, "a step's id", error));
    if (find_step(plan, id, &place, error) == STATUS_OK) {
        return fail(error, STATUS_INVALID, "an earlier step has this id");
    }
    if (plan_is_tool(json_get_text(written, "tool"))) {
        return fail(error, STATUS_INVALID, "a step cannot be a plan");
    }
    plan->steps[plan->count++] = (struct plan_step){
        .id = id.data,
        .tool = json_get_text(written, "tool"),
        .reason = json_get_text(written, "reason"),
        .args = json_object_get(written, "args"),
        .is_known = true,
    };
    return STATUS_OK;
}

static enum status note_source(void *context, const char *reference, json_t **value,
                               struct error *error)
{
    struct linking *linking = context;
    if (++linking->reference_count > MOST_REFERENCES) {
        return fail(error, STATUS_INVALID, "a plan has at most %d references", MOST_REFERENCES);
    }
    size_t place = 0;
    struct slice fields = slice_of(reference);
    struct slice id;
    slice_cut(&fields, '.', &id);
    TRY(find_step(linking->plan, id, &place, error));
    if (fields.length == 0 || slice_is(fields, "status")) {
        plan_set_add(&linking->step->checked, place);
    }
    plan_set_add(&linking->step->sources, place);
    plan_set_add(&linking->step->parents, place);
    linking->step->is_known = false;
    return json_yield(value, json_null(), error);
}

static enum status note_parent(struct linking *linking, const json_t *id, struct error *error)
{
    size_t place = 0;
    if (!json_is_string(id)) {
        return fail(error, STATUS_INVALID, "\"after\" lists the ids of steps");
    }
    TRY(find_step(linking->plan, json_slice(id), &place, error));
    plan_set_add(&linking->step->parents, place);
    return STATUS_OK;
}

static enum status link_step(struct linking *linking, const json_t *after, struct error *error)
{
    struct plan_step *step = linking->step;
    struct placeholder_source source = {.look_up = note_source, .context = linking};
    AUTO_JSON json_t *shape = NULL;
    TRY(placeholder_replace(step->args, &source, &shape, error));
    if (!json_is_object(shape)) {
        return fail(error, STATUS_INVALID, "\"args\" cannot be a placeholder; each argument can");
    }
    step->is_plain = !source.met_any;
    for (size_t at = 0; at < json_array_size(after); at++) {
        TRY(note_parent(linking, json_array_get(after, at), error));
    }
    TRY(json_is_string(after) ? note_parent(linking, after, error) : STATUS_OK);
    step->ancestors = step->parents;
    return STATUS_OK;
}

/* Warshall's closure. */
static enum status find_ancestors(struct plan *plan, struct error *error)
{
    for (size_t via = 0; via < plan->count; via++) {
        for (size_t at = 0; at < plan->count; at++) {
            struct plan_set *ancestors = &plan->steps[at].ancestors;
            for (size_t word = 0; word < COUNT_OF(ancestors->bits) && plan_set_has(ancestors, via);
                 word++) {
                ancestors->bits[word] |= plan->steps[via].ancestors.bits[word];
            }
        }
    }
    for (size_t at = 0; at < plan->count; at++) {
        if (plan_set_has(&plan->steps[at].ancestors, at)) {
            return fail(error, STATUS_INVALID, "step \"%s\" is in a cycle: it depends on itself",
                        plan->steps[at].id);
        }
    }
    return STATUS_OK;
}

enum status plan_read(json_t *args, struct plan *plan, struct error *error)
{
    static const struct json_field fields[] = {{"steps", KIND_ARRAY, true, 0}};
    TRY(json_check_fields(args, fields, COUNT_OF(fields), error));
    const json_t *steps = json_object_get(args, "steps");
    if (json_array_size(steps) == 0 || json_array_size(steps) > PLAN_MOST_STEPS) {
        return fail(error, STATUS_INVALID, "a plan has 1 to %d steps", PLAN_MOST_STEPS);
    }
    for (size_t at = 0; at < json_array_size(steps); at++) {
        const json_t *written = json_array_get(steps, at);
        const char *id = json_get_text(written, "id");
        enum status status = read_step(written, plan, error);
        if (status != STATUS_OK) {
            return id == NULL ? fail_within(error, status, "step %zu", at + 1)
                              : fail_within(error, status, "step \"%.100s\"", id);
        }
    }
    struct linking linking = {.plan = plan};
    for (size_t at = 0; at < plan->count; at++) {
        linking.step = &plan->steps[at];
        enum status status =
            link_step(&linking, json_object_get(json_array_get(steps, at), "after"), error);
        if (status != STATUS_OK) {
            return fail_within(error, status, "step \"%s\"", linking.step->id);
        }
    }
    return find_ancestors(plan, error);
}

struct filling {
    const json_t *results;
    bool rounds; /* a long decimal in a text */
};

static enum status look_up_result(void *context, const char *reference, json_t **value,
                                  struct error *error)
{
    const struct filling *filling = context;
    struct slice fields = slice_of(reference);
    struct slice id;
    slice_cut(&fields, '.', &id);
    json_t *result = json_object_getn(filling->results, id.data, id.length);
    bool is_whole_anyway = slice_is(fields, "exit_code") || slice_is(fields, "status");
    enum status status = STATUS_INVALID;
    if (result == NULL) {
        error_set(error, "that step has no result");
    } else if (json_get_boolean(result, "truncated") && !is_whole_anyway) {
        error_set(error, "the result was cut short at the output limit");
    } else {
        status = placeholder_follow(result, fields, filling->rounds, value, error);
    }
    return status == STATUS_OK ? STATUS_OK : fail_within(error, status, "$ref \"%s\"", reference);
}

static enum status fill(const struct plan_step *step, struct filling filling, json_t **args,
                        struct error *error)
{
    if (step->is_plain) {
        return json_yield(args, json_incref(step->args), error);
    }
    struct placeholder_source source = {.look_up = look_up_result, .context = &filling};
    AUTO_JSON json_t *filled = NULL;
    TRY(placeholder_replace(step->args, &source, &filled, error));

    /* Results can hold what no request may, such as NUL, so it is read as a request would be. */
    AUTO_BUFFER struct buffer text = buffer_make(PLACEHOLDER_TEXT_LIMIT);
    json_append(&text, filled);
    enum status status = buffer_check(&text, error);
    status = status == STATUS_OK ? json_parse_strict(buffer_slice(&text), args, error) : status;
    if (status == STATUS_MALFORMED && json_holds(filled, json_is_long_number)) {
        return fail(error, STATUS_INVALID,
                    "a $ref gives a number that is beyond 2^53-1, or has too many digits to be an "
                    "argument; add \"as\": \"text\" to pass it as a string");
    }
    return status == STATUS_OK ? STATUS_OK : fail_within(error, status, "its arguments");
}

enum status plan_fill(const struct plan_step *step, const json_t *results, json_t **args,
                      struct error *error)
{
    return fill(step, (struct filling){results, false}, args, error);
}

enum status plan_fill_rounding(const struct plan_step *step, const json_t *results, json_t **args,
                               struct error *error)
{
    return fill(step, (struct filling){results, true}, args, error);
}

enum status plan_known_args(const struct policy_profile *profile, const struct plan_step *step,
                            json_t **args, struct error *error)
{
    AUTO_JSON json_t *filled = NULL;
    TRY(plan_fill(step, NULL, &filled, error));
    return policy_normalize(profile, step->tool, filled, args, error);
}

static bool may_share_interpreter(const struct plan *plan, size_t place, size_t other)
{
    const json_t *own = json_object_get(plan->steps[place].args, "interpreter");
    const json_t *theirs = json_object_get(plan->steps[other].args, "interpreter");
    return own != NULL && theirs != NULL &&
           (!json_is_string(own) || !json_is_string(theirs) || json_equal(own, theirs));
}

bool plan_may_inherit_state(const struct plan *plan, size_t place, size_t other)
{
    return plan_set_has(&plan->steps[place].ancestors, other) &&
           may_share_interpreter(plan, place, other);
}

enum status plan_check_order(const struct plan *plan, size_t place, struct error *error)
{
    for (size_t other = 0; other < place; other++) {
        if (may_share_interpreter(plan, place, other) &&
            !plan_may_inherit_state(plan, place, other) &&
            !plan_may_inherit_state(plan, other, place)) {
            return fail(
                error, STATUS_INVALID,
                "steps \"%s\" and \"%s\" may share an interpreter; order them with \"after\"",
                plan->steps[other].id, plan->steps[place].id);
        }
    }
    return STATUS_OK;
}
