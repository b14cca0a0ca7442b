/* Edits lead from the old text to the new one, and are the fewest, unless they say otherwise. */
#include "sandbox/review/hunks.h"
#include "sandbox/review/myers.h"
#include "tests/unit/test.h"

#define MOST_ITEMS 40

static int32_t longest_common(struct myers_list old, struct myers_list new)
{
    int32_t table[MOST_ITEMS + 1][MOST_ITEMS + 1] = {0};
    for (int32_t x = 0; x < old.count; x++) {
        for (int32_t y = 0; y < new.count; y++) {
            const int32_t best =
                table[x][y + 1] > table[x + 1][y] ? table[x][y + 1] : table[x + 1][y];
            table[x + 1][y + 1] = old.items[x] == new.items[y] ? table[x][y] + 1 : best;
        }
    }
    return table[old.count][new.count];
}

TEST(the_search_keeps_as_many_items_as_a_naive_one)
{
    uint64_t seed = 1;
    for (int round = 0; round < 5000; round++) {
        uint32_t items[2][MOST_ITEMS];
        uint32_t kept[2][MOST_ITEMS] = {0};
        bool is_changed[2][MOST_ITEMS] = {0};
        struct myers_list lists[2];
        for (size_t side = 0; side < 2; side++) {
            for (size_t i = 0; i < MOST_ITEMS; i++) {
                items[side][i] = (uint32_t)(test_random(&seed) % (uint64_t)(2 + round % 9));
            }
            lists[side] = (struct myers_list){
                items[side], (int32_t)(test_random(&seed) % MOST_ITEMS), is_changed[side]};
        }
        struct error error;
        bool is_coarse = false;
        assert_ok(myers_compare(lists[0], lists[1], &(int64_t){DIFF_STEPS}, &is_coarse, &error));
        assert_false(is_coarse);
        for (size_t side = 0; side < 2; side++) {
            int32_t count = 0;
            for (int32_t i = 0; i < lists[side].count; i++) {
                if (!is_changed[side][i]) {
                    kept[side][count++] = items[side][i];
                }
            }
            assert_int_equal(count, longest_common(lists[0], lists[1]));
        }
        assert_memory_equal(kept[0], kept[1], sizeof kept[0]);
    }
}

static void assert_leads_to_new(const struct diff *diff)
{
    AUTO_BUFFER struct buffer made = buffer_make(MIB);
    const char *from = diff->old.data;
    for (size_t i = 0; i < diff->count; i++) {
        const struct diff_edit *edit = &diff->edits[i];
        require(edit->removed.data >= from);
        buffer_append(&made, slice_make(from, (size_t)(edit->removed.data - from)));
        assert_int_equal(diff_count_lines(buffer_slice(&made)), edit->new_line);
        assert_int_equal(diff_count_lines(edit->removed), edit->old_count);
        assert_int_equal(diff_count_lines(edit->added), edit->new_count);
        buffer_append(&made, edit->added);
        from = edit->removed.data + edit->removed.length;
    }
    buffer_append(&made, slice_from(diff->old, (size_t)(from - diff->old.data)));
    require(slice_equal(buffer_slice(&made), diff->new));
}

TEST(a_diff_is_right_however_few_steps_it_has)
{
    uint64_t seed = 2;
    size_t coarse_count = 0;
    for (int round = 0; round < 10000; round++) {
        char texts[2][64];
        for (size_t i = 0; i < sizeof texts[0]; i++) {
            texts[0][i] = "ab \n\n\n"[test_random(&seed) % 6];
            texts[1][i] = (char)(test_random(&seed) % 8 == 0 ? '\n' : texts[0][i]);
        }
        const struct slice old = slice_make(texts[0], test_random(&seed) % sizeof texts[0]);
        const struct slice new = slice_from(
            slice_make(texts[1], test_random(&seed) % sizeof texts[1]), (size_t)round % 4);
        struct error error;
        AUTO_DIFF struct diff best = {0};
        AUTO_DIFF struct diff hurried = {0};
        assert_ok(diff_find(old, new, &(int64_t){DIFF_STEPS}, &best, &error));
        assert_ok(diff_find(old, new, &(int64_t){round % 100}, &hurried, &error));
        assert_leads_to_new(&best);
        assert_leads_to_new(&hurried);
        assert_false(best.is_coarse);
        require(hurried.is_coarse || hurried.added_lines == best.added_lines);
        coarse_count += hurried.is_coarse;
    }
    require(coarse_count > 1000);
}

TEST(an_added_function_is_shown_from_its_first_line)
{
    struct error error;
    AUTO_DIFF struct diff diff = {0};
    AUTO_BUFFER struct buffer out = buffer_make(KIB);
    assert_ok(diff_find(slice_of("/*\n * b\n */\nb()\n"),
                        slice_of("/*\n * a\n */\na()\n\n/*\n * b\n */\nb()\n"),
                        &(int64_t){DIFF_STEPS}, &diff, &error));
    hunks_append(&diff, KIB, &out);
    assert_string_equal(buffer_text(&out),
                        "@@ -1,3 +1,8 @@\n+/*\n+ * a\n+ */\n+a()\n+\n /*\n  * b\n  */\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_search_keeps_as_many_items_as_a_naive_one),
        cmocka_unit_test(a_diff_is_right_however_few_steps_it_has),
        cmocka_unit_test(an_added_function_is_shown_from_its_first_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
