#include "plan/kernels/kernels.h"
#include "plan/passes.h"

void pass_tie(graph *g)
{
    for (graph_node *n = g->precision == TCH_INT4 ? g->first : NULL; n != NULL; n = n->next) {
        conv_settings *table = n->kernel == &lookup_kernel ? n->settings : NULL;
        for (graph_node *other = g->first; table != NULL && other != NULL; other = other->next) {
            conv_settings *layer = other->kernel == &conv_kernel ? other->settings : NULL;
            if (layer != NULL && layer->weight.buffer->data == table->weight.buffer->data)
                layer->is_tied = table->is_tied = true;
        }
    }
}
