/* Making an optimizer, its groups and their options. */
#include "optim/optimizer.h"

#include <math.h>

#include <torchc/autograd.h>
#include <torchc/ops/query.h>

#include "base/names.h"
#include "scope/text.h"

static void finalize(void *object)
{
    tch_optimizer *o = object;
    for (size_t i = 0; i < o->slot_count; i++) {
        handle_release(o->slots[i].parameter);
        for (size_t k = 0; k < OPTIMIZER_MAX_BUFFERS; k++)
            handle_release(o->slots[i].buffers[k]);
    }
    if (o->memory != NULL)
        o->algorithm->free_memory(o->memory);
    free(o->slots);
    free(o->groups);
}

static const handle_class optimizer_class = {.kind = HANDLE_OPTIMIZER, .finalize = finalize};

bool optimizer_check_settings(tch_scope *s, const optimizer_algorithm *algorithm,
                              const optimizer_settings *settings)
{
    return option_check_all(s, algorithm->options, settings) &&
           (algorithm->check == NULL || algorithm->check(s, settings));
}

bool optimizer_check_idle(tch_scope *s, const tch_optimizer *o)
{
    return scope_require(s, !o->in_callback, TCH_ERR_ARGUMENT,
                         "an optimizer's own callback may not step, extend or restore it");
}

static bool check_parameters(tch_scope *s, const tch_optimizer *o, tch_tensors parameters)
{
    SCOPE_LOCAL(local, s);
    if (tensor_unwrap_all(local, parameters, false, "parameters", NULL) == NULL)
        return false;
    size_t count = o->slot_count + parameters.count;
    tch_tensor **all = scope_reserve(local, count, sizeof(void *));
    if (all == NULL)
        return false;
    bool trains = o->slot_count > 0;
    for (size_t i = 0; i < o->slot_count; i++)
        all[i] = o->slots[i].parameter;
    for (size_t i = 0; i < parameters.count; i++) {
        all[o->slot_count + i] = parameters.data[i];
        trains = tch_tensor_requires_grad(local, parameters.data[i]) || trains;
        if (!scope_require(local, tch_is_leaf(local, parameters.data[i]), TCH_ERR_ARGUMENT,
                           "parameter %zu is computed from others, and only a leaf can be trained",
                           i))
            return false;
    }
    return scope_require(local, tensor_remove_repeats(local, all, count) == count, TCH_ERR_ARGUMENT,
                         "a parameter is listed twice") &&
           scope_require(local, trains, TCH_ERR_ARGUMENT,
                         "there is nothing to train: none of the %zu parameters requires gradients",
                         parameters.count);
}

static bool add_group(tch_scope *s, tch_optimizer *o, tch_tensors parameters)
{
    if (!check_parameters(s, o, parameters))
        return false;
    bool has_room = array_make_room(&o->groups, o->group_count, sizeof *o->groups);
    for (size_t i = 0; has_room && i < parameters.count; i++)
        has_room = array_make_room(&o->slots, o->slot_count + i, sizeof *o->slots);
    if (!scope_require(s, has_room, TCH_ERR_MEMORY, "out of memory"))
        return false;
    o->groups[o->group_count++] =
        (optimizer_group){o->defaults, NAN, o->slot_count, parameters.count};
    for (size_t i = 0; i < parameters.count; i++)
        o->slots[o->slot_count++] =
            (optimizer_slot){.parameter = handle_retain(parameters.data[i])};
    return true;
}

tch_optimizer *optimizer_new(tch_scope *s, const optimizer_algorithm *algorithm,
                             tch_tensors parameters, const optimizer_settings *settings)
{
    if (!optimizer_check_settings(s, algorithm, settings))
        return NULL;
    tch_optimizer *o = scope_allocate_handle(s, &optimizer_class, sizeof *o);
    if (o == NULL)
        return NULL;
    o->algorithm = algorithm;
    o->defaults = *settings;
    add_group(s, o, parameters);
    return scope_adopt(s, o);
}

size_t tch_optimizer_add_group(tch_scope *s, tch_optimizer *o, tch_tensors parameters)
{
    return enter_with_optimizer(s, o) && optimizer_check_idle(s, o) &&
                   scope_require(s, o->algorithm->rule != NULL, TCH_ERR_ARGUMENT,
                                 "%s has only one group", o->algorithm->name) &&
                   add_group(s, o, parameters)
               ? o->group_count - 1
               : 0;
}

size_t tch_optimizer_group_count(tch_scope *s, const tch_optimizer *o)
{
    return enter_with_optimizer(s, o) ? o->group_count : 0;
}

static bool check_group(tch_scope *s, const tch_optimizer *o, size_t group)
{
    return scope_require(s, group < o->group_count, TCH_ERR_RANGE,
                         "there is no group %zu among %zu", group, o->group_count);
}

tch_tensors tch_optimizer_parameters(tch_scope *s, const tch_optimizer *o, size_t group)
{
    if (!enter_with_optimizer(s, o) || !check_group(s, o, group))
        return FAILED_LIST(tch_tensors);
    size_t count = o->groups[group].count;
    tch_tensor **parameters = scope_reserve(s, count, sizeof(void *));
    if (parameters == NULL)
        return FAILED_LIST(tch_tensors);
    for (size_t i = 0; i < count; i++)
        parameters[i] = handle_retain(o->slots[o->groups[group].first + i].parameter);
    return scope_adopt_all(s, parameters, count) ? (tch_tensors){parameters, count}
                                                 : FAILED_LIST(tch_tensors);
}

static void refuse_option(tch_scope *s, const optimizer_algorithm *algorithm, const char *name)
{
    text_builder text;
    FILE *out = text_begin(s, &text);
    if (out == NULL)
        return;
    for (const option_field *field = algorithm->options; field->name != NULL; field++)
        fprintf(out, "%s%s", field != algorithm->options ? ", " : "", field->name);
    const char *names = text_end(s, &text);
    if (names != NULL)
        scope_fail(s, TCH_ERR_ARGUMENT, "%s has no option '%s'; it has %s", algorithm->name, name,
                   names);
}

static const option_field *find_option(tch_scope *s, const tch_optimizer *o, size_t group,
                                       const char *name)
{
    if (!check_group(s, o, group) || !scope_check_pointer(s, name, "name"))
        return NULL;
    const option_field *field = option_find(o->algorithm->options, name);
    if (field == NULL)
        refuse_option(s, o->algorithm, name);
    return field;
}

double tch_optimizer_option(tch_scope *s, const tch_optimizer *o, size_t group, const char *name)
{
    const option_field *field = enter_with_optimizer(s, o) ? find_option(s, o, group, name) : NULL;
    return field != NULL ? option_get(field, &o->groups[group].settings) : NAN;
}

tch_status tch_optimizer_set_option(tch_scope *s, tch_optimizer *o, size_t group, const char *name,
                                    double value)
{
    const option_field *field = enter_with_optimizer(s, o) ? find_option(s, o, group, name) : NULL;
    if (field == NULL || !option_check(s, name, value, field->range))
        return scope_outcome(s);
    optimizer_settings changed = o->groups[group].settings;
    option_set(field, &changed, value);
    if (optimizer_check_settings(s, o->algorithm, &changed))
        o->groups[group].settings = changed;
    return s->status;
}

double tch_optimizer_lr(tch_scope *s, const tch_optimizer *o)
{
    return enter_with_optimizer(s, o) ? o->groups[0].settings.lr : NAN;
}

tch_status tch_optimizer_set_lr(tch_scope *s, tch_optimizer *o, double lr)
{
    if (!enter_with_optimizer(s, o) || !option_check(s, "lr", lr, OPTION_NOT_NEGATIVE))
        return scope_outcome(s);
    for (size_t i = 0; i < o->group_count; i++)
        o->groups[i].settings.lr = lr;
    return TCH_OK;
}
