#undef _FORTIFY_SOURCE /* it defines some of these functions inline */
#include "inject.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <locale.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* A sanitizer calls some of these while it is starting. */
#define UNCHECKED __attribute__((no_sanitize("address", "thread", "undefined")))

typedef struct {
    uintptr_t start, end;
} code_range;

static code_range our_code[16];
static size_t our_code_count;
static size_t largest = SIZE_MAX;
static fault_kind planned;
static _Atomic fault_kind armed;
static _Atomic size_t calls, allocations, locks;
static size_t first_failure, last_failure;

static int note_module(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size, (void)context;
    const char *const ours[] = {"/libtorchc.so",  "/libtorchc-lite.so", "/libtorchc-mpi.so",
                                "/libjansson.so", "/libzip.so",         "/libz.so"};
    for (size_t i = 0; i < sizeof ours / sizeof *ours; i++) {
        for (int k = 0; k < module->dlpi_phnum && strstr(module->dlpi_name, ours[i]) != NULL; k++) {
            const ElfW(Phdr) *segment = &module->dlpi_phdr[k];
            uintptr_t start = module->dlpi_addr + segment->p_vaddr;
            if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) != 0)
                our_code[our_code_count++] = (code_range){start, start + segment->p_memsz};
        }
    }
    return 0;
}

void inject_start(size_t largest_allocation)
{
    largest = largest_allocation;
    dl_iterate_phdr(note_module, NULL);
}

void inject_plan(fault_kind kind, size_t spared, bool for_good)
{
    calls = 0;
    first_failure = spared;
    last_failure = for_good ? SIZE_MAX : spared;
    planned = kind;
}

void inject_resume(void)
{
    armed = planned;
}

void inject_pause(void)
{
    armed = FAULT_NONE;
}

bool inject_finish(void)
{
    armed = planned = FAULT_NONE;
    return calls > first_failure;
}

inject_usage inject_usage_so_far(void)
{
    return (inject_usage){allocations, locks};
}

static UNCHECKED bool is_due(fault_kind kind, const void *caller)
{
    allocations += kind == FAULT_MEMORY;
    bool is_ours = false;
    for (size_t i = 0; armed == kind && i < our_code_count; i++)
        is_ours |= (uintptr_t)caller >= our_code[i].start && (uintptr_t)caller < our_code[i].end;
    if (!is_ours)
        return false;
    size_t number = calls++;
    return number >= first_failure && number <= last_failure;
}

#define IS_DUE(kind) is_due(kind, __builtin_return_address(0))

/* The function that this one hides. */
#define REAL(name)                                     \
    __extension__({                                    \
        static __typeof__(name) *real;                 \
        if (real == NULL)                              \
            *(void **)&real = dlsym(RTLD_NEXT, #name); \
        real;                                          \
    })

#define STAND_IN(type, name, params, arguments, fails, cause, failure) \
    UNCHECKED type name params                                         \
    {                                                                  \
        if (!(fails))                                                  \
            return REAL(name) arguments;                               \
        errno = cause;                                                 \
        return failure;                                                \
    }

#define ALLOCATES(type, name, params, arguments, bytes, failure)                               \
    STAND_IN(type, name, params, arguments, (bytes) > largest || IS_DUE(FAULT_MEMORY), ENOMEM, \
             failure)

#define USES_FILE(name, params, arguments) \
    STAND_IN(int, name, params, arguments, IS_DUE(FAULT_FILE), EIO, -1)

#define LOCKS(name, type)          \
    UNCHECKED int name(type *lock) \
    {                              \
        locks++;                   \
        return REAL(name)(lock);   \
    }

#define TRANSFERS(name, params, arguments)                          \
    UNCHECKED ssize_t name params                                   \
    {                                                               \
        static _Thread_local bool was_short;                        \
        bool is_interrupted = IS_DUE(FAULT_INTERRUPTION);           \
        was_short ^= is_interrupted;                                \
        if (IS_DUE(FAULT_FILE) || (is_interrupted && !was_short)) { \
            errno = is_interrupted ? EINTR : EIO;                   \
            return -1;                                              \
        }                                                           \
        bytes -= is_interrupted ? bytes / 2 : 0;                    \
        return REAL(name) arguments;                                \
    }

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved */
/* clang-format off */
ALLOCATES(void *, malloc, (size_t bytes), (bytes), bytes, NULL)
ALLOCATES(void *, calloc, (size_t count, size_t size), (count, size), count * size, NULL)
ALLOCATES(void *, realloc, (void *old, size_t bytes), (old, bytes), bytes, NULL)
ALLOCATES(void *, reallocarray, (void *old, size_t count, size_t size), (old, count, size), count * size, NULL)
ALLOCATES(void *, aligned_alloc, (size_t step, size_t bytes), (step, bytes), bytes, NULL)
ALLOCATES(int, posix_memalign, (void **out, size_t step, size_t bytes), (out, step, bytes), bytes, ENOMEM)
ALLOCATES(char *, strdup, (const char *text), (text), 1, NULL)
ALLOCATES(char *, strndup, (const char *text, size_t most), (text, most), 1, NULL)
ALLOCATES(char *, realpath, (const char *path, char *out), (path, out), 1, NULL)
ALLOCATES(FILE *, open_memstream, (char **text, size_t *bytes), (text, bytes), 1, NULL)
ALLOCATES(FILE *, fopencookie, (void *cookie, const char *mode, cookie_io_functions_t functions), (cookie, mode, functions), 1, NULL)
ALLOCATES(locale_t, newlocale, (int mask, const char *name, locale_t base), (mask, name, base), 1, (locale_t)0)
ALLOCATES(int, pthread_create, (pthread_t *thread, const pthread_attr_t *how, void *(*run)(void *), void *data), (thread, how, run, data), 1, EAGAIN)

USES_FILE(fstat, (int file, struct stat *status), (file, status))
USES_FILE(rename, (const char *from, const char *to), (from, to))
USES_FILE(linkat, (int here, const char *from, int there, const char *to, int flags), (here, from, there, to, flags))
STAND_IN(void *, mmap, (void *at, size_t bytes, int access, int flags, int file, off_t offset), (at, bytes, access, flags, file, offset), IS_DUE(file >= 0 ? FAULT_FILE : FAULT_MEMORY), file >= 0 ? ENODEV : ENOMEM, MAP_FAILED)

LOCKS(pthread_mutex_lock, pthread_mutex_t)
LOCKS(pthread_rwlock_rdlock, pthread_rwlock_t)
LOCKS(pthread_rwlock_wrlock, pthread_rwlock_t)

TRANSFERS(read, (int file, void *data, size_t bytes), (file, data, bytes))
TRANSFERS(write, (int file, const void *data, size_t bytes), (file, data, bytes))
TRANSFERS(pread, (int file, void *data, size_t bytes, off_t offset), (file, data, bytes, offset))
TRANSFERS(pwrite, (int file, const void *data, size_t bytes, off_t offset), (file, data, bytes, offset))
/* clang-format on */

UNCHECKED int open(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    mode_t mode =
        (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    if (!IS_DUE(FAULT_FILE))
        return REAL(open)(path, flags, mode);
    errno = EMFILE;
    return -1;
}

/* Nothing here has to outlast a power cut, and the disk would take most of the time. */
int fsync(int file)
{
    (void)file;
    errno = EIO;
    return IS_DUE(FAULT_FILE) ? -1 : 0;
}

/* As on a network file system, which reports a failed write only now. */
UNCHECKED int close(int file)
{
    int result = REAL(close)(file);
    if (!IS_DUE(FAULT_FILE))
        return result;
    errno = EIO;
    return -1;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* C++'s operator new, for the bridge. */
void *_Znwm(size_t bytes);
UNCHECKED void *_Znwm(size_t bytes)
{
    /* An empty c10::Dict allocates one entry, or four, in a noexcept function of libtorch's. */
    const size_t entry_bytes = 56;
    bool may_fail = bytes != entry_bytes && bytes != 4 * entry_bytes;
    if (bytes > largest || (may_fail && IS_DUE(FAULT_MEMORY)))
        ((void (*)(void))dlsym(RTLD_DEFAULT, "_ZSt17__throw_bad_allocv"))();
    return REAL(_Znwm)(bytes);
}

/* libtorch 1.13 spends milliseconds on naming the frames of each error that it raises. */
char **backtrace_symbols(void *const *frames, int count);
char **backtrace_symbols(void *const *frames, int count)
{
    (void)frames;
    char **names = calloc((size_t)count + 1, sizeof *names);
    for (int i = 0; names != NULL && i < count; i++)
        names[i] = "";
    return names;
}
