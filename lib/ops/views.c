#include "ops/views.h"

#include "runtime/plain_view.h"

static bool make_pieces(tch_scope *s, const view_rule *rule, const bridge_arg *placed,
                        const view *whole, bridge_value *list)
{
    view places[VIEW_MOST_PIECES];
    bridge_tensor *pieces[VIEW_MOST_PIECES];
    size_t wanted = view_rule_apply(rule, placed, whole, places), count = 0;
    bool made = wanted > 0;
    for (; made && count < wanted; count++)
        made = (pieces[count] = plain_view_make(s, placed[0].tensor, &places[count], true)) != NULL;
    made =
        made && bridge_value_make(&s->context,
                                  &(bridge_arg){BRIDGE_ARG_TENSORS, .list = {pieces, count}}, list);
    while (count > 0)
        bridge_tensor_release(pieces[--count]);
    return made;
}

bool view_rule_try(tch_scope *s, const view_rule *rule, const bridge_arg *placed,
                   bridge_tensor **tensor, bridge_value *list)
{
    view v;
    if (!plain_view_read(s, placed[0].tensor, &v))
        return false;
    if (view_rule_gives_list(rule))
        return make_pieces(s, rule, placed, &v, list);
    *tensor = view_rule_apply(rule, placed, &v, &v) > 0
                  ? plain_view_make(s, placed[0].tensor, &v, false)
                  : NULL;
    return *tensor != NULL;
}
