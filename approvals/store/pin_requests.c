#include "approvals/store/pin_requests.h"

#include "approvals/store/driver.h"

#define NEW_FOR_NODE " question IS NOT NULL AND draft IN (SELECT id FROM drafts WHERE node = ?1)"

enum status store_pin_request_add(struct store *store, const char *id, const char *draft,
                                  const char *question, struct error *error)
{
    return store_change(store,
                        STATEMENT("INSERT INTO pin_requests VALUES (?1, ?2, ?3, NULL)",
                                  store_text(id), store_text(draft), store_text(question)),
                        error);
}

static enum status read_question(void *questions, const struct store_value *row,
                                 struct error *error)
{
    return json_put(questions, row[0].bytes.data, json_from_bytes(row[1].bytes), error);
}

enum status store_pin_requests_take(struct store *store, const char *node, json_t *questions,
                                    struct error *error)
{
    size_t known = json_object_size(questions);
    TRY(store_select(
        store,
        STATEMENT("SELECT id, question FROM pin_requests WHERE" NEW_FOR_NODE, store_text(node)),
        read_question, questions, error));
    return json_object_size(questions) == known
               ? STATUS_OK
               : store_change(
                     store,
                     STATEMENT("UPDATE pin_requests SET question = NULL WHERE" NEW_FOR_NODE,
                               store_text(node)),
                     error);
}

enum status store_pin_request_answer(struct store *store, const char *id, const char *answer,
                                     struct error *error)
{
    return store_change(store,
                        STATEMENT("UPDATE pin_requests SET answer = ?2 WHERE id = ?1",
                                  store_text(id), store_text(answer)),
                        error);
}

enum status store_pin_request_read(struct store *store, const char *id, struct string_list *answer,
                                   struct error *error)
{
    return store_select_strings(
        store,
        STATEMENT("SELECT answer FROM pin_requests WHERE id = ?1 AND answer IS NOT NULL",
                  store_text(id)),
        answer, error);
}

enum status store_pin_request_remove(struct store *store, const char *id, const char *before_id,
                                     struct error *error)
{
    return store_change(store,
                        STATEMENT("DELETE FROM pin_requests WHERE id = ?1 OR id < ?2",
                                  store_text(id), store_text(before_id)),
                        error);
}
