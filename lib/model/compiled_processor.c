#include "model/compiled_processor.h"

#if defined(__x86_64__)
#include <sys/syscall.h>
#include <unistd.h>

static bool has_avx2(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}

static bool has_avx512(void)
{
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
           __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw");
}

static bool has_avx512_vnni(void)
{
    return __builtin_cpu_supports("avx512vnni");
}

/* Linux kills a process that uses AMX without having asked for it, and the compiled code does not
 * ask. The request fails on a processor without AMX. */
static bool enable_amx(void)
{
    enum {
        REQUEST_PERMISSION = 0x1023, /* ARCH_REQ_XCOMP_PERM, which older headers lack */
        TILE_DATA = 18
    };
    return syscall(SYS_arch_prctl, REQUEST_PERMISSION, TILE_DATA) == 0;
}

bool compiled_processor_check(tch_scope *s, const char *features, const char *source,
                              const char *label)
{
    static const struct {
        const char *name, *compiler_flag;
        bool (*is_usable)(void);
    } known[] = {
        {"AVX2", " -mavx2 ", has_avx2},
        {"AVX512", " -mavx512f ", has_avx512},
        {"AVX512_VNNI", " -mavx512vnni ", has_avx512_vnni},
        {"AMX_TILE", " -mamx-tile ", enable_amx},
    };
    const char *command = strstr(source, "\n// Compile cmd");
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        bool is_needed = (features != NULL && strstr(features, known[i].name) != NULL) ||
                         (command != NULL && strstr(command, known[i].compiler_flag) != NULL);
        if (is_needed && !known[i].is_usable())
            return scope_fail(s, TCH_ERR_UNSUPPORTED,
                              "%s was compiled for a processor with %s, which this one lacks: "
                              "compile it on this kind of machine",
                              label, known[i].name);
    }
    return true;
}

#elif defined(__aarch64__)
#include <sys/auxv.h>

/* On ARM, a package's AOTI_CPU_ISA is "ASIMD" with or without SVE. */
bool compiled_processor_check(tch_scope *s, const char *features, const char *source,
                              const char *label)
{
    (void)features;
    const char *command = strstr(source, "\n// Compile cmd");
    bool needs_sve = command != NULL && strstr(command, "CPU_CAPABILITY_SVE") != NULL;
    return scope_require(s, !needs_sve || (getauxval(AT_HWCAP) & HWCAP_SVE) != 0,
                         TCH_ERR_UNSUPPORTED,
                         "%s was compiled for a processor with SVE, which this one lacks: compile "
                         "it on this kind of machine",
                         label);
}

#else

bool compiled_processor_check(tch_scope *s, const char *features, const char *source,
                              const char *label)
{
    (void)features, (void)source, (void)label;
    return scope_ok(s);
}

#endif
