#include "shim/gpu/cublas/hooks.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>

#include "proto/base/buffer.h"
#include "shim/gpu/cublas/entry_points.h"
#include "shim/gpu/wrappers.h"
#include "shim/host/loader.h"
#include "shim/record/gemms.h"

enum { FIRST_VERSION = 11, VERSIONS = 3, STATUS_NOT_INITIALIZED = 1, VERSION_NAME_SIZE = 32 };

/* From cublasLt.h. */
enum { LAYOUT_TYPE = 0, LAYOUT_ORDER = 1, LAYOUT_ROWS = 2, LAYOUT_COLUMNS = 3, LAYOUT_BATCH = 5 };
enum { OPERATION_A_OP = 3, OPERATION_B_OP = 4, ORDER_ROW = 1 };

typedef int getter_t(void *object, int attribute, void *value, size_t size, size_t *written);

typedef struct {
    getter_t *_Atomic of_layout;
    getter_t *_Atomic of_operation;
} getters_t;

#define ENUMERATE(symbol, ...) HOOK_##symbol,
enum { ENTRY_POINTS(ENUMERATE) HOOKS };

static void *_Atomic targets[HOOKS][VERSIONS];
static getters_t getters[VERSIONS];

/* Arrays and not pointers, which every process would have to relocate. */
#define NAME(symbol, library, ...) {#symbol, #library},
static const struct {
    char symbol[sizeof "cublasGemmStridedBatchedEx_64"];
    char library[sizeof "cublasLt"];
} NAMES[HOOKS] = {ENTRY_POINTS(NAME)};

/* 0 for a call that cuBLAS will refuse, or that has nothing to do. */
static uint32_t intern(gemm_t gemm)
{
    bool is_product = (int64_t)gemm.m > 0 && (int64_t)gemm.n > 0 && (int64_t)gemm.k > 0 &&
                      (int64_t)gemm.batch > 0;
    int host_errno = errno;
    uint32_t number = is_product ? gemms_intern(&gemm) : 0;
    errno = host_errno;
    return number;
}

static uint32_t product(int64_t m, int64_t n, int64_t k, int64_t batch, int a_type, int b_type,
                        int c_type, int a_op, int b_op)
{
    return intern((gemm_t){(uint64_t)m,
                           (uint64_t)n,
                           (uint64_t)k,
                           (uint64_t)batch,
                           (uint8_t)a_type,
                           (uint8_t)b_type,
                           (uint8_t)c_type,
                           a_op != 0,
                           b_op != 0,
                           false,
                           {0}});
}

/* Sets `*failed`, and never clears it. */
static uint64_t attribute(getter_t *get, void *object, int which, size_t size, bool *failed)
{
    uint64_t value = 0;
    *failed = *failed || !get || !object || get(object, which, &value, size, &(size_t){0}) != 0;
    return value;
}

static uint32_t lt_product(const getters_t *library, void *operation, void *a, void *b, void *d)
{
    getter_t *get = library->of_layout;
    bool failed = false;
    gemm_t gemm = {.m = attribute(get, d, LAYOUT_ROWS, sizeof(uint64_t), &failed)};
    gemm.n = attribute(get, d, LAYOUT_COLUMNS, sizeof(uint64_t), &failed);
    gemm.batch = attribute(get, d, LAYOUT_BATCH, sizeof(int32_t), &failed);
    gemm.row_major = attribute(get, d, LAYOUT_ORDER, sizeof(int32_t), &failed) == ORDER_ROW;
    gemm.a_type = (uint8_t)attribute(get, a, LAYOUT_TYPE, sizeof(uint32_t), &failed);
    gemm.b_type = (uint8_t)attribute(get, b, LAYOUT_TYPE, sizeof(uint32_t), &failed);
    gemm.c_type = (uint8_t)attribute(get, d, LAYOUT_TYPE, sizeof(uint32_t), &failed);
    gemm.a_transposed =
        attribute(library->of_operation, operation, OPERATION_A_OP, sizeof(int32_t), &failed);
    gemm.b_transposed =
        attribute(library->of_operation, operation, OPERATION_B_OP, sizeof(int32_t), &failed);
    gemm.k = attribute(get, a, gemm.a_transposed ? LAYOUT_ROWS : LAYOUT_COLUMNS, sizeof(uint64_t),
                       &failed);
    return failed ? 0 : intern(gemm);
}

/* The function of that version that a lookup in `library` finds. Clears dlerror. */
static void *of_version(void *library, size_t hook, const char *symbol, size_t version)
{
    char name[VERSION_NAME_SIZE];
    snprintf(name, sizeof name, "lib%s.so.%zu", NAMES[hook].library, FIRST_VERSION + version);
    void *function = dlvsym(library, symbol, name);
    dlerror();
    return function;
}

static void find_getters(void *library, size_t version)
{
    size_t hook = HOOK_cublasLtMatmul;
    getters[version].of_layout =
        (getter_t *)of_version(library, hook, "cublasLtMatrixLayoutGetAttribute", version);
    getters[version].of_operation =
        (getter_t *)of_version(library, hook, "cublasLtMatmulDescGetAttribute", version);
}

/* Another preloaded library's hook, which has no version; or NULL. */
static void *other_hook(size_t hook)
{
    void *next = library_symbol(RTLD_NEXT, NAMES[hook].symbol);
    Dl_info holder;
    return next && dladdr(next, &holder) && !strstr(holder.dli_fname, "libcublas") ? next : NULL;
}

/* What the call would have bound to without the shim: a library that all can see, or else one that
 * was loaded for the caller alone. */
RARE static void *find_target(size_t hook, size_t version, const void *caller)
{
    int host_errno = errno;
    char name[VERSION_NAME_SIZE];
    snprintf(name, sizeof name, "lib%s.so.%zu", NAMES[hook].library, FIRST_VERSION + version);
    void *target = of_version(RTLD_NEXT, hook, NAMES[hook].symbol, version);
    void *library = target ? loaded_library(NULL, target) : loaded_library(name, caller);
    if (!target && library) {
        target = of_version(library, hook, NAMES[hook].symbol, version);
    }
    if (library && hook == HOOK_cublasLtMatmul) {
        find_getters(library, version);
    }
    void *other = other_hook(hook);
    targets[hook][version] = other ? other : target;
    errno = host_errno;
    return other ? other : target;
}

/* cuBLAS calls cuBLASLt, and then the outer call's shape stands. */
#define DEFINE_CALL(symbol, library, kind, I, type)                                                \
    static __attribute__((noinline)) int call_##symbol(PARAMETERS_##kind(I), size_t version,       \
                                                       const void *caller)                         \
    {                                                                                              \
        void *target = targets[HOOK_##symbol][version];                                            \
        if (UNLIKELY(!target) && !(target = find_target(HOOK_##symbol, version, caller))) {        \
            return STATUS_NOT_INITIALIZED;                                                         \
        }                                                                                          \
        bool is_outer = !own_gemm && !LOAD_RELAXED(&launches_bypass);                              \
        own_gemm = is_outer ? SHAPE_##kind(type) : own_gemm;                                       \
        int status = ((int (*)(PARAMETERS_##kind(I)))target)(ARGUMENTS_##kind);                    \
        own_gemm = is_outer ? 0 : own_gemm;                                                        \
        return status;                                                                             \
    }

#define DEFINE_EXPORT(symbol, library, kind, I, major)                                             \
    EXPORTED int cublas_export_##symbol##_##major(PARAMETERS_##kind(I))                            \
    {                                                                                              \
        return call_##symbol(ARGUMENTS_##kind, major - FIRST_VERSION,                              \
                             __builtin_return_address(0));                                         \
    }                                                                                              \
    __asm__(".symver cublas_export_" #symbol "_" #major ", " #symbol "@lib" #library ".so"         \
            "." #major);

#define DEFINE_EXPORTS(symbol, library, kind, I, type)                                             \
    DEFINE_EXPORT(symbol, library, kind, I, 11)                                                    \
    DEFINE_EXPORT(symbol, library, kind, I, 12)                                                    \
    DEFINE_EXPORT(symbol, library, kind, I, 13)

ENTRY_POINTS(DEFINE_CALL)
ENTRY_POINTS(DEFINE_EXPORTS)

static size_t hook_of(const char *symbol)
{
    size_t hook = 0;
    while (hook < HOOKS && strcmp(NAMES[hook].symbol, symbol) != 0) {
        hook++;
    }
    return hook;
}

bool cublas_hooks(const char *symbol)
{
    return hook_of(symbol) < HOOKS;
}

static void *wrapper_of(size_t hook, size_t version)
{
#define LIST_WRAPPERS(symbol, ...)                                                                 \
    {(void *)cublas_export_##symbol##_11, (void *)cublas_export_##symbol##_12,                     \
     (void *)cublas_export_##symbol##_13},
    static void *const EXPORTS[HOOKS][VERSIONS] = {ENTRY_POINTS(LIST_WRAPPERS)};
    return EXPORTS[hook][version];
}

void *cublas_find_hooked(void *library, const char *symbol)
{
    size_t hook = hook_of(symbol);
    void *function = real_dlsym(library, symbol);
    if (!function) {
        return NULL;
    }
    int host_errno = errno;
    void *holder =
        loaded_library(NULL, function); /* which then stays, since a wrapper leads to it */
    for (size_t version = 0; holder && version < VERSIONS; version++) {
        void *target = NULL;
        if (of_version(holder, hook, symbol, version) == function &&
            (atomic_compare_exchange_strong(&targets[hook][version], &target, function) ||
             target == function)) {
            if (hook == HOOK_cublasLtMatmul) {
                find_getters(holder, version);
            }
            function = wrapper_of(hook, version);
        }
    }
    errno = host_errno;
    return function;
}
