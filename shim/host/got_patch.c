#include "shim/host/got_patch.h"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    const char *prefix;
    const char *name;
    void *replacement;
    unsigned redirected;
    bool failed;
} request_t;

static void *at(uintptr_t address)
{
    return (void *)address; // NOLINT(performance-no-int-to-ptr): ELF's addresses are integers
}

/* The segment of that type which holds `address`; any of that type, if `address` is 0. */
static const ElfW(Phdr) *
    segment_of(const struct dl_phdr_info *library, uint32_t type, uintptr_t address)
{
    for (size_t i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        if (segment->p_type == type &&
            (!address || address - library->dlpi_addr - segment->p_vaddr < segment->p_memsz)) {
            return segment;
        }
    }
    return NULL;
}

/* The loader has already made the addresses in the dynamic section absolute. */
static uintptr_t dynamic_value(const struct dl_phdr_info *library, ElfW(Sxword) tag)
{
    const ElfW(Phdr) *segment = segment_of(library, PT_DYNAMIC, 0);
    const ElfW(Dyn) *entry = segment ? at(library->dlpi_addr + segment->p_vaddr) : NULL;
    while (entry && entry->d_tag != DT_NULL && entry->d_tag != tag) {
        entry++;
    }
    return entry && entry->d_tag == tag ? entry->d_un.d_val : 0;
}

static bool write_slot(const struct dl_phdr_info *library, uintptr_t slot, void *value)
{
    if (atomic_load((void *_Atomic *)at(slot)) == value) {
        return true;
    }
    size_t page_size = (size_t)getpagesize();
    uintptr_t page = slot - slot % page_size;
    bool is_protected = segment_of(library, PT_GNU_RELRO, page + page_size - 1) != NULL;
    if (is_protected && mprotect(at(page), page_size, PROT_READ | PROT_WRITE) != 0) {
        return false;
    }
    atomic_store((void *_Atomic *)at(slot), value);
    if (is_protected) {
        mprotect(at(page), page_size, PROT_READ);
    }
    return true;
}

static int redirect_in(struct dl_phdr_info *library, size_t size, void *argument)
{
    (void)size;
    request_t *request = argument;
    const char *slash = strrchr(library->dlpi_name, '/');
    if (!slash || strncmp(slash + 1, request->prefix, strlen(request->prefix)) != 0) {
        return 0;
    }
    const ElfW(Rela) *calls = at(dynamic_value(library, DT_JMPREL));
    const ElfW(Sym) *symbols = at(dynamic_value(library, DT_SYMTAB));
    const char *names = at(dynamic_value(library, DT_STRTAB));
    bool readable = calls && symbols && names && segment_of(library, PT_LOAD, (uintptr_t)calls);
    size_t count = readable ? dynamic_value(library, DT_PLTRELSZ) / sizeof *calls : 0;
    for (size_t i = 0; i < count; i++) {
        if (strcmp(names + symbols[ELF64_R_SYM(calls[i].r_info)].st_name, request->name) == 0) {
            request->failed |=
                !write_slot(library, library->dlpi_addr + calls[i].r_offset, request->replacement);
            request->redirected++;
        }
    }
    return 0;
}

bool got_patch(const char *prefix, const char *name, void *replacement)
{
    request_t request = {prefix, name, replacement, 0, false};
    dl_iterate_phdr(redirect_in, &request);
    return request.redirected > 0 && !request.failed;
}
