/* What all of the library's C may assume. */
#ifndef BASE_BASE_H
#define BASE_BASE_H

#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))
#define COLD __attribute__((cold))

/* Compiles a loop once for each width of vector, and picks one by the CPU found at run time. */
#if defined(HAVE_TARGET_CLONES)
#define FOR_EACH_CPU __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define FOR_EACH_CPU
#endif

enum {
    CACHE_LINE = 64
};

static inline int64_t min_int(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t max_int(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t divide_up(int64_t a, int64_t b)
{
    return (a + b - 1) / b;
}

/* Starts to bring memory into the second-level cache. */
static inline void prefetch(const void *data, int64_t bytes)
{
    for (int64_t done = 0; done < bytes; done += CACHE_LINE)
        __builtin_prefetch((const char *)data + done, 0, 2);
}

/* Whether two bytes are the UTF-8 of U+0080 to U+009F, which a terminal may obey. */
static inline bool is_upper_control(unsigned char first, unsigned char second)
{
    return first == 0xc2 && second >= 0x80 && second < 0xa0;
}

/* Whether a terminal would only show it. */
static inline bool text_is_printable(const char *text)
{
    const unsigned char *at = (const unsigned char *)text;
    while (*at >= ' ' && *at != 0x7f && !is_upper_control(at[0], at[1]))
        at++;
    return *at == '\0';
}

/* The rest of `text`, or NULL if it does not start with `prefix`. */
static inline const char *text_after(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

/* Whether the first `length` characters of `name` are one of `words`, which spaces separate. */
static inline bool is_among_words(const char *words, const char *name, size_t length)
{
    for (const char *word = words; *word != '\0'; word += strspn(word, " ")) {
        size_t word_length = strcspn(word, " ");
        if (word_length == length && strncmp(word, name, length) == 0)
            return true;
        word += word_length;
    }
    return false;
}

/* 2^64 over the golden ratio. It is odd, and its multiples are spread evenly. */
#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

static inline uint64_t hash_address(const void *address)
{
    return (uintptr_t)address * GOLDEN_RATIO >> 24;
}

/* FNV-1a. */
static inline uint64_t hash_bytes(const void *data, size_t size)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)data)[i]) * UINT64_C(0x100000001b3);
    return hash;
}

#endif
