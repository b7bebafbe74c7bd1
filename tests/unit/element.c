/* Structs as the elements of a pointer. */
#include "support.h"

typedef struct {
    double weight;
    char *label;
} entry;

typedef struct {
    int live, allowed, destroyed_contexts;
} census;

static bool init_entry(tch_scope *scope, const tch_element *self, void *item, void *context)
{
    (void)self;
    census *count = context;
    if (count->live == count->allowed)
        return tch_scope_fail(scope, TCH_ERR_MEMORY, "no more entries") == TCH_OK;
    count->live++;
    ((entry *)item)->label = strdup("new");
    return true;
}

static bool copy_entry(tch_scope *scope, const tch_element *self, const void *from, void *to,
                       void *context)
{
    (void)scope, (void)self, (void)context;
    const entry *source = from;
    free(((entry *)to)->label);
    *(entry *)to = (entry){source->weight, strdup(source->label)};
    return true;
}

static void destroy_entry(void *item, void *context)
{
    ((census *)context)->live--;
    free(((entry *)item)->label);
}

static void end_census(void *context)
{
    ((census *)context)->destroyed_contexts++;
}

static tch_element *describe_entry(census *count, size_t alignment)
{
    const tch_element_member members[] = {{"weight", offsetof(entry, weight)},
                                          {"label", offsetof(entry, label)}};
    tch_element_options options = {sizeof options, alignment,     members, 2,         init_entry,
                                   copy_entry,     destroy_entry, count,   end_census};
    return tch_element_struct(s, "entry", sizeof(entry), &options);
}

TEST(a_struct_is_prepared_copied_and_destroyed_by_its_callbacks)
{
    census count = {.allowed = 100};
    tch_element *element = describe_entry(&count, _Alignof(entry));
    ck_assert_uint_eq(tch_element_offsetof(s, element, "label"), offsetof(entry, label));
    tch_element_offsetof(s, element, "colour");
    assert_fails(s, TCH_ERR_ARGUMENT, "entry has no member 'colour'");

    tch_pointer *p = tch_pointer_alloc(s, element, 3);
    tch_drop(s, element);
    entry *entries = tch_pointer_data(p);
    entries[0].weight = 1;
    entries[1].weight = 2;
    tch_pointer *front = tch_pointer_at(s, p, 0);
    tch_pointer_set_limit(s, front, 2);
    tch_pointer_put(s, tch_pointer_at(s, p, 1), front);
    tch_pointer_resize(s, p, 30);
    entries = tch_pointer_data(p);
    ck_assert(entries[1].weight == 1 && entries[2].weight == 2 &&
              entries[0].label != entries[1].label);
    ck_assert_str_eq(entries[29].label, "new");
    ck_assert(count.live == 30 && count.destroyed_contexts == 0);

    tch_pointer_fill(s, p, 0);
    assert_fails(s, TCH_ERR_TYPE, "cannot be treated as bytes");
    tch_pointer_cast(s, p, tch_element_byte());
    assert_fails(s, TCH_ERR_TYPE, "cannot be treated as bytes");
    tch_scope_reset(s);
    ck_assert(count.live == 0 && count.destroyed_contexts == 1);
}
END_TEST

TEST(a_failed_callback_leaves_nothing_behind)
{
    census count = {.allowed = 5};
    tch_element *element = describe_entry(&count, _Alignof(entry));
    tch_pointer *p = tch_pointer_alloc(s, element, 3);
    tch_pointer_alloc(s, element, 3);
    assert_fails(s, TCH_ERR_MEMORY, "no more entries");
    tch_pointer_resize(s, p, 4);
    assert_fails(s, TCH_ERR_MEMORY, "no more entries");
    ck_assert(count.live == 3 && tch_pointer_limit(p) == 3);

    describe_entry(&count, 3);
    assert_fails(s, TCH_ERR_ARGUMENT, "'alignment'");
    ck_assert_int_eq(count.destroyed_contexts, 1);
    tch_scope_reset(s);
}
END_TEST

TEST(a_struct_gets_the_alignment_that_it_asks_for)
{
    tch_element_options options = TCH_ELEMENT_OPTIONS_INIT;
    options.alignment = 64;
    tch_element *line = tch_element_struct(s, "line", 64, &options);
    for (int i = 0; i < 8; i++)
        ck_assert_uint_eq((uintptr_t)tch_pointer_data(tch_pointer_alloc(s, line, 1)) % 64, 0);
}
END_TEST
