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
                "19:\n  %20 = add i32 %2, 1, !dbg !40\n", "");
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(locations_and_numbering_are_no_change),
        cmocka_unit_test(a_change_is_shown_with_its_own_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
