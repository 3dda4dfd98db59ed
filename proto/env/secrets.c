#include "proto/env/secrets.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "proto/base/buffer.h"

static const char *const SECRET_WORDS[] = {"TOKEN", "SECRET", "PASSW", "KEY", "AUTH", "CREDENTIAL"};
static const char URL_MARK[] = "://";
static const char SPACES[] = " \t\r\n";

/* The first in the `length` bytes of `text`, or NULL. */
static const char *find_secret_word(const char *text, size_t length)
{
    for (size_t at = 0; at < length; at++) {
        for (size_t i = 0; i < COUNT_OF(SECRET_WORDS); i++) {
            if (strncasecmp(text + at, SECRET_WORDS[i], strlen(SECRET_WORDS[i])) == 0) {
                return text + at;
            }
        }
    }
    return NULL;
}

bool variable_may_be_secret(const char *assignment)
{
    return find_secret_word(assignment, strlen(assignment)) || strstr(assignment, URL_MARK);
}

/* Where a secret starts that the piece from `start` to `end` holds or announces, or NULL. */
static const char *secret_of_piece(const char *start, const char *end)
{
    const char *url = memmem(start, (size_t)(end - start), URL_MARK, strlen(URL_MARK));
    const char *hint = find_secret_word(start, (size_t)((url ? url : end) - start));
    if (!hint) {
        return url ? url + strlen(URL_MARK) : NULL;
    }
    for (const char *at = hint; at < end; at++) {
        if (*at == '=' || *at == ':') {
            return at + 1;
        }
    }
    const char *equals = memchr(start, '=', (size_t)(hint - start));
    if (equals) {
        return equals + 1;
    }
    const char *next = end + strspn(end, SPACES);
    if (*next == '=' || *next == ':') {
        return next + 1;
    }
    return start[strspn(start, "'\"")] == '-' ? next : NULL;
}

/* A word may be a whole script, as after sh -c. Only a shell could tell where a value in it ends,
 * so all that follows the start of a secret is masked. */
static const char *secret_of_word(const char *word)
{
    const char *secret = NULL;
    while (!secret && *(word += strspn(word, SPACES))) {
        const char *end = word + strcspn(word, SPACES);
        secret = secret_of_piece(word, end);
        word = end;
    }
    return secret;
}

char **command_mask_secrets(char *const *words, size_t count)
{
    size_t size = (count + 1) * sizeof(char *);
    for (size_t i = 0; i < count; i++) {
        size += strlen(words[i]) + sizeof SECRET_MASK;
    }
    char **masked = malloc(size);
    if (!masked) {
        return NULL;
    }
    char *out = (char *)(masked + count + 1);
    bool is_announced = false;
    for (size_t i = 0; i < count; i++) {
        const char *word = words[i];
        const char *secret = secret_of_word(word);
        bool announces = secret && !*secret && secret[-1] != '=';
        /* An option that takes no value, such as --no-auth, may be followed by another. */
        if (is_announced && strncmp(word, "--", 2) != 0) {
            secret = word;
        }
        masked[i] = out;
        out = mempcpy(out, word, secret ? (size_t)(secret - word) : strlen(word));
        out = stpcpy(out, secret && *secret ? SECRET_MASK : "") + 1;
        is_announced = announces;
    }
    masked[count] = NULL;
    return masked;
}
