/* The gradient of the state goes back through the steps, with the recurrent weight packed once. */
#include "cpu/cell.h"

static cpu_product product_for(const cpu_recurrent *layer, int64_t rows)
{
    const int64_t width = LSTM_GATE_COUNT * layer->hidden;
    return product_of(PRODUCT_FLOATS, rows, width, layer->hidden, width, layer->hidden);
}

size_t cpu_lstm_backward_workspace(const cpu_recurrent *layer)
{
    return (size_t)(LSTM_GATE_COUNT * layer->hidden * product_padded(layer->hidden)) *
           sizeof(float);
}

typedef struct {
    const cpu_recurrent *layer;
    const cpu_lstm_grads *grads;
    const float *panels;
} backward_job;

static void backward_sequences(const void *data, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const backward_job *job = data;
    const cpu_recurrent *l = job->layer;
    const cpu_lstm_grads *g = job->grads;
    const int64_t n = l->hidden;
    const cpu_product p = product_for(l, end - begin);
    for (int64_t step = 0; step < l->length; step++) {
        const int64_t first = (l->is_reversed ? step : l->length - 1 - step) * l->batch;
        for (int64_t i = begin, row = first + begin; i < end; i++, row++) {
            const cell_backward_step cell = {n,
                                             l->tape.gates + row * LSTM_GATE_COUNT * n,
                                             l->tape.c_before + row * n,
                                             g->out + row * n,
                                             g->h + i * n,
                                             g->c + i * n,
                                             g->gates + row * LSTM_GATE_COUNT * n};
            CPU_PICK(backward_cell)(&cell);
        }
        product_run_alone(&(product_job){&p, g->gates + (first + begin) * LSTM_GATE_COUNT * n,
                                         job->panels, .out = g->h + begin * n,
                                         .goes_backwards = step % 2 == 1});
    }
}

void cpu_lstm_backward(const cpu_thread_pool *thread_pool, const cpu_recurrent *layer,
                       const float *weight, const cpu_lstm_grads *grads)
{
    const int64_t n = layer->hidden;
    product_pack(PRODUCT_FLOATS, (product_matrix){weight, LSTM_GATE_COUNT * n, n, n, 1},
                 thread_pool->workspace, product_for(layer, 1).panel_stride);
    cpu_run(thread_pool, layer->batch, layer->length * LSTM_GATE_COUNT * n * n, backward_sequences,
            &(backward_job){layer, grads, thread_pool->workspace});
}
