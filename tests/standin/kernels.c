/* A kernel's parameters and arguments, how long it takes, and the digest of the work done. */
#include <elf.h>
#include <stdlib.h>
#include <string.h>

#include "tests/standin/standin.h"

static _Thread_local uint64_t work;
static _Thread_local bool keeps_digest;

static layout_t layout_in_ptx(const char *ptx, const char *name)
{
    layout_t layout = {0};
    const char *at = ptx;
    while ((at = strstr(at, ".entry ")) &&
           (strncmp(at += strlen(".entry "), name, strlen(name)) != 0 || at[strlen(name)] != '(')) {
    }
    const char *end = at ? strchr(at, ')') : NULL;
    size_t offset = 0;
    while (end && (at = strstr(at, ".param .")) && at < end) {
        at += strlen(".param .u");
        const char *array = strpbrk(at, "[,)");
        size_t size = *array == '[' ? strtoul(array + 1, NULL, 10) : strtoul(at, NULL, 10) / 8;
        layout.offsets[layout.count] = offset = (offset + size - 1) / size * size;
        layout.sizes[layout.count++] = size;
        offset += size;
    }
    return layout;
}

/* A section .nv.info.KERNEL lists attributes, one for each parameter among them. */
static layout_t layout_in_cubin(const uint8_t *image)
{
    enum { SIZED_FORMAT = 4, PARAMETER_ATTRIBUTE = 0x17 };
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)image;
    const Elf64_Shdr *sections = (const Elf64_Shdr *)(image + header->e_shoff);
    layout_t layout = {0};
    for (size_t i = 0; i < header->e_shnum && layout.count == 0; i++) {
        const char *name =
            (const char *)image + sections[header->e_shstrndx].sh_offset + sections[i].sh_name;
        const uint8_t *at = image + sections[i].sh_offset;
        const uint8_t *end = strstr(name, ".nv.info.") == name ? at + sections[i].sh_size : at;
        while (at < end) {
            const uint16_t *words = (const uint16_t *)at;
            if (at[1] == PARAMETER_ATTRIBUTE && words[4] < PARAMETERS_MAX) {
                layout.offsets[words[4]] = words[5];
                layout.sizes[words[4]] = words[7] >> 2;
                layout.count++;
            }
            at += 4 + (at[0] == SIZED_FORMAT ? words[1] : 0);
        }
    }
    return layout;
}

layout_t layout_in(const void *image, const char *name)
{
    return strncmp(image, ELFMAG, SELFMAG) == 0 ? layout_in_cubin(image)
                                                : layout_in_ptx(image, name);
}

CUfunction kernel_function(const kernel_t *kernel)
{
    return kernel->params.func ? kernel->params.func : (CUfunction)kernel->params.kern;
}

CUresult kernel_set(kernel_t *kernel, const CUDA_KERNEL_NODE_PARAMS *params)
{
    CUfunction function = params->func ? params->func : (CUfunction)params->kern;
    if (params->gridDimX == 0 || !is_function(function)) {
        return params->gridDimX == 0 ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_INVALID_HANDLE;
    }
    const layout_t *layout = &function->layout;
    size_t count = layout->count;
    size_t size = count ? layout->offsets[count - 1] + layout->sizes[count - 1] : 0;
    if (params->extra && (params->kernelParams || *(size_t *)params->extra[3] != size)) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    uint8_t *arguments = count ? calloc(1, size) : NULL;
    for (size_t i = 0; i < count && (params->kernelParams || params->extra); i++) {
        memcpy(arguments + layout->offsets[i],
               params->extra ? (uint8_t *)params->extra[1] + layout->offsets[i]
                             : params->kernelParams[i],
               layout->sizes[i]);
    }
    free(kernel->arguments);
    kernel->params = *params;
    kernel->arguments = arguments;
    kernel->size = size;
    for (size_t i = 0; i < count; i++) {
        kernel->pointers[i] = arguments + layout->offsets[i];
    }
    kernel->params.kernelParams = count ? kernel->pointers : NULL;
    kernel->params.extra = NULL;
    return CUDA_SUCCESS;
}

uint64_t kernel_ns(const kernel_t *kernel)
{
    CUfunction function = kernel_function(kernel);
    return function->takes_argument ? *(const uint64_t *)kernel->arguments : function->duration_ns;
}

bool kernel_is_shims(const kernel_t *kernel)
{
    return strncmp(kernel_function(kernel)->name, "trackd_", strlen("trackd_")) == 0;
}

bool kernel_is_stamp(const kernel_t *kernel)
{
    return strncmp(kernel_function(kernel)->name, "trackd_stamp", strlen("trackd_stamp")) == 0;
}

uint64_t digest_add(uint64_t digest, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        digest =
            (digest ^ ((const uint8_t *)bytes)[i] ^ digest >> 41) * UINT64_C(0x100000001b3) + 1;
    }
    return digest;
}

uint64_t kernel_digest(const kernel_t *kernel)
{
    const char *name = kernel_function(kernel)->name;
    uint64_t digest =
        digest_add(digest_add(0, name, strlen(name)), kernel->arguments, kernel->size);
    return digest_add(digest, &kernel->params.gridDimX, 7 * sizeof(unsigned));
}

void note_work(uint64_t digest)
{
    work = digest_add(work, &digest, sizeof digest);
}

void note_kernel(const kernel_t *kernel)
{
    if (keeps_digest && !kernel_is_shims(kernel)) {
        note_work(kernel_digest(kernel));
    }
}

uint64_t standin_work_digest(void)
{
    uint64_t digest = work;
    keeps_digest = true;
    work = 0;
    return digest;
}

#ifndef STANDIN_BEFORE_12_3
static CUresult get_parameter(CUfunction function, bool is_kernel, size_t index, size_t *offset,
                              size_t *size)
{
    if (!is_function(function)) {
        violation("the parameters of an invalid handle were asked for");
    }
    if (function->is_kernel != is_kernel || index >= function->layout.count) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    *offset = function->layout.offsets[index];
    *size = function->layout.sizes[index];
    return CUDA_SUCCESS;
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size)
{
    return get_parameter(function, false, index, offset, size);
}

CUresult cuKernelGetParamInfo(CUkernel kernel, size_t index, size_t *offset, size_t *size)
{
    return get_parameter((CUfunction)kernel, true, index, offset, size);
}
#endif
