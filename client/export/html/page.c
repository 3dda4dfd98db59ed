#include "client/export/html/page.h"

#include <string.h>

#include "proto/base/system.h"

#define STYLE_LINK "<link rel=\"stylesheet\" href=\"style.css\">"
#define SCRIPT_LINK "<script type=\"module\" src=\"main.js\"></script>"

enum { NONCE_SIZE = 16 };

extern const char report_html[], report_css[], report_js[]; /* in sources.S */

/* The browser runs only what has it, and loads nothing: a second guard for users' text. */
static char nonce[2 * NONCE_SIZE + 1];

static void print_between(FILE *out, const char *from, const char *until)
{
    fwrite(from, 1, (size_t)(until - from), out);
}

void page_begin(FILE *out)
{
    uint8_t random[NONCE_SIZE];
    random_bytes(random, sizeof random);
    hex_encode(nonce, random, sizeof random);
    const char *style = strstr(report_html, STYLE_LINK);
    print_between(out, report_html, style);
    fprintf(out,
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
            "img-src data:; style-src 'nonce-%s'; script-src 'nonce-%s'\">\n"
            "<style nonce=\"%s\">\n%s</style>",
            nonce, nonce, nonce, report_css);
    print_between(out, style + strlen(STYLE_LINK), strstr(report_html, SCRIPT_LINK));
}

bool page_end(FILE *out)
{
    fprintf(out, "<script type=\"module\" nonce=\"%s\">\n", nonce);
    /* The modules become one, so their imports go. */
    const char *rest = report_js;
    for (const char *import; (import = strstr(rest, "\nimport ")); rest = strchr(import, ';') + 1) {
        print_between(out, rest, import);
    }
    fprintf(out, "%s</script>%s", rest, strstr(report_html, SCRIPT_LINK) + strlen(SCRIPT_LINK));
    return true;
}
