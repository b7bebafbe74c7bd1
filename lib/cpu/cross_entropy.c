#include "cpu/cross_entropy.h"

#include "cpu/elementwise.h"
#include "cpu/rows.h"

float cpu_cross_entropy_run(const cpu_thread_pool *thread_pool, const cpu_cross_entropy *loss,
                            const float *scores)
{
    cpu_softmax_run(thread_pool, &(cpu_softmax){loss->rows, loss->classes, true}, scores,
                    loss->log_chances);
    double total = 0;
    for (int64_t row = 0; row < loss->rows; row++)
        total -= loss->log_chances[row * loss->classes + loss->targets[row]];
    return (float)(total / (double)loss->rows);
}

void cpu_cross_entropy_backward(const cpu_cross_entropy *loss, float loss_grad, float *score_grads)
{
    const int64_t count = loss->rows * loss->classes;
    const float scale = loss_grad / (float)loss->rows;
    cpu_apply((cpu_function){CPU_EXP, 0, 0}, &(cpu_operand){loss->log_chances, 1}, score_grads,
              count);
    for (int64_t row = 0; row < loss->rows; row++)
        score_grads[row * loss->classes + loss->targets[row]] -= 1;
    cpu_apply((cpu_function){CPU_MUL, 0, 0}, (cpu_operand[]){{score_grads, 1}, {&scale, 0}},
              score_grads, count);
}
