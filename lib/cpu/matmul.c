#include "cpu/copy.h"
#include "cpu/matvec.h"
#include "cpu/unpacked.h"

typedef struct {
    const cpu_matmul *matmul;
    const float *left, *right;
    float *out, *workspace;
} matmul_job;

static product_matrix right_of(const cpu_matmul *m, const float *data)
{
    return (product_matrix){data, m->depth, m->columns, m->right.row, m->right.column};
}

static bool copies_left(const cpu_matmul *m)
{
    return m->left.column != 1 && m->depth > 1;
}

static int64_t left_workspace(const cpu_matmul *m)
{
    return copies_left(m) ? workspace_for(m->rows * m->depth) : 0;
}

static int64_t matrix_workspace(const cpu_matmul *m)
{
    return left_workspace(m) + right_workspace(right_of(m, NULL), m->rows);
}

/* True if the workers divide the batch among them, and false if they all share each matrix. */
static bool shares_batch(const cpu_matmul *m, int workers)
{
    return m->batch[0] * m->batch[1] >= workers;
}

/* The start of the workspace, for when all workers share one row. */
static int64_t matvec_floats(const cpu_matmul *m, int workers)
{
    cpu_matvec matvec = {m->depth, m->columns, m->right.row, m->right.column};
    return workspace_for((int64_t)(cpu_matvec_workspace(&matvec, workers) / sizeof(float)));
}

size_t cpu_matmul_workspace(const cpu_matmul *m, int workers)
{
    return sizeof(float) * (size_t)(shares_batch(m, workers)
                                        ? workers * matrix_workspace(m)
                                        : matvec_floats(m, workers) + matrix_workspace(m));
}

static void multiply_one(const cpu_thread_pool *thread_pool, const matmul_job *job, int64_t index,
                         float *workspace)
{
    const cpu_matmul *m = job->matmul;
    left_operand left = {job->left + batch_offset(&m->left, m->batch, index),
                         job->out + batch_offset(&m->out, m->batch, index),
                         m->rows,
                         m->depth,
                         m->columns,
                         m->left.row,
                         m->out.row};
    if (copies_left(m)) {
        cpu_copy copy = {
            2, sizeof(float), {m->rows, m->depth}, {m->left.row, m->left.column}, {m->depth, 1}};
        cpu_copy_prepare(&copy);
        cpu_copy_run(thread_pool, &copy, left.left, workspace);
        left.left = workspace;
        left.left_stride = m->depth;
    }
    right_operand right = right_prepare(
        thread_pool, right_of(m, job->right + batch_offset(&m->right, m->batch, index)), m->rows,
        workspace + left_workspace(m));
    right_multiply(thread_pool, &right, left);
}

static void multiply_some(const void *data, int64_t begin, int64_t end, int worker)
{
    const matmul_job *job = data;
    cpu_thread_pool alone = cpu_alone(NULL);
    for (int64_t index = begin; index < end; index++)
        multiply_one(&alone, job, index, job->workspace + worker * matrix_workspace(job->matmul));
}

void cpu_matmul_run(const cpu_thread_pool *thread_pool, const cpu_matmul *m, const float *left,
                    const float *right, float *out)
{
    matmul_job job = {m, left, right, out, thread_pool->workspace};
    int64_t count = m->batch[0] * m->batch[1];
    if (shares_batch(m, thread_pool->workers)) {
        cpu_run(thread_pool, count, m->depth * m->columns * (1 + m->rows / 4), multiply_some, &job);
        return;
    }
    for (int64_t index = 0; index < count; index++)
        multiply_one(thread_pool, &job, index,
                     job.workspace + matvec_floats(m, thread_pool->workers));
}
