/* The time of one decision over 10 rules and over 1,000, when the same one applies. */
#include <math.h>
#include <stdio.h>
#include <time.h>

#include "policy/policy.h"

#define ROUNDS 15
#define DECISIONS_PER_ROUND 5000
#define LARGEST_RATIO 2.0

/* In the conditions, # stands for the rule's number. Each action matches rule 7. */
static const struct scene {
    const char *name;
    const char *conditions;
    const char *tool;
    const char *args;
} SCENES[] = {
    {"tools", "tool: tool#, args: {amount: {max: 50}}", "tool7", "{\"amount\": 5}"},
    {"values of one argument", "tool: tool0, args: {customer: c#}", "tool0",
     "{\"customer\": \"c7\"}"},
    {"ranges of one argument", "tool: tool0, args: {amount: {min: #, max: #.5}}", "tool0",
     "{\"amount\": 7.25}"},
    {"programs", "command: program# *", "shell",
     "{\"command\": \"program7 -l src | program7 'a b' >/dev/null\"}"},
    {"words of one program", "command: npm run task#", "shell", "{\"command\": \"npm run task7\"}"},
    {"folders", "tool: read_file, path: src/part#/**", "read_file",
     "{\"path\": \"src/part7/main.c\"}"},
    {"folders at any depth", "path: '**/part#/**'", "read_file",
     "{\"path\": \"src/part7/main.c\"}"},
    {"file endings", "path: '**/*.e#'", "read_file", "{\"path\": \"src/main.e7\"}"},
    {"hosts", "host: '*.site#.example'", "http_request",
     "{\"url\": \"https://api.site7.example/v1\"}"},
    {"paths of one host", "host: api.example, url_path: /v1/thing#/*", "http_request",
     "{\"url\": \"https://api.example/v1/thing7/1\"}"},
};

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static enum status load(const struct scene *scene, int count, struct policy **policy,
                        struct error *error)
{
    AUTO_BUFFER struct buffer text = buffer_make(POLICY_SIZE_LIMIT);
    buffer_append_text(&text, "version: 1\nprofiles:\n p:\n  network: any\n"
                              "  caller_tools: ['tool*']\n  rules:\n");
    for (int at = 0; at < count; at++) {
        buffer_printf(&text, "  - {id: r%d, effect: %s, ", at, POLICY_EFFECT_NAMES[(at + 1) % 3]);
        struct slice rest = slice_of(scene->conditions);
        struct slice part;
        while (slice_cut(&rest, '#', &part)) {
            buffer_printf(&text, "%.*s%d", SLICE_PRINT(part), at);
        }
        buffer_printf(&text, "%.*s}\n", SLICE_PRINT(part));
    }
    return policy_load(buffer_slice(&text), scene->name, policy, NULL, error);
}

static enum status time_round(const struct policy *policy, const char *tool, json_t *args,
                              double *best_ns, struct error *error)
{
    struct policy_action action = {.profile = policy_profile_at(policy, 0), .tool = tool};
    AUTO_JSON json_t *normal = NULL;
    TRY(policy_normalize(action.profile, tool, args, &normal, error));
    action.args = normal;
    double start = now_ns();
    for (int at = 0; at < DECISIONS_PER_ROUND; at++) {
        AUTO_DECISION struct policy_decision decision = {0};
        TRY(policy_decide(policy, &action, NULL, &decision, error));
        if (decision.effect != POLICY_ALLOW) {
            return fail(error, STATUS_INVALID, "%s", decision.reason);
        }
    }
    *best_ns = fmin(*best_ns, (now_ns() - start) / DECISIONS_PER_ROUND);
    return STATUS_OK;
}

static enum status measure(const struct scene *scene, bool *is_met, struct error *error)
{
    AUTO_POLICY struct policy *small = NULL;
    AUTO_POLICY struct policy *large = NULL;
    AUTO_JSON json_t *args = NULL;
    TRY(json_parse_strict(slice_of(scene->args), &args, error));
    TRY(load(scene, 10, &small, error));
    double start = now_ns();
    TRY(load(scene, 1000, &large, error));
    double load_ns = now_ns() - start;
    double small_ns = INFINITY;
    double large_ns = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        TRY(time_round(small, scene->tool, args, &small_ns, error));
        TRY(time_round(large, scene->tool, args, &large_ns, error));
    }
    printf("| %s | %.2f µs | %.2f µs | %.2f | %.0f ms |\n", scene->name, small_ns / 1e3,
           large_ns / 1e3, large_ns / small_ns, load_ns / 1e6);
    *is_met = *is_met && large_ns <= LARGEST_RATIO * small_ns;
    return STATUS_OK;
}

int main(void)
{
    bool is_met = true;
    puts("| Rules differ in | 10 rules | 1,000 rules | Ratio | Loading 1,000 "
         "|\n|---|---|---|---|---|");
    for (size_t at = 0; at < COUNT_OF(SCENES); at++) {
        struct error error = {0};
        if (measure(&SCENES[at], &is_met, &error) != STATUS_OK) {
            fprintf(stderr, "%s: %s\n", SCENES[at].name, error.message);
            return 1;
        }
    }
    printf("The target, a ratio of at most %.0f, is %s.\n", LARGEST_RATIO,
           is_met ? "met" : "MISSED");
    return 0;
}
