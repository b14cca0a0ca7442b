/*
 * How a proxy asks the gateway about a request or a connection, and tells how it went.
 *
 * Each question has a socket of its own, whose other end goes to the gateway down the proxy's line.
 * Closing that socket withdraws the question.
 */
#pragma once

#include <stdatomic.h>

#include "base/json.h"

/* A body of at most this size, if it is text, stands in the arguments. */
#define QUESTION_INLINE_BODY_LIMIT (256 * KIB)

/* A proxy's way to the gateway, for any of its threads. */
struct question_line {
    int fd;
    atomic_int *held; /* how many questions wait for people. While any does, the clock stands */
};

enum answer_kind {
    ANSWER_REFUSE = 0,
    ANSWER_PASS,       /* go on, and list it with the run */
    ANSWER_SEND,       /* it is an action, which has started: go on once, and report */
    ANSWER_NEEDS_BODY, /* write all of the body to `body_fd`, and ask again with its hash */
};

struct answer {
    enum answer_kind kind;
    int http_status;     /* for the client, with ANSWER_REFUSE */
    struct error reason; /* the same: a sentence that an agent can act on */
    char action[64];     /* the id of the one that it became or joined; or empty */
    json_t *headers;     /* {name: value} to send in place of the client's own; or NULL */
    json_t *scrubbed;    /* the values to take out of the reply; or NULL */
    int body_fd;         /* with ANSWER_NEEDS_BODY: an empty file to write and read. It is the */
    int64_t body_limit;  /* question's, and lasts as long */
};

/* Begin with QUESTION_NONE. */
struct question {
    int socket_fd;
    struct answer answer;
};

#define QUESTION_NONE ((struct question){.socket_fd = -1, .answer = {.body_fd = -1}})

void question_release(struct question *question);
#define AUTO_QUESTION CLEANUP(question_release)

struct question_subject {
    json_t *args;         /* as policy_normalize_by_code() takes them */
    bool lacks_body;      /* it is past the inline limit, and has not been read to its end */
    int client_fd;        /* if its peer hangs up, the question is withdrawn */
    uint16_t client_port; /* in the sandbox, by which a draft finds the call that asks */

    /* Unless NULL: told once people are asked, since the proxy may not live to see the answer. */
    void (*on_held)(void *listener, const char *action, const char *reason);
    void *listener;
};

/*
 * Blocks, for minutes if people are asked, and fills `question->answer`. Any failure is an
 * ANSWER_REFUSE, and so is an approval whose client has just left.
 */
void question_ask(const struct question_line *line, const struct question_subject *subject,
                  struct question *question);

/*
 * After ANSWER_SEND, and each before the client can see it, since the proxy dies with its run. A
 * question that is released without any of these ends as unknown. If its `socket_fd` becomes
 * readable meanwhile, it has been stopped: break it off.
 */
void question_report_unsent(struct question *question, const char *cause);
void question_report_answered(struct question *question, int http_status); /* a connection: 0 */
void question_report_ended(struct question *question, const char *cause);  /* NULL: all went well */
