#include "daemon/store/file/audit.h"

#include <stdlib.h>

#include "daemon/store/file/faults.h"
#include "daemon/store/file/walk.h"
#include "daemon/store/keys.h"

typedef struct {
    audit_t *audit;
    sums_t *sums;
    uint64_t format;
    bool stopped;
    uint64_t pages_seen;
    uint64_t pages_in_use;
    uint64_t session;        /* whose records are being read */
    uint64_t digest;         /* of those, until their ledger has come */
    uint64_t listed_ledgers; /* those that have a copy of a StoredSession */
    uint8_t *is_free;        /* a bit for each page */
    uint64_t last_freeing_commit;
} checker_t;

bool describe_fault(const pages_t *pages, failure_t *what)
{
    return FAIL(what, "page %llu %s", (unsigned long long)pages->bad_page, pages->fault);
}

bool audit_heads(const image_t *image, failure_t *what)
{
    const heads_t *heads = &image->heads;
    if (image->size == 0) {
        return FAIL(what, "its file is empty");
    }
    if (image->size < heads->seal.file_size) {
        return FAIL(what, "its file is cut short, from %llu to %llu bytes",
                    (unsigned long long)heads->seal.file_size, (unsigned long long)image->size);
    }
    return !heads->fault || FAIL(what, "%s", heads->fault);
}

static walk_step_t take_page(tree_walk_t *walk, uint64_t page)
{
    checker_t *checker = walk->context;
    progress_t *progress = checker->audit->progress;
    if (progress) {
        uint64_t percent = 100 * checker->pages_seen++ / (checker->pages_in_use + 1);
        atomic_store_explicit(&progress->percent, (unsigned)percent, memory_order_relaxed);
        checker->stopped = progress->cancelled;
    }
    if (sums_in_use(checker->sums, page)) {
        pages_fail(walk->pages, page, "is used twice");
        return WALK_STOP;
    }
    sums_add(checker->sums, walk->pages, page);
    return checker->stopped ? WALK_STOP : WALK_ON;
}

static bool take_ledger(tree_walk_t *walk, const page_t *leaf, const record_t *record)
{
    checker_t *checker = walk->context;
    ledger_t ledger = ledger_read(record->value);
    record_t listed;
    if (!record_find(walk->pages, session_key(record->key.session), checker->format, &listed)) {
        return false;
    }
    bool matches =
        ledger.digest == checker->digest && values_are_equal(ledger.session, listed.value);
    checker->audit->seal.sessions_digest += checker->digest;
    checker->digest = 0;
    checker->listed_ledgers += ledger.session.len > 0;
    return matches || pages_fail(walk->pages, leaf->number,
                                 "ends a session with records that are missing or outdated");
}

static bool take_record(tree_walk_t *walk, const page_t *leaf, const node_t *node)
{
    checker_t *checker = walk->context;
    audit_t *audit = checker->audit;
    record_t record;
    if (!record_open(node->key, node->value, checker->format, &record)) {
        return pages_fail(walk->pages, leaf->number, "has a damaged record");
    }
    if (record.key.session != checker->session && checker->digest != 0) {
        return pages_fail(walk->pages, leaf->number, "follows a session that lacks its end");
    }
    checker->session = record.key.session;
    if (is_ledger(record.key)) {
        return take_ledger(walk, leaf, &record);
    }
    checker->digest += record.key.session == WHOLE_STORE ? 0 : record.digest;
    audit->sessions += record.key.session == WHOLE_STORE && record.key.kind == FACT_SESSION;
    audit->records++;
    checker->stopped = audit->take && !audit->take(audit->context, &record);
    return !checker->stopped;
}

/* LMDB would write over a page in use that is listed here. */
static bool take_free_list(tree_walk_t *walk, const page_t *leaf, const node_t *list)
{
    checker_t *checker = walk->context;
    checker->last_freeing_commit = free_list_commit(list);
    for (uint64_t i = 0; i < free_list_length(list); i++) {
        uint64_t page = free_list_page(list, i);
        if (page < META_PAGES || page > walk->pages->version.last_page ||
            (page < walk->pages->count && sums_in_use(checker->sums, page)) ||
            checker->is_free[page / CHAR_BIT] >> page % CHAR_BIT & 1) {
            return pages_fail(walk->pages, leaf->number, "lists a page as free that is not");
        }
        checker->is_free[page / CHAR_BIT] |= (uint8_t)(1 << page % CHAR_BIT);
    }
    return true;
}

static bool check_trees(checker_t *checker, pages_t *pages, failure_t *what)
{
    const version_t *version = &pages->version;
    tree_walk_t records = {pages, checker, take_page, take_record, NULL, {0}};
    tree_walk_t free_pages = {pages, checker, take_page, NULL, NULL, {0}};
    tree_walk_t free_lists = {pages, checker, NULL, take_free_list, NULL, {0}};
    if (!walk_records(&records) || !walk_free_lists(&free_pages) || !walk_free_lists(&free_lists)) {
        return !checker->stopped && describe_fault(pages, what);
    }
    if (!walk_counted_all(&records, &version->records) ||
        !walk_counted_all(&free_pages, &version->free) || checker->digest != 0 ||
        (checker->format > 1 && checker->listed_ledgers != checker->audit->sessions)) {
        return FAIL(what, "it has more or fewer records than it says");
    }
    /* Every commit but the first frees the root before it. */
    return version->commit <= 1 || checker->last_freeing_commit == version->commit ||
           FAIL(what, "its newer meta page is not that of its last commit");
}

static bool check(checker_t *checker, const image_t *image, failure_t *what)
{
    const heads_t *heads = &image->heads;
    const tree_t *tree = &heads->versions[0].records;
    pages_t pages;
    pages_init(&pages, image->map, image->size, heads->versions, NULL);
    checker->pages_in_use = tree_pages(tree);
    checker->is_free = calloc(pages.version.last_page / CHAR_BIT + 1, 1);
    require_memory(checker->is_free);
    bool whole = check_trees(checker, &pages, what);
    free(checker->is_free);
    if (faults_happened(image->map)) {
        return FAIL(what, "a part of its file cannot be read");
    }
    return whole && (!heads->is_sealed || heads->seal.pages_digest == checker->sums->digest ||
                     FAIL(what, "one of its pages is not as it was written"));
}

bool audit_run(audit_t *audit, const image_t *image, sums_t *sums)
{
    checker_t checker = {.audit = audit, .sums = sums, .format = image->format};
    audit->seal = (seal_t){image->heads.versions[0], image->format, image->size, 0, 0};
    bool whole = audit_heads(image, &audit->damage) && check(&checker, image, &audit->damage);
    audit->seal.pages_digest = sums->digest;
    audit->is_damaged = !whole && !checker.stopped;
    return whole;
}
