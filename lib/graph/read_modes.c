/* Training mode. An export keeps no module's flag, only the arguments that followed from it, such
 * as dropout's `train`. These show the mode of each module, and are switched with it. */
#include "base/training_flags.h"
#include "graph/reader.h"

/* What a module's nodes show of its mode. */
enum {
    SHOWS_EVAL = 1,
    SHOWS_TRAINING = 2
};

typedef struct {
    program_reader *reader;
    unsigned char *evidence; /* for each module */
    size_t *counters;        /* for each module, its weight num_batches_tracked, or NO_INDEX */
} mode_reader;

/* Operators that have no flag, and work in one mode only. */
static const struct {
    const char *operators;
    bool is_training;
    const char *obstacle;
} fixtures[] = {
    {"bernoulli bernoulli_ rand rand_like", true,
     "draws random numbers, as stochastic depth does, and the file does not say what it does "
     "instead: export it in eval mode"},
    {"_batch_norm_with_update _batch_norm_with_update_functional", true,
     "has a batch norm that only trains: export it in eval mode"},
    {"_native_batch_norm_legit_no_training _batch_norm_no_update", false,
     "has a batch norm that cannot train: export it without run_decompositions"},
    {"_transformer_encoder_layer_fwd _native_multi_head_attention", false,
     "is one fused operator for inference: export it in training mode"},
};

static program_argument *literal_input(program_node *node, const char *name)
{
    program_argument *input = (program_argument *)node_input(node, name);
    return input != NULL && input->kind == ARGUMENT_NUMBER ? input : NULL;
}

/* `switched` is what the argument is in the mode that the node is not in. */
static void add_switch(mode_reader *m, const program_node *node, program_argument *argument,
                       tch_scalar switched)
{
    m->evidence[node->module] |= arithmetic_is_true(argument->number) ? SHOWS_TRAINING : SHOWS_EVAL;
    argument->kind = ARGUMENT_MODE;
    argument->switched = switched;
}

static void read_batch_norm(mode_reader *m, program_node *node)
{
    program_module *module = &m->reader->program->modules[node->module];
    const program_argument *momentum = literal_input(node, "momentum");
    if (momentum != NULL && !arithmetic_is_true(momentum->number) &&
        (m->evidence[node->module] & SHOWS_TRAINING) == 0)
        module->mode_obstacle =
            "is a batch norm with no momentum, whose average the file has lost: "
            "export it in training mode";
    if (!node_calls(node, "instance_norm"))
        node->batch_counter = m->counters[node->module];
}

static void read_counter(mode_reader *m, const program_graph *graph, program_node *node)
{
    const program *p = m->reader->program;
    size_t *counter = &m->counters[node->module];
    const program_argument *self = node_input(node, "self");
    program_argument *step = literal_input(node, "other");
    if (graph != &p->graph || *counter == NO_INDEX || self == NULL || step == NULL ||
        self->kind != ARGUMENT_TENSOR ||
        self->value != graph->inputs.data[p->weights[*counter].input].value)
        return;
    add_switch(m, node, step, TCH_INT(step->number.integer == 0));
    node->counts_batch = true;
}

static void read_node(void *context, const program_graph *graph, program_node *node)
{
    mode_reader *m = context;
    program_module *module = &m->reader->program->modules[node->module];
    const training_flag *rule = training_flag_of(node->target);
    program_argument *flag = rule != NULL ? literal_input(node, rule->name) : NULL;
    if (flag != NULL && (!rule->needs_statistics || node_input(node, "running_mean") != NULL)) {
        add_switch(m, node, flag, TCH_BOOL(!flag->number.integer));
        if (rule->needs_statistics)
            read_batch_norm(m, node);
    }
    for (size_t i = 0; i < COUNT_OF(fixtures); i++) {
        if (node_calls(node, fixtures[i].operators)) {
            m->evidence[node->module] |= fixtures[i].is_training ? SHOWS_TRAINING : SHOWS_EVAL;
            module->mode_obstacle = fixtures[i].obstacle;
        }
    }
    if (node_calls(node, "add add_"))
        read_counter(m, graph, node);
    if (node_calls(node, "scaled_dot_product_attention")) {
        program_argument *chance = literal_input(node, "dropout_p");
        if (chance != NULL && arithmetic_is_true(chance->number))
            add_switch(m, node, chance, TCH_FLOAT(0));
        else
            module->lacks_attention_dropout = true;
    }
}

static void note_counting(void *context, const program_graph *graph, program_node *node)
{
    (void)graph;
    if (node->counts_batch)
        ((mode_reader *)context)->counters[node->module] = NO_INDEX;
}

/* A flag that disagreed with its module, such as a fixed `train=False`, never followed it. */
static void settle_node(void *context, const program_graph *graph, program_node *node)
{
    (void)graph;
    const mode_reader *m = context;
    bool was_training = m->reader->program->modules[node->module].was_training;
    for (size_t i = 0; i < node->inputs.count; i++) {
        program_argument *input = &node->inputs.data[i];
        if (input->kind == ARGUMENT_MODE && arithmetic_is_true(input->number) != was_training)
            input->kind = ARGUMENT_NUMBER;
    }
    if (m->counters[node->module] == NO_INDEX)
        node->batch_counter = NO_INDEX;
}

/* A module with no sign of its own was training if any inside it was, or else as its parent was. */
static void settle_modules(mode_reader *m, bool is_decomposed)
{
    program *p = m->reader->program;
    unsigned char *inside = m->evidence + p->module_count;
    for (size_t i = p->module_count; i-- > 1;)
        inside[p->modules[i].parent] |= inside[i] | m->evidence[i];
    for (size_t i = 0; i < p->module_count; i++) {
        program_module *module = &p->modules[i];
        unsigned evidence = m->evidence[i] != 0 ? m->evidence[i] : inside[i];
        module->was_training = evidence != 0 ? (evidence & SHOWS_TRAINING) != 0
                                             : i > 0 && p->modules[module->parent].was_training;
        if (is_decomposed && !module->was_training && module->mode_obstacle == NULL)
            module->mode_obstacle =
                "went through run_decompositions, which removes dropout that is "
                "off: export it without that, or in training mode";
    }
}

bool read_modes(program_reader *r, const json_t *root)
{
    program *p = r->program;
    mode_reader m = {r, scope_reserve(r->scope, p->module_count, 2),
                     scope_reserve(r->scope, p->module_count, sizeof(size_t))};
    if (!scope_ok(r->scope))
        return false;
    memset(m.evidence, 0, 2 * p->module_count);
    for (size_t i = 0; i < p->module_count; i++)
        m.counters[i] = NO_INDEX;
    for (size_t i = 0; i < p->weight_count; i++) {
        if (strcmp(path_last_name(p->weights[i].path), "num_batches_tracked") == 0)
            m.counters[p->weights[i].module] = i;
    }
    const char *dialect = json_string_value(json_array_get(json_object_get(root, "verifiers"), 0));
    graph_visit_nodes(&p->graph, read_node, &m);
    graph_visit_nodes(&p->graph, note_counting, &m);
    settle_modules(&m, dialect == NULL || strcmp(dialect, "TRAINING") != 0);
    graph_visit_nodes(&p->graph, settle_node, &m);
    return true;
}
