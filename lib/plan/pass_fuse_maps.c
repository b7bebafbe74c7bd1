/* An elementwise node takes in the steps of another whose result it alone reads, in the same
 * layout. That one is left for pass_prune. */
#include "plan/kernels/map.h"
#include "plan/passes.h"

typedef struct {
    map_settings map;
    view views[NODE_MAX_OPERANDS];
    int input_count;
} fusion;

/* The operand for an input, or -1 if there is no room. */
static int add_input(fusion *f, const view *v)
{
    for (int i = 0; i < f->input_count; i++) {
        if (view_equals(&f->views[i], v))
            return i;
    }
    if (f->input_count == MAP_MAX_INPUTS)
        return -1;
    f->views[f->input_count] = *v;
    return f->input_count++;
}

/* Inputs in the buffer `replaced` become the result of the steps so far. */
static bool add_steps(fusion *f, const graph_node *n, const graph_buffer *replaced)
{
    const map_settings *map = n->settings;
    int first = f->map.step_count;
    if (first + map->step_count > MAP_MAX_STEPS)
        return false;
    for (int i = 0; i < map->step_count; i++) {
        map_step *step = &f->map.steps[f->map.step_count++];
        *step = map->steps[i];
        for (int *operand = step->operands; operand != step->operands + step->operand_count;
             operand++) {
            *operand = *operand >= MAP_FIRST_RESULT            ? *operand + first
                       : n->views[*operand].buffer == replaced ? MAP_FIRST_RESULT + first - 1
                                                               : add_input(f, &n->views[*operand]);
            if (*operand < 0)
                return false;
        }
    }
    return true;
}

static bool is_only_reader(const graph_node *n, const graph_node *producer)
{
    const view *made = node_output(producer);
    int reads = 0;
    for (size_t i = 0; i < n->input_count; i++)
        reads += view_equals(&n->views[i], made);
    return reads == made->buffer->reads && !made->buffer->is_mutated;
}

static void count_reads(const graph_node *n, int change)
{
    for (size_t i = 0; i < n->input_count; i++)
        n->views[i].buffer->reads += change;
}

static bool fuse(graph *g, graph_node *n, const graph_node *producer)
{
    fusion f = {0};
    if (producer == NULL || producer->kernel != &map_kernel || !is_only_reader(n, producer) ||
        node_reads_mutated(producer) || !add_steps(&f, producer, NULL) ||
        !add_steps(&f, n, node_output(producer)->buffer))
        return false;
    f.views[f.input_count] = *node_output(n);
    view *views = graph_copy(g, f.views, (size_t)f.input_count + 1, sizeof(view));
    if (views == NULL)
        return false;
    count_reads(producer, -1);
    count_reads(n, -1);
    n->views = views;
    n->input_count = (size_t)f.input_count;
    n->count = n->input_count + 1;
    n->operators = graph_join_operators(g, producer, n);
    *(map_settings *)n->settings = f.map;
    count_reads(n, 1);
    return true;
}

void pass_fuse_maps(graph *g)
{
    FOR_EACH_NODE(n, g) {
        for (size_t input = 0; n->kernel == &map_kernel && input < n->input_count;)
            input = fuse(g, n, n->views[input].buffer->writer) ? 0 : input + 1;
    }
}
