#include "daemon/query/launches/rates.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "proto/base/buffer.h"

enum { SPELLINGS_MAX = 7 };

static const struct {
    int power;                            /* of 1,000, in its own prefix */
    const char *spellings[SPELLINGS_MAX]; /* after a prefix, in any case */
} RATES[] = {
    [RATE_TFLOPS] = {4, {"flop/s", "flops", "flop/sec", "flops/s", "flops/sec", "f/s"}},
    [RATE_GBPS] = {3, {"b/s", "bps", "b/sec", "byte/s", "bytes/s", "bytes/sec"}},
};

static bool starts_with_word(const char *text, const char *word)
{
    size_t length = strlen(word);
    return strncasecmp(text, word, length) == 0 && !isalpha((unsigned char)text[length]);
}

static bool starts_word(const char *text, const char *at)
{
    return at == text || !isalpha((unsigned char)at[-1]);
}

/* Such as a speed-up in TFLOPS. */
static bool is_relative(const char *unit)
{
    static const char *const WORDS[] = {"speedup",  "speed-up",   "speed up", "ratio", "relative",
                                        "fraction", "normalized", "percent",  "(x)"};
    for (const char *at = unit; *at; at++) {
        for (size_t i = 0; i < COUNT_OF(WORDS) && starts_word(unit, at); i++) {
            if (starts_with_word(at, WORDS[i])) {
                return true;
            }
        }
    }
    return strchr(unit, '%') != NULL;
}

/* But not TFLOPS/W, or TFLOPS per watt. */
static bool is_whole_unit(const char *text, const char *spelling)
{
    if (!starts_with_word(text, spelling)) {
        return false;
    }
    text += strlen(spelling);
    text += strspn(text, " ");
    return *text != '/' && !starts_with_word(text, "per");
}

/* What the unit that begins at `at` is worth, or NAN. */
static double factor_at(const char *at, rate_t rate)
{
    static const char PREFIXES[] = "kmgtp";
    const char *prefix = strchr(PREFIXES, tolower((unsigned char)*at));
    if (!prefix) {
        return NAN;
    }
    int power = (int)(prefix - PREFIXES) + 1;
    bool is_binary = rate == RATE_GBPS && tolower((unsigned char)at[1]) == 'i';
    const char *rest = at + 1 + is_binary;
    /* Gb/s is bits; gb/s is someone who uses no capitals. */
    bool is_bits = isupper((unsigned char)*at) && *rest == 'b' && rest[1] != 'y';
    bool is_named = rate == RATE_TFLOPS && is_whole_unit(at, "tflop");
    for (const char *const *spelling = RATES[rate].spellings; *spelling; spelling++) {
        is_named |= is_whole_unit(rest, *spelling);
    }
    return is_named && !is_bits
               ? pow(1000, power - RATES[rate].power) * (is_binary ? pow(1.024, power) : 1)
               : NAN;
}

double rate_convert(double value, const char *unit, rate_t rate)
{
    for (const char *at = is_relative(unit) ? "" : unit; *at; at++) {
        double factor = starts_word(unit, at) ? factor_at(at, rate) : NAN;
        if (!isnan(factor)) {
            return value * factor;
        }
    }
    return NAN;
}
