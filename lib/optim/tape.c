#include "optim/tape.h"

#include <math.h>

#include <torchc/autograd.h>
#include <torchc/ops.h>

#include "bridge/autograd.h"

enum {
    CELLS_PER_LIST = 3 /* the most formulas that a rule has */
};

double update_lr(update_step step)
{
    return step.settings->lr;
}

static tch_tensor *filled(tch_scope *s, bridge_device device, tch_dtype dtype, tch_ints shape,
                          double value)
{
    SCOPE_LOCAL(local, s);
    local->context.device = device;
    return scope_share(s, tch_full_with(local, shape, TCH_FLOAT(value), dtype, TCH_LAYOUT_DEFAULT,
                                        NULL, TCH_NONE));
}

tch_tensor *update_tensor(tch_scope *local, const update_lists *lists, update_formula *formula)
{
    update_tape *tape = lists->tape;
    if (tape == NULL || tape->cells == NULL)
        return filled(local, lists->device, lists->precision, TCH_EMPTY(tch_ints),
                      formula(lists->step));
    /* This refuses a position past the last cell. */
    tch_tensor *cell =
        tch_select(local, lists->precision == TCH_FLOAT64 ? tape->wide : tape->narrow, 0,
                   (int64_t)tape->cell_count);
    if (cell != NULL)
        tape->cells[tape->cell_count++] =
            (tape_cell){formula, lists->first_slot, handle_retain(cell), NAN};
    return cell;
}

tch_value *update_number(tch_scope *local, const update_lists *lists, update_formula *formula)
{
    return lists->tape != NULL ? tch_value_from_tensor(local, update_tensor(local, lists, formula))
                               : tch_value_from_float(local, formula(lists->step));
}

bool tape_begin(tch_scope *local, update_tape *tape, const tch_optimizer *o, bridge_device device)
{
    int64_t room = CELLS_PER_LIST * (int64_t)o->slot_count;
    tape->narrow = handle_retain(filled(local, device, TCH_FLOAT32, TCH_INTS(room), 0));
    tape->wide = handle_retain(filled(local, device, TCH_FLOAT64, TCH_INTS(room), 0));
    tape->cells = calloc((size_t)room, sizeof *tape->cells);
    tape->slots = calloc(o->slot_count, sizeof *tape->slots);
    if (!scope_check_memory(local, tape->cells) || !scope_check_memory(local, tape->slots))
        return false;
    tape->slot_count = o->slot_count;
    for (size_t i = 0; i < o->slot_count; i++)
        tape->slots[i].before = o->slots[i];
    return scope_ok(local);
}

void tape_note_slot(update_tape *tape, size_t slot, size_t leader)
{
    if (tape == NULL || tape->slots == NULL)
        return;
    tape->slots[slot].is_stepped = true;
    tape->slots[slot].leader = leader;
}

bool tape_end(tch_scope *local, update_tape *tape, tch_optimizer *o)
{
    bool has_new_buffers = false;
    for (size_t i = 0; i < tape->slot_count; i++) {
        tape_slot *noted = &tape->slots[i];
        optimizer_slot *slot = &o->slots[i];
        slot->steps = noted->before.steps;
        for (size_t k = 0; k < OPTIMIZER_MAX_BUFFERS; k++) {
            if (slot->buffers[k] != noted->before.buffers[k]) {
                handle_assign(&slot->buffers[k], NULL);
                has_new_buffers = true;
            }
        }
        noted->grad = handle_retain(tch_tensor_grad(local, slot->parameter));
    }
    /* Each replay would reset them. */
    return scope_ok(local) && scope_require(local, !has_new_buffers, TCH_ERR_UNSUPPORTED,
                                            "it trains a parameter that it did not before");
}

bool tape_fits(const update_tape *tape, const tch_optimizer *o)
{
    for (size_t i = 0; i < tape->slot_count; i++) {
        if (tape->slots[i].is_stepped && o->slots[i].steps != o->slots[tape->slots[i].leader].steps)
            return false;
    }
    return true;
}

bool tape_fill_cells(tch_scope *local, update_tape *tape, const tch_optimizer *o)
{
    const optimizer_group *group = o->groups;
    for (tape_cell *cell = tape->cells; cell != tape->cells + tape->cell_count; cell++) {
        /* The cells are in the order of their slots. */
        while (cell->slot >= group->first + group->count)
            group++;
        double value =
            cell->formula((update_step){&group->settings, o->slots[cell->slot].steps + 1, false});
        if (value != cell->value && tch_fill_scalar_(local, cell->tensor, TCH_FLOAT(value)) != NULL)
            cell->value = value;
    }
    return scope_ok(local);
}

void tape_count_step(tch_scope *local, const update_tape *tape, tch_optimizer *o)
{
    for (size_t i = 0; i < tape->slot_count; i++) {
        o->slots[i].steps += tape->slots[i].is_stepped;
        bridge_set_grad(&local->context, o->slots[i].parameter->impl, tape->slots[i].grad->impl);
    }
}

void tape_clear(update_tape *tape)
{
    for (size_t i = 0; i < tape->cell_count; i++)
        handle_release(tape->cells[i].tensor);
    for (size_t i = 0; i < tape->slot_count; i++)
        handle_release(tape->slots[i].grad);
    handle_release(tape->narrow);
    handle_release(tape->wide);
    free(tape->cells);
    free(tape->slots);
    *tape = (update_tape){0};
}
