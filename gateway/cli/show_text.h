/* Labelled fields and numbered lines, laid out so that an agent's text cannot pass for ours. */
#pragma once

#include "approvals/audit/record.h"
#include "gateway/cli/print.h"

#define SHOW_LARGEST_TEXT AUDIT_PAYLOAD_LIMIT

/* On one line, whatever it holds. These print nothing for what is empty. */
void show_field(const char *label, enum print_style style, struct slice text);
void show_value(const char *label, const json_t *value);

/* An array of strings, with commas. */
void show_list(const char *label, enum print_style style, const json_t *strings);

/* Each line behind a gutter. */
void show_lines(struct slice text);
void show_file(struct slice content);
void show_block(struct slice title, struct slice text);

/* A block for each member of a tool's arguments, so that code reads as code. */
void show_arguments(const char *tool, const json_t *args);

/* What a run can reach. */
void show_context(const json_t *context);

void show_append_joined(struct buffer *out, const json_t *strings, const char *separator);
