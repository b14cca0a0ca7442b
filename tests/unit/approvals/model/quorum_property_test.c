/* quorum_is_met() against a naive count, over generated people, requirements and votes. */
#include "approvals/model/quorum.h"
#include "tests/unit/approvals/fixture.h"

#define PEOPLE 5
#define MOST_RULES 3
#define MOST_VOTES 12

/* The last owns the agent. */
static const char *const NAMES[PEOPLE] = {"alice", "bob", "carol", "dave", "olga"};
static const char *const GROUPS[] = {"red", "green", "blue"};

/* Groups and ways to vote are bits. */
struct world {
    struct person {
        unsigned groups;
        bool is_disabled;
    } then[PEOPLE], now[PEOPLE];
    struct naive_rule {
        unsigned groups;
        unsigned quorum;
        unsigned vias;
        unsigned later_groups;
        unsigned after_minutes;
    } rules[MOST_RULES];
    size_t rule_count;
    size_t asker; /* PEOPLE or more: nobody */
};

static uint64_t seed = 1;

static unsigned below(size_t limit)
{
    return (unsigned)(test_random(&seed) % limit);
}

static void append_bits(struct buffer *out, unsigned bits, const char *const *names, size_t count,
                        const char *separator)
{
    for (size_t at = 0; at < count; at++) {
        if ((bits >> at & 1) != 0) {
            buffer_printf(out, "%s%s", names[at], bits >> at == 1 ? "" : separator);
        }
    }
}

static void append_list(struct buffer *out, const char *key, unsigned bits,
                        const char *const *names, size_t count)
{
    if (bits != 0) {
        buffer_printf(out, ", %s: [", key);
        append_bits(out, bits, names, count, ", ");
        buffer_printf(out, "]");
    }
}

static void draw_policy(struct world *world)
{
    AUTO_BUFFER struct buffer rules = buffer_make(4 * KIB);
    world->rule_count = 1 + below(MOST_RULES);
    for (size_t at = 0; at < world->rule_count; at++) {
        struct naive_rule *rule = &world->rules[at];
        rule->groups = below(8);
        rule->quorum = 1 + below(2);
        rule->vias = below(2) == 0 ? 0 : below(16);
        rule->later_groups = rule->groups == 0 ? 0 : below(8);
        rule->after_minutes = 1 + below(3);
        buffer_printf(&rules, "{id: r%zu, effect: ask, tool: shell, approval: {quorum: %u", at,
                      rule->quorum);
        append_list(&rules, "groups", rule->groups, GROUPS, COUNT_OF(GROUPS));
        append_list(&rules, "via", rule->vias, POLICY_VIA_NAMES, COUNT_OF(POLICY_VIA_NAMES));
        if (rule->later_groups != 0) {
            buffer_printf(&rules, ", escalate: {after: %um", rule->after_minutes);
            append_list(&rules, "groups", rule->later_groups, GROUPS, COUNT_OF(GROUPS));
            buffer_printf(&rules, "}");
        }
        buffer_printf(&rules, "}},");
    }
    AUTO_BUFFER struct buffer policy = buffer_make(4 * KIB);
    buffer_printf(&policy, PROFILE("rules: [%s]"), buffer_text(&rules));
    begin_with(buffer_text(&policy));
}

static void draw_person(const char *name, struct person *person)
{
    bool was_disabled = person->is_disabled;
    person->groups = below(8);
    person->is_disabled = below(6) == 0;
    AUTO_BUFFER struct buffer groups = buffer_make(KIB);
    append_bits(&groups, person->groups, GROUPS, COUNT_OF(GROUPS), " ");
    set_approver(name, buffer_text(&groups));
    if (person->is_disabled != was_disabled) {
        set_disabled(name, person->is_disabled);
    }
}

static struct id draw_world(struct world *world)
{
    draw_policy(world);
    for (size_t at = 0; at < PEOPLE; at++) {
        draw_person(NAMES[at], &world->then[at]);
        world->now[at] = world->then[at];
    }
    world->asker = below(2 * PEOPLE);
    struct id action =
        submit(SHELL("make"), .on_behalf_of = world->asker < PEOPLE ? NAMES[world->asker] : NULL);
    size_t changed = below(PEOPLE);
    draw_person(NAMES[changed], &world->now[changed]);
    return action;
}

static bool fits(const struct person *person, unsigned groups)
{
    return !person->is_disabled && (groups == 0 || (person->groups & groups) != 0);
}

/* `ways` has, for each person, the ways in which they approved. */
static bool is_met_naively(const struct world *world, const unsigned *ways, unsigned minutes)
{
    bool is_met = true;
    for (const struct naive_rule *rule = world->rules; rule < world->rules + world->rule_count;
         rule++) {
        unsigned groups = rule->groups | (minutes >= rule->after_minutes ? rule->later_groups : 0);
        unsigned vias = rule->vias == 0 ? 15 : rule->vias;
        vias |= (vias >> POLICY_VIA_DASHBOARD & 1) << POLICY_VIA_PASSKEY;
        unsigned count = 0;
        for (size_t at = 0; at < PEOPLE - 1; at++) {
            count += at != world->asker && (ways[at] & vias) != 0 &&
                     fits(&world->then[at], groups) && fits(&world->now[at], groups);
        }
        is_met &= count >= rule->quorum;
    }
    return is_met;
}

/* Any votes at all are put on the action, also those that the queue would have refused. */
static bool check_some_votes(const struct world *world, struct action action)
{
    struct vote votes[MOST_VOTES] = {0};
    unsigned ways[PEOPLE] = {0};
    size_t count = 1 + below(MOST_VOTES);
    for (struct vote *cast = votes; cast < votes + count; cast++) {
        size_t person = below(PEOPLE);
        cast->user = id_of(NAMES[person]);
        cast->approves = below(8) != 0;
        cast->gate = below(8) == 0 ? GATE_CHANGES : GATE_RUN;
        cast->via = below(4);
        ways[person] |= cast->approves && cast->gate == GATE_RUN ? 1U << cast->via : 0;
    }
    unsigned minutes = below(4);
    action.gates[GATE_RUN].escalated_ms = minutes * MINUTE_MS;
    action.votes = votes;
    action.vote_count = count - 1;
    const struct quorum_question question = {.gate = GATE_RUN, .new_vote = &votes[count - 1]};
    bool is_met = quorum_is_met(the_transaction()->snapshot, &action, &question);
    assert_int_equal(is_met, is_met_naively(world, ways, minutes));
    return is_met;
}

TEST(a_quorum_is_met_exactly_when_a_naive_count_says_so)
{
    int met = 0;
    for (int round = 0; round < 40; round++) {
        struct world world = {0};
        const struct action *action = load(draw_world(&world));
        for (int attempt = 0; attempt < 200; attempt++) {
            met += check_some_votes(&world, *action);
        }
    }
    assert_in_range(met, 800, 7200);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_quorum_is_met_exactly_when_a_naive_count_says_so),
    };
    return FIXTURE_RUN(tests);
}
