#include "cpu/halves.h"

typedef struct {
    cpu_weight_type type;
    const float *from;
    uint16_t *to;
} round_job;

static void round_range(const void *data, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const round_job *job = data;
    CPU_PICK(round_to_halves)(job->type, job->from + begin, job->to + begin, end - begin);
}

void cpu_round_run(const cpu_thread_pool *thread_pool, const cpu_round *round, const float *from,
                   uint16_t *to)
{
    const int64_t cost_of_an_element = 4;
    cpu_run(thread_pool, round->count, cost_of_an_element, round_range,
            &(round_job){round->type, from, to});
}
