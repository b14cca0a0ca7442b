/*
 * Finds the few rules that could match a subject, so that a decision's time does not grow with the
 * rest. Private to policy/.
 *
 * Each rule is filed in one trie under the literal starts of one of its conditions: the one that it
 * shares with the fewest other rules. A subject spells out each of its properties, and meets the
 * rules filed along the way. The index only ever narrows: rule_match() has the last word.
 */
#pragma once

#include "policy/rule/rule.h"

struct rule_index {
    struct index_node *nodes;
    size_t node_count;
    struct index_entry *entries;
    size_t entry_count;
    size_t rule_count;
    json_t *argument_keys; /* for each tool, an object whose keys have rules filed under them */
};

/* Fills a zeroed index. Release it after a failure too. */
MUST_CHECK enum status rule_index_build(const struct rule *rules, size_t count,
                                        struct rule_index *index, struct error *error);
void rule_index_release(struct rule_index *index);

typedef void rule_visitor(size_t rule_number, void *context);

/* Visits every rule that could match, in no order and perhaps more than once. */
void rule_index_visit(const struct rule_index *index, const struct subject *subject,
                      rule_visitor *visit, void *context);
