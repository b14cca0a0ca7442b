/* The stdio transport. One thread does all the reading and writing; callers wait for it. */
#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "base/log.h"
#include "base/thread.h"
#include "gateway/mcp/client/answer_scan.h"
#include "gateway/mcp/client/connection.h"
#include "gateway/mcp/client/open_requests.h"
#include "gateway/mcp/client/sanitize.h"
#include "gateway/mcp/protocol.h"
#include "sandbox/service.h"

#define CHUNK_BYTES (64 * KIB)
#define ENDLESS_LINE_BYTES (1024 * MIB)
#define MOST_LETTERS 256
#define COMPLAINT_LIMIT (16 * KIB)
#define MOST_LOGGED_LINES 50 /* between two answers */
#define QUOTED_ANSWER_WAIT_MS 1000

/* All that a server gets of the gateway's environment. */
static const char *const INHERITED[] = {"HOME", "LANG", "LOGNAME", "PATH", "TMPDIR", "TZ", "USER"};

/* A message that is not yet written whole. */
struct letter {
    struct buffer text;
    size_t written;
    int64_t awaited_id; /* or 0 */
    struct letter *next;
};

/* Cuts a stream into lines, in bounded memory: the limit of `line` is that of one. */
struct lines {
    struct buffer line; /* marked as failed if the line is too long, and the rest passed over */
    size_t length;      /* with what is passed over */
    struct answer_scan scan; /* of all of it too */
    bool is_whole;
};

struct process {
    struct mcp_connection connection;
    int wake_fd;
    pthread_t pump;
    bool has_pump;
    atomic_bool is_closing;

    /* The pump's. */
    struct service service;
    struct lines messages;
    struct lines complaints;
    size_t unanswered_bytes; /* with no line counted beyond its limit */
    size_t unanswered_lines;
    size_t logged_lines;

    pthread_mutex_t lock; /* guards the rest */
    struct letter *letters;
    struct open_requests requests;
    struct error fault; /* once the connection is broken */
};

static void remove_letter(struct letter **place)
{
    struct letter *letter = *place;
    *place = letter->next;
    buffer_release(&letter->text);
    free(letter);
}

/* With `pending`, the answer is awaited. */
static enum status post(struct process *process, const json_t *message,
                        struct open_request *pending, struct error *error)
{
    AUTO_BUFFER struct buffer text = buffer_make(MCP_CONNECTION_MESSAGE_LIMIT);
    json_append(&text, message);
    buffer_append_byte(&text, '\n');
    TRY(buffer_check(&text, error));

    HOLD_LOCK(&process->lock);
    if (atomic_load(&process->connection.is_broken)) {
        *error = process->fault;
        return STATUS_UNAVAILABLE;
    }
    struct letter **place = &process->letters;
    for (size_t count = 1; *place != NULL; place = &(*place)->next) {
        if (++count > MOST_LETTERS) {
            return fail(error, STATUS_UNAVAILABLE, "it does not read its input");
        }
    }
    *place = malloc(sizeof **place);
    if (*place == NULL) {
        return fail_memory(error);
    }
    **place = (struct letter){.text = text, .awaited_id = pending == NULL ? 0 : pending->id};
    text = buffer_make(0);
    if (pending != NULL) {
        open_requests_add(&process->requests, pending);
    }
    thread_signal_fd(process->wake_fd);
    return STATUS_OK;
}

static void tell(struct mcp_connection *connection, const json_t *message)
{
    struct error error;
    if (message != NULL && post((struct process *)connection, message, NULL, &error) != STATUS_OK) {
        connection->owner->alert(connection->owner->context);
    }
}

/* A letter that is begun will be finished, so it counts as sent. */
static bool take_back(struct process *process, int64_t id)
{
    for (struct letter **place = &process->letters; *place != NULL; place = &(*place)->next) {
        if ((*place)->awaited_id == id && (*place)->written == 0) {
            remove_letter(place);
            return true;
        }
    }
    return false;
}

static void conclude(struct process *process, struct open_request *pending,
                     struct mcp_request *mcp_request)
{
    HOLD_LOCK(&process->lock);
    if (take_back(process, pending->id)) {
        json_decref(TAKE(pending->answer));
    } else {
        mcp_request->end = pending->answer != NULL ? MCP_REQUEST_ANSWERED : MCP_REQUEST_LOST;
        mcp_request->answer = pending->answer;
    }
    open_requests_remove(&process->requests, pending, mcp_request->end == MCP_REQUEST_LOST);
    if (pending->is_over && mcp_request->end == MCP_REQUEST_LOST) {
        mcp_request->cause = pending->flaw;
    } else if (atomic_load(&process->connection.is_broken)) {
        mcp_request->cause = process->fault;
    }
}

static bool is_open(struct process *process, const struct open_request *pending)
{
    HOLD_LOCK(&process->lock);
    return !pending->is_over && !atomic_load(&process->connection.is_broken);
}

/* A request that is woken and still open had its answer quoted: see take_quotation(). */
static void await_answer(struct process *process, const struct open_request *pending,
                         struct mcp_request *mcp_request)
{
    struct pollfd watched[] = {{.fd = pending->done_fd, .events = POLLIN},
                               {.fd = mcp_request->cancel_fd, .events = POLLIN}};
    bool is_quoted = false;
    for (int wait_ms = 0;
         is_open(process, pending) && (wait_ms = mcp_request_patience_ms(mcp_request)) > 0;) {
        int ready = poll(watched, COUNT_OF(watched), is_quoted ? QUOTED_ANSWER_WAIT_MS : wait_ms);
        if (ready == 0 && is_quoted) {
            error_set(&mcp_request->cause, "it wrote other output before its answer, on the same "
                                           "line; a server must log to standard error");
            return;
        }
        eventfd_t signals = 0;
        is_quoted |= watched[0].revents != 0 && eventfd_read(pending->done_fd, &signals) == 0;
    }
}

static void request(struct mcp_connection *connection, const json_t *message,
                    struct mcp_request *mcp_request)
{
    struct process *process = (struct process *)connection;
    AUTO_CLOSE int done_fd = eventfd(0, EFD_CLOEXEC);
    struct open_request pending = {.id = json_get_integer(message, "id"), .done_fd = done_fd};
    error_set(&mcp_request->cause, "the gateway is out of descriptors");
    if (done_fd < 0 || mcp_request_patience_ms(mcp_request) == 0 ||
        post(process, message, &pending, &mcp_request->cause) != STATUS_OK) {
        return;
    }
    error_set(&mcp_request->cause, "it answered before it was asked");
    await_answer(process, &pending, mcp_request);
    conclude(process, &pending, mcp_request);
}

static void log_words(struct process *process, const char *what, const struct buffer *line)
{
    const char *name = process->connection.owner->settings->name;
    if (++process->logged_lines <= MOST_LOGGED_LINES) {
        struct error words = {"(a line that is too long)"};
        if (line->fault == STATUS_OK) {
            sanitize_quote(process->connection.owner->scrubber, slice_trim(buffer_slice(line)),
                           &words);
        }
        log_info("MCP server %s %s: %s", name, what, words.message);
    }
}

static void deliver(struct process *process, int64_t id, json_t **message, const struct error *flaw)
{
    HOLD_LOCK(&process->lock);
    if (open_requests_answer(&process->requests, id, message, flaw)) {
        process->unanswered_bytes = process->unanswered_lines = process->logged_lines = 0;
    }
}

/*
 * An answer behind other output is not believed, since a log may quote anything. If a proper one is
 * to come at all it is about to, so the request's wait is cut short.
 */
static void take_quotation(struct process *process, int64_t id)
{
    HOLD_LOCK(&process->lock);
    open_requests_wake(&process->requests, id);
}

static void take_parse_error(struct process *process)
{
    HOLD_LOCK(&process->lock);
    open_requests_note_parse_error(&process->requests);
}

static void take_message(struct process *process, const struct lines *lines)
{
    AUTO_JSON json_t *message = NULL;
    struct error flaw;
    error_set(&flaw, "it sent a message of more than %zu MiB", MCP_CONNECTION_MESSAGE_LIMIT / MIB);
    if (lines->line.fault != STATUS_OK ||
        mcp_connection_parse(buffer_slice(&lines->line), &message, &flaw) != STATUS_OK) {
        log_words(process, "sent what is not JSON-RPC", &lines->line);
        if (lines->scan.follows_output) {
            take_quotation(process, answer_scan_id(&lines->scan));
        } else {
            deliver(process, answer_scan_id(&lines->scan), &message, &flaw);
        }
        return;
    }
    AUTO_JSON json_t *reply = mcp_connection_hear(&process->connection, message);
    tell(&process->connection, reply);
    int64_t id = mcp_connection_answered_id(message);
    if (id == 0 && json_get_integer(json_object_get(message, "error"), "code") == MCP_PARSE_ERROR) {
        take_parse_error(process);
    } else {
        deliver(process, id, &message, &flaw);
    }
}

static void take_complaint(struct process *process, const struct lines *lines)
{
    log_words(process, "says", &lines->line);
}

/* Takes bytes off `rest`. True if they end a line, which lasts until the next call. */
static bool lines_next(struct lines *lines, struct slice *rest)
{
    if (lines->is_whole) {
        buffer_reset(&lines->line);
        lines->length = 0;
        lines->scan = (struct answer_scan){0};
    }
    struct slice part;
    lines->is_whole = slice_cut(rest, '\n', &part);
    buffer_append(&lines->line, part);
    lines->length += part.length;
    answer_scan_feed(&lines->scan, part);
    return lines->is_whole;
}

/* Closes the descriptor at its end. */
static void read_lines(struct process *process, int *fd, struct lines *lines,
                       void (*take)(struct process *, const struct lines *))
{
    char chunk[CHUNK_BYTES];
    ssize_t count = read(*fd, chunk, sizeof chunk);
    if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) {
        fd_close(fd);
    }
    struct slice rest = slice_make(chunk, count < 0 ? 0 : (size_t)count);
    while (lines_next(lines, &rest)) {
        process->unanswered_bytes += lines->length < MCP_CONNECTION_MESSAGE_LIMIT
                                         ? lines->length
                                         : MCP_CONNECTION_MESSAGE_LIMIT;
        process->unanswered_lines++;
        take(process, lines);
    }
}

/* Says whether more is left to write. */
static bool write_letters(struct process *process)
{
    HOLD_LOCK(&process->lock);
    while (process->letters != NULL && process->service.stdin_fd >= 0) {
        struct letter *letter = process->letters;
        struct slice left = slice_from(buffer_slice(&letter->text), letter->written);
        ssize_t count = write(process->service.stdin_fd, left.data, left.length);
        if (count < 0 && (errno == EAGAIN || errno == EINTR)) {
            return true;
        }
        if (count < 0) {
            fd_close(&process->service.stdin_fd);
        } else if ((letter->written += (size_t)count) == letter->text.length) {
            remove_letter(&process->letters);
        }
    }
    return false;
}

static bool is_flooding(const struct process *process)
{
    return process->unanswered_bytes > MCP_CONNECTION_FLOOD_BYTES ||
           process->unanswered_lines > MCP_CONNECTION_FLOOD_LINES ||
           process->messages.length + process->complaints.length > ENDLESS_LINE_BYTES;
}

static void carry(struct process *process)
{
    struct service *service = &process->service;
    while (service->stdout_fd >= 0 && !is_flooding(process) && !atomic_load(&process->is_closing)) {
        struct pollfd watched[] = {
            {.fd = write_letters(process) ? service->stdin_fd : -1, .events = POLLOUT},
            {.fd = service->stdout_fd, .events = POLLIN},
            {.fd = service->stderr_fd, .events = POLLIN},
            {.fd = process->wake_fd, .events = POLLIN},
        };
        poll(watched, COUNT_OF(watched), -1);
        if (watched[1].revents != 0) {
            read_lines(process, &service->stdout_fd, &process->messages, take_message);
        }
        if (watched[2].revents != 0) {
            read_lines(process, &service->stderr_fd, &process->complaints, take_complaint);
        }
        eventfd_t wakes = 0;
        if (watched[3].revents != 0) {
            eventfd_read(process->wake_fd, &wakes);
        }
    }
}

static void break_connection(struct process *process, const struct error *fault)
{
    HOLD_LOCK(&process->lock);
    process->fault = *fault;
    atomic_store(&process->connection.is_broken, true);
    open_requests_wake_all(&process->requests);
}

static void *pump(void *context)
{
    struct process *process = context;
    carry(process);
    /* Its last words tend to say why it ended. */
    read_lines(process, &process->service.stderr_fd, &process->complaints, take_complaint);
    struct error fault;
    int code = service_stop(&process->service);
    if (is_flooding(process)) {
        error_set(&fault, "it flooded its output, and was stopped");
    } else {
        error_set(&fault, "its process ended with code %d", code);
    }
    if (!atomic_load(&process->is_closing)) {
        log_warning("MCP server %s: %s", process->connection.owner->settings->name, fault.message);
    }
    break_connection(process, &fault);
    process->connection.owner->alert(process->connection.owner->context);
    return NULL;
}

static void close_process(struct mcp_connection *connection)
{
    struct process *process = (struct process *)connection;
    if (process->has_pump) {
        atomic_store(&process->is_closing, true);
        thread_signal_fd(process->wake_fd);
        pthread_join(process->pump, NULL);
        process->has_pump = false;
    }
}

static void destroy(struct mcp_connection *connection)
{
    struct process *process = (struct process *)connection;
    service_stop(&process->service);
    while (process->letters != NULL) {
        remove_letter(&process->letters);
    }
    buffer_release(&process->messages.line);
    buffer_release(&process->complaints.line);
    fd_close(&process->wake_fd);
    free(process);
}

static enum status add_variable(struct string_list *environment, const char *name,
                                const char *value, struct error *error)
{
    AUTO_BUFFER struct buffer line = buffer_make(128 * KIB);
    buffer_printf(&line, "%s=", name);
    for (size_t at = 0; at < environment->count; at++) {
        if (slice_starts_with(slice_of(environment->items[at]), buffer_text(&line))) {
            return buffer_check(&line, error);
        }
    }
    buffer_append_text(&line, value);
    TRY(buffer_check(&line, error));
    return string_list_add(environment, buffer_slice(&line), error);
}

static enum status launch(const struct mcp_connection_owner *owner, struct service *service,
                          struct error *error)
{
    const struct upstream_pairs *env = &owner->settings->env;
    AUTO_STRINGS struct string_list environment = {0};
    for (size_t at = 0; at < env->count; at++) {
        TRY(add_variable(&environment, env->items[at].name, env->items[at].value.text, error));
    }
    for (size_t at = 0; at < COUNT_OF(INHERITED); at++) {
        const char *value = getenv(INHERITED[at]);
        if (value != NULL) {
            TRY(add_variable(&environment, INHERITED[at], value, error));
        }
    }
    const struct service_plan plan = {owner->settings->command, environment, *owner->hidden};
    return service_start(&plan, service, error);
}

enum status mcp_connection_open_stdio(const struct mcp_connection_owner *owner,
                                      struct mcp_connection **connection, struct error *error)
{
    static const struct mcp_connection_transport transport = {request, tell, tell, close_process,
                                                              destroy};
    struct process *process = malloc(sizeof *process);
    if (process == NULL) {
        return fail_memory(error);
    }
    *process = (struct process){
        .connection = {.transport = &transport, .owner = owner, .holders = 1},
        .wake_fd = eventfd(0, EFD_CLOEXEC),
        .service = SERVICE_NONE,
        .messages = {buffer_make(MCP_CONNECTION_MESSAGE_LIMIT)},
        .complaints = {buffer_make(COMPLAINT_LIMIT)},
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    AUTO_MCP_CONNECTION struct mcp_connection *made = &process->connection;
    if (process->wake_fd < 0) {
        return fail_errno(error, "cannot make a descriptor");
    }
    TRY(launch(owner, &process->service, error));
    TRY(thread_start(&process->pump, "mcp-pump", pump, process, error));
    process->has_pump = true;
    *connection = TAKE(made);
    return STATUS_OK;
}
