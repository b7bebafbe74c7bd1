#include "cpu/variant.h"

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

cpu_variant cpu_chosen = CPU_FIRST;
bool cpu_has_spare_adders, cpu_has_vnni;

const char *cpu_variant_name(cpu_variant variant)
{
    static const char *const names[] = {"neon",   "neon_dotprod", "baseline", "avx2",
                                        "avx512", "avx512_bf16",  "amx"};
    return names[variant];
}

#if defined(__x86_64__)
/* Clang's __builtin_cpu_supports() knows none of these before its version 18. */
static bool has_f16c(void)
{
    unsigned a = 0, b = 0, c = 0, d = 0;
    return __get_cpuid(1, &a, &b, &c, &d) && (c & bit_F16C) != 0;
}

static bool has_avx_vnni(void)
{
    unsigned a = 0, b = 0, c = 0, d = 0;
    return __get_cpuid_count(7, 1, &a, &b, &c, &d) && (a & bit_AVXVNNI) != 0;
}

static bool has_amx_bf16(void)
{
    const unsigned bf16_and_tiles = 1 << 22 | 1 << 24;
    unsigned a = 0, b = 0, c = 0, d = 0;
    return __get_cpuid_count(7, 0, &a, &b, &c, &d) && (d & bf16_and_tiles) == bf16_and_tiles;
}

/* GCC 12's __builtin_cpu_is() knows no family after 0x19. */
static unsigned cpu_family(void)
{
    unsigned a = 0, b = 0, c = 0, d = 0;
    return __get_cpuid(1, &a, &b, &c, &d) ? (a >> 8 & 0xf) + (a >> 20 & 0xff) : 0;
}
#endif

static cpu_variant last_that_runs(void)
{
#if defined(__x86_64__)
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
        !__builtin_cpu_supports("bmi") || !has_f16c())
        return CPU_BASELINE;
    if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512vl") ||
        !__builtin_cpu_supports("avx512bw") || !__builtin_cpu_supports("avx512dq"))
        return CPU_AVX2;
    if (!__builtin_cpu_supports("avx512bf16"))
        return CPU_AVX512;
    return has_amx_bf16() ? CPU_AMX : CPU_AVX512_BF16;
#elif defined(__aarch64__)
    return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0 ? CPU_NEON_DOTPROD : CPU_NEON;
#else
    return CPU_BASELINE;
#endif
}

__attribute__((constructor)) static void choose_variant(void)
{
    const char *limit = getenv("TORCHC_CPU");
    const bool wants_first = limit != NULL && strcmp(limit, cpu_variant_name(CPU_BASELINE)) == 0;
    const cpu_variant last = wants_first ? CPU_FIRST : last_that_runs();
    while (cpu_chosen < last && (limit == NULL || strcmp(limit, cpu_variant_name(cpu_chosen)) != 0))
        cpu_chosen++;
#if defined(__x86_64__)
    /* Zen 3 and Zen 5 are the CPUs on which the gain has been measured. */
    cpu_has_spare_adders = __builtin_cpu_is("amd") && cpu_chosen >= CPU_AVX2 &&
                           cpu_family() == (cpu_chosen == CPU_AVX2 ? 0x19 : 0x1a);
    cpu_has_vnni = cpu_chosen >= CPU_AVX512 ? __builtin_cpu_supports("avx512vnni") : has_avx_vnni();
#endif
}
