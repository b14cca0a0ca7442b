/*
 * Characters that a reader cannot see. Some are how an emoji or a word is spelt, and hide nothing
 * where they stand; the others are marked. web-ui/lib/invisible.js has the same rules, and
 * tests/unit/base/hidden_cases.json holds both to them.
 */
#include <pthread.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/text.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define CONTEXT_BYTES 32 /* SPELLING looks no further to either side */

#define PICTURE "\\p{Extended_Pictographic}"
#define TONE "\\p{Emoji_Modifier}"
#define TAG_GB "\\x{E0067}\\x{E0062}"
/* Arabic letters that join the next one, and the vowel signs that may stand between. */
#define JOINING                                                                            \
    "[\\x{620}\\x{626}\\x{628}\\x{62A}-\\x{62E}\\x{633}-\\x{63F}\\x{641}-\\x{647}\\x{649}" \
    "\\x{64A}\\x{66E}\\x{66F}\\x{678}-\\x{687}\\x{69A}-\\x{6BF}\\x{6C1}\\x{6C2}\\x{6CC}"   \
    "\\x{6CE}\\x{6D0}\\x{6D1}\\x{6FA}-\\x{6FC}\\x{6FF}\\x{750}-\\x{758}\\x{75C}-\\x{76A}]"
#define VOWEL "[\\x{64B}-\\x{65F}\\x{670}]"
#define ARABIC_LETTER "(?=\\p{Lo})[\\x{620}-\\x{6FF}\\x{750}-\\x{77F}]"
#define INDIC "[\\x{900}-\\x{DFF}]"
#define VIRAMA "[\\x{94D}\\x{9CD}\\x{A4D}\\x{ACD}\\x{B4D}\\x{BCD}\\x{C4D}\\x{CCD}\\x{D4D}\\x{DCA}]"
#define WIDE "[\\x{3001}-\\x{30FF}\\x{3400}-\\x{9FFF}\\x{AC00}-\\x{D7A3}\\x{FF01}-\\x{FF60}]"

/* Emoji as in Unicode's UTS #51, and joiners where UTS #39, 3.1.1.1, finds that they show. */
/* clang-format off */
static const char SPELLING[] =
    "(?<=" PICTURE "|" PICTURE TONE ")[\\x{FE0E}\\x{FE0F}]"
    "|(?<=[#*0-9])\\x{FE0F}(?=\\x{20E3})"
    "|(?<=" PICTURE "|" PICTURE "[\\x{FE0F}" TONE "])\\x{200D}(?=" PICTURE ")"
    /* England, Scotland and Wales. Other tags make no flag, and could spell anything. */
    "|(?<=\\x{1F3F4})" TAG_GB "(?:\\x{E0065}\\x{E006E}\\x{E0067}|\\x{E0073}\\x{E0063}\\x{E0074}"
        "|\\x{E0077}\\x{E006C}\\x{E0073})\\x{E007F}"
    "|(?<=" JOINING "|" JOINING VOWEL "|" JOINING VOWEL VOWEL ")"
        "(?:\\x{200C}(?=" ARABIC_LETTER ")|\\x{200D}(?![\\p{L}\\p{M}\\p{Cf}]))"
    "|(?<=" INDIC VIRAMA ")[\\x{200C}\\x{200D}]"
    "|(?<=" INDIC ")\\x{200D}(?=" VIRAMA ")"
    /* The space of Chinese and Japanese. Before ASCII, it could pass for the end of a word. */
    "|\\x{3000}(?=\\x{3000}{0,7}" WIDE ")";
/* clang-format on */

DEFINE_CLEANUP(cleanup_match_data, pcre2_match_data, pcre2_match_data_free)

static pcre2_code *spelling;

static void compile_spelling(void)
{
    int code = 0;
    size_t offset = 0;
    spelling =
        pcre2_compile((PCRE2_SPTR)SPELLING, PCRE2_ZERO_TERMINATED,
                      PCRE2_UTF | PCRE2_MATCH_INVALID_UTF | PCRE2_ANCHORED, &code, &offset, NULL);
}

/* How many bytes from `at` on are part of an emoji or a word. Without memory, none are. */
static size_t spelling_bytes(struct slice text, size_t at)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, compile_spelling);
    CLEANUP(cleanup_match_data) pcre2_match_data *data = pcre2_match_data_create(1, NULL);
    size_t before = at < CONTEXT_BYTES ? at : CONTEXT_BYTES;
    struct slice around = slice_upto(slice_from(text, at - before), before + CONTEXT_BYTES);
    if (spelling == NULL || data == NULL ||
        pcre2_match(spelling, (PCRE2_SPTR)around.data, around.length, before, 0, data, NULL) < 0) {
        return 0;
    }
    /* After a stray byte, PCRE2 tries again even though the pattern is anchored. */
    const PCRE2_SIZE *found = pcre2_get_ovector_pointer(data);
    return found[0] == before ? found[1] - before : 0;
}

bool text_is_hidden(uint32_t code_point)
{
    static const struct {
        uint32_t first;
        uint32_t last;
    } ranges[] = {
        {0x0000, 0x001F},   {0x007F, 0x00A0},   {0x00AD, 0x00AD}, {0x034F, 0x034F},
        {0x061C, 0x061C},   {0x115F, 0x1160},   {0x1680, 0x1680}, {0x17B4, 0x17B5},
        {0x180B, 0x180F},   {0x2000, 0x200F},   {0x2028, 0x202F}, {0x205F, 0x206F},
        {0x2800, 0x2800},   {0x3000, 0x3000},   {0x3164, 0x3164}, {0xFE00, 0xFE0F},
        {0xFEFF, 0xFEFF},   {0xFFA0, 0xFFA0},   {0xFFF0, 0xFFFB}, {0x1BCA0, 0x1BCA3},
        {0x1D173, 0x1D17A}, {0xE0000, 0xE0FFF},
    };
    for (size_t at = 0; at < COUNT_OF(ranges) && code_point >= ranges[at].first; at++) {
        if (code_point <= ranges[at].last) {
            return true;
        }
    }
    return false;
}

/* These mean what a font says, which is often nothing. */
static bool is_private_use(uint32_t code_point)
{
    return (code_point >= 0xE000 && code_point <= 0xF8FF) || code_point >= 0xF0000;
}

enum piece_kind {
    PIECE_PLAIN,
    PIECE_RETURN, /* of a CRLF */
    PIECE_HIDDEN,
    PIECE_STRAY_BYTE,
};

struct piece {
    enum piece_kind kind;
    size_t length;
    uint32_t code_point;
};

static struct piece piece_at(struct slice text, size_t at, enum text_layout layout)
{
    size_t end = at;
    while (end < text.length && text.data[end] >= ' ' && text.data[end] <= '~') {
        end++;
    }
    if (end > at) {
        return (struct piece){PIECE_PLAIN, end - at, 0};
    }
    uint32_t code_point = 0;
    size_t width = text_decode(slice_from(text, at), &code_point);
    if (width == 0) {
        return (struct piece){PIECE_STRAY_BYTE, 1, (unsigned char)text.data[at]};
    }
    bool is_layout = (code_point == '\n' && layout == TEXT_MANY_LINES) ||
                     (code_point == '\t' && layout != TEXT_ONE_LINE);
    if (is_layout || !(text_is_hidden(code_point) || is_private_use(code_point))) {
        return (struct piece){PIECE_PLAIN, width, code_point};
    }
    /* To a shell, a backslash before CRLF seems to continue the line, and does not. */
    if (layout == TEXT_MANY_LINES && slice_starts_with(slice_from(text, at), "\r\n") &&
        (at == 0 || text.data[at - 1] != '\\')) {
        return (struct piece){PIECE_RETURN, width, code_point};
    }
    size_t spelt = width > 2 && layout != TEXT_EXACT ? spelling_bytes(text, at) : 0;
    return spelt > 0 ? (struct piece){PIECE_PLAIN, spelt, code_point}
                     : (struct piece){PIECE_HIDDEN, width, code_point};
}

bool text_has_hidden(struct slice text, enum text_layout layout)
{
    struct piece piece = {0};
    for (size_t at = 0; at < text.length && piece.kind != PIECE_HIDDEN; at += piece.length) {
        piece = piece_at(text, at, layout);
    }
    return piece.kind == PIECE_HIDDEN;
}

void text_append_visible(struct buffer *out, struct slice text, enum text_layout layout)
{
    struct piece piece = {0};
    for (size_t at = 0; at < text.length; at += piece.length) {
        piece = piece_at(text, at, layout);
        if (piece.kind == PIECE_PLAIN) {
            buffer_append(out, slice_make(text.data + at, piece.length));
        } else if (piece.kind == PIECE_HIDDEN) {
            buffer_printf(out, "<U+%04X>", piece.code_point);
        } else if (piece.kind == PIECE_STRAY_BYTE) {
            buffer_printf(out, "<0x%02X>", piece.code_point);
        }
    }
}

struct slice text_of_file_line(struct slice line, bool is_first)
{
    if (is_first && slice_starts_with(line, BYTE_ORDER_MARK)) {
        line = slice_from(line, strlen(BYTE_ORDER_MARK));
    }
    size_t end = slice_ends_with(line, "\r\n") ? 2 : slice_ends_with(line, "\n") ? 1 : 0;
    return slice_upto(line, line.length - end);
}

void text_append_visible_file(struct buffer *out, struct slice content)
{
    for (bool is_first = true; content.length > 0; is_first = false) {
        struct slice line = text_take_line(&content);
        text_append_visible(out, text_of_file_line(line, is_first), TEXT_MANY_LINES);
        buffer_append_text(out, slice_ends_with(line, "\n") ? "\n" : "");
    }
}

struct slice text_clip(struct slice text, size_t length)
{
    struct slice kept = text_prefix(text, length);
    for (size_t dropped = 0; kept.length > 0 && kept.length < text.length && dropped < 8;
         dropped++) {
        size_t last = text_prefix(kept, kept.length - 1).length;
        uint32_t code_point = 0;
        text_decode(slice_from(kept, last), &code_point);
        if (code_point < 0x80 || !text_is_hidden(code_point)) {
            break;
        }
        kept = slice_upto(kept, last);
    }
    return kept;
}
