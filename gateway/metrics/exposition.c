#include "gateway/metrics/exposition.h"

#include <stdio.h>

#define MICROSECONDS 1e6

void exposition_family(struct exposition *out, const char *name, const char *type, const char *help)
{
    out->family = name;
    buffer_printf(&out->text, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void append_label(struct buffer *text, char opening, const char *name, const char *value)
{
    buffer_printf(text, "%c%s=\"", opening, name);
    for (; *value != '\0'; value++) {
        if (*value == '\n') {
            buffer_append_text(text, "\\n");
        } else {
            buffer_append_text(text, *value == '"' || *value == '\\' ? "\\" : "");
            buffer_append_byte(text, *value);
        }
    }
    buffer_append_byte(text, '"');
}

static void append_sample(struct exposition *out, const char *suffix, const char *const *labels,
                          const char *bound, double value)
{
    buffer_printf(&out->text, "%s%s", out->family, suffix);
    char opening = '{';
    for (; labels != NULL && labels[0] != NULL; labels += 2) {
        append_label(&out->text, opening, labels[0], labels[1]);
        opening = ',';
    }
    if (bound != NULL) {
        append_label(&out->text, opening, "le", bound);
        opening = ',';
    }
    buffer_printf(&out->text, "%s %.15g\n", opening == '{' ? "" : "}", value);
}

void exposition_sample(struct exposition *out, const char *const *labels, double value)
{
    append_sample(out, "", labels, NULL, value);
}

void exposition_histogram(struct exposition *out, const char *const *labels,
                          const struct histogram *histogram)
{
    uint64_t count = 0;
    for (size_t at = 0; at <= HISTOGRAM_BOUND_COUNT; at++) {
        char bound[24] = "+Inf";
        if (at < HISTOGRAM_BOUND_COUNT) {
            snprintf(bound, sizeof bound, "%g", (double)HISTOGRAM_BOUNDS_US[at] / MICROSECONDS);
        }
        count += histogram->counts[at];
        append_sample(out, "_bucket", labels, bound, (double)count);
    }
    append_sample(out, "_sum", labels, NULL, (double)histogram->sum_us / MICROSECONDS);
    append_sample(out, "_count", labels, NULL, (double)count);
}

void exposition_gauge(struct exposition *out, const char *name, const char *help, double value)
{
    exposition_family(out, name, "gauge", help);
    exposition_sample(out, NULL, value);
}

void exposition_counter(struct exposition *out, const char *name, const char *help, double value)
{
    exposition_family(out, name, "counter", help);
    exposition_sample(out, NULL, value);
}
