#include "client/output/ir_diff.h"
#include "tests/unit/unit.h"

static void assert_diff(const char *a, const char *b, const char *expected)
{
    buffer_t hunks = {0};
    assert_true(ir_diff(a, b, &hunks, &(failure_t){0}));
    assert_string_equal(buffer_text(&hunks), expected);
    buffer_free(&hunks);
}

static void locations_and_numbering_are_no_change(void **state)
{
    (void)state;
    assert_diff("#loc = loc(\"a.py\":1:0)\n%0 = tt.load %x loc(\"x)\"(#loc))\ncf.br ^bb1\n",
                "%offs_7 = tt.load %y loc(#loc9)\ncf.br ^bb4", "");
    assert_diff("7:\n  %8 = add i32 %7, 1, !dbg !12\n!12 = !DILocation(line: 3)\n",
                "19:\n  %20 = add i32 %19, 1, !dbg !40\n", "");
    assert_diff("\n.target sm_90\n.loc 1 2 3\nbra $L__BB0_1;\nmov.u32 %r1, %tid.x;\n",
                "\n.target sm_90\nbra $L__BB0_7;\nmov.u32 %r52, %tid.x; // a.py:3\n", "");
}

static void a_change_is_shown_with_its_own_names(void **state)
{
    (void)state;
    assert_diff("%0 = load %p loc(#loc1)\n%1 = const 4\n", "%5 = load %p\n%6 = const 8\n",
                "@@ -1,2 +1,2 @@\n %5 = load %p\n-%1 = const 4\n+%6 = const 8\n");
    assert_diff("\n.target sm_90\nmov %r1, %tid.x;\n", "\n.target sm_90\nmov %r1, %ctaid.x;\n",
                "@@ -1,2 +1,2 @@\n .target sm_90\n-mov %r1, %tid.x;\n+mov %r1, %ctaid.x;\n");
    assert_diff("", "ret", "@@ -0,0 +1 @@\n+ret\n");
}

static void other_operands_are_a_change_of_that_line_alone(void **state)
{
    (void)state;
    assert_diff("%x = load %p\n%y = load %q\n%2 = div %x, %y\n%3 = neg %2\n",
                "%a = load %p\n%b = load %q\n%7 = div %b, %a\n%8 = neg %7\n",
                "@@ -1,4 +1,4 @@\n %a = load %p\n %b = load %q\n"
                "-%2 = div %x, %y\n+%7 = div %b, %a\n %8 = neg %7\n");
    assert_diff("br %c, %1, %2\n1:\nret\n2:\n", "br %c, %2, %1\n1:\nret\n2:\n",
                "@@ -1,3 +1,3 @@\n-br %c, %1, %2\n+br %c, %2, %1\n 1:\n ret\n");
    assert_diff("\n.target sm_90\nld %r1, %r2;\nsub %r3, %r1, %r2;\n",
                "\n.target sm_90\nld %r4, %r5;\nsub %r6, %r5, %r4;\n",
                "@@ -1,3 +1,3 @@\n .target sm_90\n ld %r4, %r5;\n"
                "-sub %r3, %r1, %r2;\n+sub %r6, %r5, %r4;\n");
}

static void an_inserted_line_changes_no_other(void **state)
{
    (void)state;
    assert_diff("f(%p: i, %q: i)\n%0 = neg %p\n%1 = abs %0\nret %1\n",
                "f(%p: i, %q: i)\n%0 = neg %q\n%1 = neg %p\n%2 = abs %1\nret %2\n",
                "@@ -1,3 +1,4 @@\n f(%p: i, %q: i)\n+%0 = neg %q\n %1 = neg %p\n %2 = abs %1\n");
}

static void a_name_may_be_used_again(void **state)
{
    (void)state;
    assert_diff("for %i = 0 {\n%1 = neg %i\n}\nfor %i = 0 {\n%1 = abs %i\nuse %1\n}\n",
                "for %j = 0 {\n%1 = neg %j\n}\nfor %k = 0 {\n%2 = abs %k\nuse %2\n}\n", "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(locations_and_numbering_are_no_change),
        cmocka_unit_test(a_change_is_shown_with_its_own_names),
        cmocka_unit_test(other_operands_are_a_change_of_that_line_alone),
        cmocka_unit_test(an_inserted_line_changes_no_other),
        cmocka_unit_test(a_name_may_be_used_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
