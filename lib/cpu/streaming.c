#include "cpu/streaming.h"

#include "cpu/pool.h"
#include "cpu/resample.h"
#include "cpu/rotary.h"
#include "cpu/rows.h"

void cpu_apply(cpu_function function, const cpu_operand *operands, float *out, int64_t count)
{
    if (count > 0)
        CPU_PICK(apply_function)(&function, operands, out, count);
}

const char *cpu_function_name(cpu_function_kind kind)
{
#define NAME_ROW(KIND, name) [CPU_##KIND] = #name,
    static const char *const names[CPU_FUNCTION_COUNT] = {CPU_FUNCTIONS(NAME_ROW)};
    return names[kind];
}

void cpu_norm_run(const cpu_thread_pool *thread_pool, const cpu_norm *norm, const float *in,
                  const float *scale, const float *shift, float *out)
{
    cpu_run(thread_pool, norm->rows, 8 * norm->width, CPU_PICK(normalize_rows),
            &(row_job){norm, in, scale, shift, out});
}

void cpu_rotary_run(const cpu_thread_pool *thread_pool, const cpu_rotary *rotary, const float *in,
                    const float *cosines, const float *sines, float *out)
{
    cpu_run(thread_pool, rotary->batch[0] * rotary->batch[1], 6 * rotary->rows * rotary->width,
            CPU_PICK(rotate_rows), &(rotary_job){rotary, in, cosines, sines, out});
}

void cpu_softmax_run(const cpu_thread_pool *thread_pool, const cpu_softmax *softmax,
                     const float *in, float *out)
{
    cpu_run(thread_pool, softmax->rows, 20 * softmax->width, CPU_PICK(softmax_rows),
            &(row_job){softmax, in, .out = out});
}

static void run_reduction(const cpu_thread_pool *thread_pool, const row_job *job, cpu_work *on_rows,
                          cpu_work *on_columns)
{
    const cpu_sum *sum = job->kernel;
    if (sum->inner == 1)
        cpu_run(thread_pool, sum->outer, 2 * sum->summed, on_rows, job);
    else
        cpu_run(thread_pool, sum->outer * divide_up(sum->inner, SUM_STRIPE),
                2 * sum->summed * min_int(sum->inner, SUM_STRIPE), on_columns, job);
}

void cpu_sum_run(const cpu_thread_pool *thread_pool, const cpu_sum *sum, const float *in,
                 float *out)
{
    run_reduction(thread_pool, &(row_job){sum, in, .out = out}, CPU_PICK(sum_rows),
                  CPU_PICK(sum_columns));
}

void cpu_extreme_run(const cpu_thread_pool *thread_pool, const cpu_sum *over, const float *in,
                     float *out)
{
    run_reduction(thread_pool, &(row_job){over, in, .out = out}, CPU_PICK(extreme_rows),
                  CPU_PICK(extreme_columns));
}

void cpu_pool_run(const cpu_thread_pool *thread_pool, const cpu_pool *pool, const float *in,
                  float *out)
{
    const cpu_window *w = &pool->window;
    cpu_run(thread_pool, w->batch * w->out[0],
            2 * w->out[1] * w->size[0] * w->size[1] * pool->channels, CPU_PICK(pool_rows),
            &(row_job){pool, in, .out = out});
}

void cpu_resample_run(const cpu_thread_pool *thread_pool, const cpu_resample *resample,
                      const float *in, float *out)
{
    cpu_run(thread_pool, resample->batch * resample->out[0],
            4 * resample->out[1] * resample->channels, CPU_PICK(resample_lines),
            &(row_job){resample, in, .out = out});
}
