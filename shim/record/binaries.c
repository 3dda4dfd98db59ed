#include "shim/record/binaries.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "proto/base/buffer.h"
#include "proto/base/system.h"
#include "shim/host/lock.h"

/* Far above any of Triton's. */
enum { BINARY_MAX_SIZE = 32 << 20 };

typedef struct {
    UT_hash_handle hh;
    const void *module;
    char digest[DIGEST_SIZE];
    char path[];
} entry_t;

static entry_t *entries;

void digest_of_bytes(const void *bytes, size_t size, char digest[DIGEST_SIZE])
{
    XXH128_canonical_t hash;
    XXH128_canonicalFromHash(&hash, XXH3_128bits(bytes, size));
    hex_encode(digest, &hash, sizeof hash);
}

static void note(const void *module, const void *bytes, size_t size, const char *path)
{
    entry_t *entry = calloc(1, sizeof *entry + strlen(path) + 1);
    if (!entry) {
        return;
    }
    entry->module = module;
    digest_of_bytes(bytes, size, entry->digest);
    memcpy(entry->path, path, strlen(path) + 1);
    shim_lock();
    HASH_ADD_PTR(entries, module, entry);
    if (!entry->hh.tbl) {
        free(entry);
    }
    shim_unlock();
}

static bool is_elf(const void *image)
{
    return strncmp(image, ELFMAG, SELFMAG) == 0 && ((const char *)image)[EI_CLASS] == ELFCLASS64;
}

/* It starts with its version, or with a comment. */
static bool is_ptx(const char *image)
{
    image += strspn(image, " \t\r\n");
    return strncmp(image, ".version", strlen(".version")) == 0 || strncmp(image, "//", 2) == 0;
}

void binaries_note_image(const void *module, const void *image)
{
    binaries_forget(module);
    if (image && is_ptx(image)) {
        note(module, image, strnlen(image, BINARY_MAX_SIZE), "");
    }
    if (!image || !is_elf(image)) {
        return;
    }
    /* No size comes with it, but a cubin ends with one of its two tables. */
    Elf64_Ehdr header;
    memcpy(&header, image, sizeof header);
    uint64_t sections_end = header.e_shoff + (uint64_t)header.e_shnum * header.e_shentsize;
    uint64_t segments_end = header.e_phoff + (uint64_t)header.e_phnum * header.e_phentsize;
    uint64_t size = sections_end > segments_end ? sections_end : segments_end;
    if (size <= BINARY_MAX_SIZE) {
        note(module, image, size, "");
    }
}

void binaries_note_file(const void *module, const char *path)
{
    binaries_forget(module);
    struct stat status;
    buffer_t contents = {0};
    if (stat_at(AT_FDCWD, path, &status, 0) == 0 && S_ISREG(status.st_mode) &&
        status.st_size <= BINARY_MAX_SIZE && buffer_read_file(&contents, path, BINARY_MAX_SIZE) &&
        (is_elf(buffer_text(&contents)) || is_ptx(buffer_text(&contents)))) {
        note(module, contents.data, contents.length, path);
    }
    buffer_free(&contents);
}

void binaries_find(const void *module, binary_t *binary)
{
    shim_lock();
    entry_t *entry;
    HASH_FIND_PTR(entries, &module, entry);
    snprintf(binary->digest, sizeof binary->digest, "%s", entry ? entry->digest : "");
    snprintf(binary->path, sizeof binary->path, "%s", entry ? entry->path : "");
    shim_unlock();
}

bool binaries_has(const void *module)
{
    shim_lock();
    entry_t *entry;
    HASH_FIND_PTR(entries, &module, entry);
    shim_unlock();
    return entry != NULL;
}

void binaries_forget(const void *module)
{
    shim_lock();
    entry_t *entry;
    HASH_FIND_PTR(entries, &module, entry);
    if (entry) {
        HASH_DEL(entries, entry);
        free(entry);
    }
    shim_unlock();
}
