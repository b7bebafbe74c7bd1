/* An optimizer as named tensors. */
#include <math.h>

#include "optim/update.h"

static void visit_group(const archive *a, const optimizer_algorithm *algorithm,
                        optimizer_group *group)
{
    archive_match_count(a, "parameter_count", (int64_t)group->count);
    optimizer_settings saved = group->settings;
    for (const option_field *field = algorithm->options; field->name != NULL; field++) {
        double value = archive_real(a, field->name, &(double){option_get(field, &saved)});
        if (option_check(a->s, field->name, value, field->range))
            option_set(field, &saved, value);
    }
    double initial_lr = archive_real(a, "initial_lr", &group->initial_lr);
    if ((isnan(initial_lr) || option_check(a->s, "initial_lr", initial_lr, OPTION_NOT_NEGATIVE)) &&
        optimizer_check_settings(a->s, algorithm, &saved) && archive_restores(a))
        group->settings = saved;
}

static void visit_slot(const archive *a, const update_rule *rule, optimizer_slot *slot)
{
    archive_count(a, "step", &slot->steps);
    for (size_t k = 0; k < OPTIMIZER_MAX_BUFFERS && rule->buffer_names[k] != NULL; k++) {
        const char *flag = scope_printf(a->s, "has_%s", rule->buffer_names[k]);
        if (flag != NULL && archive_flag(a, flag, slot->buffers[k] != NULL))
            archive_buffer(a, rule->buffer_names[k], &slot->buffers[k], slot->parameter);
        else if (archive_restores(a))
            handle_assign(&slot->buffers[k], NULL);
    }
}

void optimizer_visit(const archive *a, void *object)
{
    tch_optimizer *o = object;
    if ((a->pass != ARCHIVE_SAVE && !optimizer_check_idle(a->s, o)) ||
        !archive_match_text(a, "algorithm", o->algorithm->name) ||
        !archive_match_count(a, "group_count", (int64_t)o->group_count))
        return;
    for (size_t i = 0; i < o->group_count; i++) {
        archive part = archive_part(a, "param_groups.%zu", i);
        visit_group(&part, o->algorithm, &o->groups[i]);
    }
    if (o->algorithm->rule == NULL) {
        archive part = archive_part(a, "state");
        o->algorithm->visit_memory(&part, o);
        return;
    }
    for (size_t i = 0; i < o->slot_count; i++) {
        archive part = archive_part(a, "state.%zu", i);
        visit_slot(&part, o->algorithm->rule, &o->slots[i]);
    }
}

tch_state *tch_optimizer_state(tch_scope *s, const tch_optimizer *o)
{
    return enter_with_optimizer(s, o) ? archive_save(s, optimizer_visit, o) : NULL;
}

tch_status tch_optimizer_load_state(tch_scope *s, tch_optimizer *o, const tch_state *state)
{
    if (enter_with_optimizer(s, o))
        archive_load(s, optimizer_visit, o, state);
    return scope_outcome(s);
}
