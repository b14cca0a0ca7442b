#include "approvals/store/postgresql/values.h"

#include <endian.h>
#include <limits.h>
#include <math.h>

#include "base/text.h"

/* From the catalogue pg_type. They never change. */
enum {
    TYPE_FROM_CONTEXT = 0,
    TYPE_BOOL = 16,
    TYPE_BYTEA = 17,
    TYPE_INT8 = 20,
    TYPE_INT2 = 21,
    TYPE_INT4 = 23,
    TYPE_TEXT = 25,
    TYPE_FLOAT8 = 701,
    TYPE_NUMERIC = 1700,
};

#define FORMAT_BINARY 1
#define NUMERIC_BASE 10000
#define NUMERIC_NEGATIVE 0x4000
#define LAST_CHARACTER "\xF4\x8F\xBF\xBF" /* U+10FFFF, which Unicode will never assign */

enum status postgresql_encode(const struct store_statement *statement, bool is_query,
                              struct postgresql_values *values, struct error *error)
{
    static const Oid TYPES[] = {
        [STORE_NULL] = TYPE_FROM_CONTEXT, [STORE_INTEGER] = TYPE_INT8, [STORE_REAL] = TYPE_FLOAT8,
        [STORE_TEXT] = TYPE_TEXT,         [STORE_BLOB] = TYPE_BYTEA,
    };
    if (statement->value_count > POSTGRESQL_MOST_VALUES) {
        return fail(error, STATUS_SYSTEM, "database: a statement has too many values");
    }
    values->count = (int)statement->value_count;
    for (int at = 0; at < values->count; at++) {
        const struct store_value *value = &statement->values[at];
        struct slice bytes = slice_make(value->bytes.data, value->bytes.length);
        if (value->kind == STORE_INTEGER || value->kind == STORE_REAL) {
            uint64_t bits = (uint64_t)value->integer;
            if (value->kind == STORE_REAL) {
                memcpy(&bits, &value->real, sizeof bits);
            }
            values->numbers[at] = htobe64(bits);
            bytes = slice_make(&values->numbers[at], sizeof bits);
        } else if (bytes.length > INT_MAX) {
            return fail(error, STATUS_SYSTEM, "database: a value is too long");
        } else if (value->kind == STORE_TEXT && !text_is_valid(bytes)) {
            if (!is_query) {
                return fail(error, STATUS_SYSTEM, "database: text to be stored is not UTF-8");
            }
            bytes = slice_of(LAST_CHARACTER);
        }
        values->types[at] = TYPES[value->kind];
        values->data[at] = value->kind == STORE_NULL ? NULL : bytes.data;
        values->lengths[at] = (int)bytes.length;
        values->formats[at] = FORMAT_BINARY;
    }
    return STATUS_OK;
}

/* Big-endian two's complement, of up to eight bytes. */
static int64_t read_signed(struct slice bytes)
{
    uint64_t bits = bytes.length > 0 && (bytes.data[0] & 0x80) != 0 ? UINT64_MAX : 0;
    for (size_t at = 0; at < bytes.length; at++) {
        bits = bits << 8 | (unsigned char)bytes.data[at];
    }
    return (int64_t)bits;
}

static int64_t read_word(struct slice bytes, size_t place)
{
    return read_signed(slice_upto(slice_from(bytes, 2 * place), 2));
}

/* What SUM() of integers gives. Its words: digit count, weight, sign, scale, then the digits. */
static double read_numeric(struct slice bytes)
{
    double sum = 0;
    for (int64_t digit = 0; digit < read_word(bytes, 0); digit++) {
        sum += (double)read_word(bytes, 4 + (size_t)digit) *
               pow(NUMERIC_BASE, (double)(read_word(bytes, 1) - digit));
    }
    return read_word(bytes, 2) == NUMERIC_NEGATIVE ? -sum : sum;
}

/* A number can be read either way, as in SQLite. */
static struct store_value number_of(enum store_kind kind, int64_t integer, double real)
{
    return (struct store_value){kind, integer, real, slice_of("")};
}

static struct store_value real_of(double real)
{
    return number_of(STORE_REAL, fabs(real) < (double)INT64_MAX ? (int64_t)real : 0, real);
}

static struct store_value read_column(const PGresult *result, int row, int column)
{
    if (PQgetisnull(result, row, column)) {
        return number_of(STORE_NULL, 0, 0);
    }
    struct slice bytes =
        slice_make(PQgetvalue(result, row, column), (size_t)PQgetlength(result, row, column));
    int64_t bits = read_signed(slice_upto(bytes, sizeof bits));
    double real = 0;
    switch (PQftype(result, column)) {
    case TYPE_BOOL:
    case TYPE_INT2:
    case TYPE_INT4:
    case TYPE_INT8:
        return number_of(STORE_INTEGER, bits, (double)bits);
    case TYPE_FLOAT8:
        memcpy(&real, &bits, sizeof real);
        return real_of(real);
    case TYPE_NUMERIC:
        return real_of(read_numeric(bytes));
    case TYPE_BYTEA:
        return store_blob(bytes.data, bytes.length);
    default:
        return store_slice(bytes);
    }
}

enum status postgresql_read_rows(const PGresult *result, store_row_reader *reader, void *context,
                                 struct error *error)
{
    for (int at = 0; at < PQntuples(result); at++) {
        struct store_value row[STORE_MOST_COLUMNS] = {0};
        for (int column = 0; column < PQnfields(result) && column < STORE_MOST_COLUMNS; column++) {
            row[column] = read_column(result, at, column);
        }
        TRY(reader(context, row, error));
    }
    return STATUS_OK;
}
