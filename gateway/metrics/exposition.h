/* Prometheus's text format. */
#pragma once

#include "base/buffer.h"
#include "gateway/metrics/histogram.h"

#define EXPOSITION_MEDIA_TYPE "text/plain; version=0.0.4; charset=utf-8"

struct exposition {
    struct buffer text;
    const char *family; /* which the samples that follow belong to */
};

/* `type` is counter, gauge or histogram. */
void exposition_family(struct exposition *out, const char *name, const char *type,
                       const char *help);

/* `labels` holds each name and then its value, and ends in NULL; or is NULL. */
void exposition_sample(struct exposition *out, const char *const *labels, double value);
void exposition_histogram(struct exposition *out, const char *const *labels,
                          const struct histogram *histogram);

#define LABELS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* A family of one sample. */
void exposition_gauge(struct exposition *out, const char *name, const char *help, double value);
void exposition_counter(struct exposition *out, const char *name, const char *help, double value);
