#include "mutate.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* A value, under a key of an object or at an index of an array. */
typedef struct {
    json_t *parent, *value;
    const char *key; /* of the value, or of the array that it is in */
    size_t index;
} site;

typedef struct {
    const char *key; /* NULL takes any site that bears on what runs */
    unsigned *seed;
    size_t seen;
    site chosen;
} search;

static size_t below(unsigned *seed, size_t limit)
{
    return (size_t)rand_r(seed) % limit;
}

static bool bears_on_run(site here)
{
    static const char *const keys[] = {"as_int", "as_ints", "as_float",       "as_bool",
                                       "arg",    "target",  "as_scalar_type", "as_tensors",
                                       "inputs", "outputs", "sizes",          "as_sym_ints"};
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        if (strcmp(here.key, keys[i]) == 0)
            return true;
    }
    return false;
}

/* Reservoir sampling gives each site the same chance. */
static void visit(search *found, site here)
{
    bool is_wanted = found->key != NULL ? strcmp(here.key, found->key) == 0 : bears_on_run(here);
    if (is_wanted && below(found->seed, ++found->seen) == 0)
        found->chosen = here;
    const char *key = NULL;
    size_t index = 0;
    json_t *child = NULL;
    json_object_foreach(here.value, key, child)
        visit(found, (site){here.value, child, key, 0});
    json_array_foreach(here.value, index, child)
        visit(found, (site){here.value, child, here.key, index});
}

static site choose(json_t *graph, const char *key, unsigned *seed)
{
    search found = {key, seed, 0, {0}};
    visit(&found, (site){NULL, graph, "", 0});
    return found.chosen;
}

static json_t *other_number(const json_t *number, unsigned *seed)
{
    static const int64_t integers[] = {
        0,       1,         -1,        2,         -2,           3,         5,        7, 64, 1000,
        1 << 20, INT32_MAX, 1LL << 32, 1LL << 62, -(1LL << 62), INT64_MAX, INT64_MIN};
    static const double reals[] = {0, -1, 0.3, 2.5, 1e-300, 1e18, -1e300};
    if (json_is_real(number))
        return json_real(reals[below(seed, sizeof reals / sizeof *reals)]);
    uint64_t near = (uint64_t)json_integer_value(number) + below(seed, 5) - 2;
    return json_integer(below(seed, 3) == 0
                            ? (int64_t)near
                            : integers[below(seed, sizeof integers / sizeof *integers)]);
}

static void resize(json_t *array, unsigned *seed)
{
    size_t index = below(seed, json_array_size(array));
    if (below(seed, 2) == 0)
        json_array_remove(array, index);
    else
        json_array_append_new(array, json_deep_copy(json_array_get(array, index)));
}

void mutate(json_t *graph, unsigned *seed)
{
    site at = choose(graph, NULL, seed);
    if (json_array_size(at.value) > 0) {
        resize(at.value, seed);
        return;
    }
    json_t *other = json_is_number(at.value)    ? other_number(at.value, seed)
                    : json_is_boolean(at.value) ? json_boolean(json_is_false(at.value))
                    : at.value != NULL          ? json_deep_copy(choose(graph, at.key, seed).value)
                                                : NULL;
    if (json_is_array(at.parent))
        json_array_set_new(at.parent, at.index, other);
    else
        json_object_set_new(at.parent, at.key, other);
}
