/* The files in vector/ are compiled once for each kind of CPU. This picks among the copies. */
#ifndef CPU_VARIANT_H
#define CPU_VARIANT_H

#include "base/base.h"

/* A CPU that runs one also runs those before it, from CPU_FIRST on. */
typedef enum {
    CPU_NEON,
    CPU_NEON_DOTPROD, /* differs only in its int8 and int4 products */
    CPU_BASELINE,
    CPU_AVX2, /* with FMA and BMI1 */
    CPU_AVX512,
    CPU_AVX512_BF16, /* differs only in its matrix products */
    CPU_AMX,         /* and so does this */
    CPU_VARIANT_COUNT
} cpu_variant;

/* Every ARM64 CPU has NEON, so there the baseline's copy is the NEON one, and the only one. */
#if defined(__aarch64__)
#define CPU_FIRST CPU_NEON
#else
#define CPU_FIRST CPU_BASELINE
#endif

/* The last one that this CPU runs and that TORCHC_CPU allows. Only tests change it. */
extern cpu_variant cpu_chosen;

/* True if additions cost nothing beside a full load of multiply-adds. Only tests change it. */
extern bool cpu_has_spare_adders;

/* True if the chosen variant may use vpdpbusd. Only tests change it. */
extern bool cpu_has_vnni;

const char *cpu_variant_name(cpu_variant variant); /* "avx2" */

/* In vector/, VARIANT(name) is this copy's own name for a function or a table. */
#ifndef CPU_SUFFIX
#define CPU_SUFFIX baseline
#endif
#define CPU_JOIN(name, suffix) name##_##suffix
#define CPU_EXPAND_AND_JOIN(name, suffix) CPU_JOIN(name, suffix)
#define VARIANT(name) CPU_EXPAND_AND_JOIN(name, CPU_SUFFIX)

/* Declares every copy. `type` names the type of a function or of a table. */
#define CPU_DECLARE(type, name) extern type name##_baseline, name##_avx2, name##_avx512

/* The address of the chosen copy. */
#if defined(__x86_64__)
#define CPU_PICK(name)                         \
    (cpu_chosen >= CPU_AVX512 ? &name##_avx512 \
     : cpu_chosen == CPU_AVX2 ? &name##_avx2   \
                              : &name##_baseline)
#else
#define CPU_PICK(name) (&name##_baseline)
#endif

#endif
