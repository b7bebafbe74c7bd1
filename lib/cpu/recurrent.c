#include "cpu/cell.h"

static int64_t gate_width(const cpu_recurrent *layer)
{
    return (layer->cell == CPU_LSTM  ? LSTM_GATE_COUNT
            : layer->cell == CPU_GRU ? 3
                                     : 1) *
           layer->hidden;
}

static cpu_product product_for(const cpu_recurrent *layer, int64_t rows)
{
    return product_of(layer->format, rows, layer->hidden, gate_width(layer), layer->hidden,
                      gate_width(layer));
}

void cpu_recurrent_prepare(cpu_recurrent *layer, int workers)
{
    (void)workers;
    int64_t width = gate_width(layer);
    /* The state stays float32, as its rounding would add up from step to step. */
    layer->format = layer->allows_bfloat16 && layer->batch <= MOST_WIDENED_ROWS
                        ? product_rounded_format(layer->batch, layer->hidden, layer->hidden * width)
                        : PRODUCT_FLOATS;
    layer->packed_bytes =
        (size_t)((1 + product_for(layer, 1).run_length) * product_padded(width)) * sizeof(float);
    layer->workspace_bytes = (size_t)(layer->batch * width) * sizeof(float);
}

void cpu_recurrent_pack(const cpu_recurrent *layer, const float *weight, const float *bias,
                        void *packed)
{
    int64_t width = gate_width(layer);
    product_pack_bias(bias, width, packed);
    product_pack(layer->format, (product_matrix){weight, layer->hidden, width, 1, layer->hidden},
                 (float *)packed + product_padded(width), product_for(layer, 1).panel_stride);
}

typedef struct {
    const cpu_recurrent *layer;
    const float *packed, *gates;
    float *out, *h, *c, *workspace;
} recurrent_job;

static cpu_lstm_tape tape_at(const cpu_recurrent *l, int64_t row)
{
    if (l->tape.gates == NULL)
        return l->tape;
    return (cpu_lstm_tape){l->tape.gates + row * gate_width(l), l->tape.h_before + row * l->hidden,
                           l->tape.c_before + row * l->hidden};
}

static void run_sequences(const cpu_thread_pool *thread_pool, const recurrent_job *job,
                          int64_t begin, int64_t end)
{
    const cpu_recurrent *l = job->layer;
    int64_t width = gate_width(l);
    cpu_product p = product_for(l, end - begin);
    for (int64_t step = 0; step < l->length; step++) {
        int64_t time = l->is_reversed ? l->length - 1 - step : step;
        product_run(thread_pool, &(product_job){&p, job->h + begin * l->hidden,
                                                job->packed + product_padded(width), job->packed,
                                                NULL, job->workspace + begin * width,
                                                .goes_backwards = step % 2 == 1});
        for (int64_t i = begin; i < end; i++) {
            const cell_step cell = {l->cell,
                                    l->hidden,
                                    job->gates + time * l->gate_strides[0] + i * l->gate_strides[1],
                                    job->workspace + i * width,
                                    job->h + i * l->hidden,
                                    job->c != NULL ? job->c + i * l->hidden : NULL,
                                    job->out + time * l->out_strides[0] + i * l->out_strides[1],
                                    tape_at(l, time * l->batch + i)};
            CPU_PICK(update_cell)(&cell);
        }
    }
}

static void run_alone(const void *job, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    cpu_thread_pool alone = cpu_alone(NULL);
    run_sequences(&alone, job, begin, end);
}

void cpu_recurrent_run(const cpu_thread_pool *thread_pool, const cpu_recurrent *layer,
                       const void *packed, const float *gates, const float *const first[2],
                       float *out, float *const last[2])
{
    bool has_c = layer->cell == CPU_LSTM;
    for (int i = 0; i <= has_c; i++)
        memcpy(last[i], first[i], (size_t)(layer->batch * layer->hidden) * sizeof(float));
    recurrent_job job = {
        layer, packed, gates, out, last[0], has_c ? last[1] : NULL, thread_pool->workspace};
    /* Workers with sequences of their own need not meet at each step, but each reads all weights.
     */
    if (layer->batch >= 3 * (int64_t)thread_pool->workers)
        cpu_run(thread_pool, layer->batch, layer->length * layer->hidden * gate_width(layer),
                run_alone, &job);
    else
        run_sequences(thread_pool, &job, 0, layer->batch);
}
