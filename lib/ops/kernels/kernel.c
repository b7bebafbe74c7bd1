/* Reading and making the tensors of a kernel, and the products that several kernels need. */
#include "ops/kernels/kernel.h"

#include "bridge/shortcut.h"
#include "cpu/rows.h"

static bool describe_floats(tch_scope *local, const tch_tensor *t, bridge_tensor_info *info)
{
    return scope_ok(local) && local->context.autocast == TCH_DTYPE_DEFAULT && t->impl != NULL &&
           tensor_describe(local, t, "input", info) && info->dtype == TCH_FLOAT32 &&
           info->numel > 0 && info->shape.count <= KERNEL_MAX_DIMS;
}

float *kernel_elements(tch_scope *local, const tch_tensor *t, tch_ints *shape)
{
    bridge_tensor_info info;
    if (!describe_floats(local, t, &info))
        return NULL;
    if (shape != NULL)
        *shape = info.shape;
    return info.data;
}

float *kernel_strided(tch_scope *local, const tch_tensor *t, tch_ints *shape,
                      const int64_t **strides)
{
    bridge_tensor_info info;
    if (!describe_floats(local, t, &info) || info.layout != TCH_LAYOUT_STRIDED ||
        info.shape.count == 0 ||
        (info.strides.data[info.shape.count - 1] != 1 && info.shape.data[info.shape.count - 1] > 1))
        return NULL;
    *shape = info.shape;
    *strides = info.strides.data;
    if (info.data != NULL || bridge_is_watched())
        return info.data;
    /* The bridge gives the address of contiguous tensors only, such as a view of one element. */
    SCOPE_LOCAL(viewing, local);
    viewing->context.grad = false;
    bridge_placement first;
    if (!bridge_plain_placement(&viewing->context, t->impl, &first))
        return NULL;
    first.shape.count = 0;
    return kernel_elements(
        viewing,
        tensor_adopt(viewing, bridge_plain_view(&viewing->context, t->impl, &first, false)), NULL);
}

bool kernel_optional(tch_scope *local, const tch_tensor *t, tch_ints shape, float **elements)
{
    tch_ints has;
    *elements = kernel_elements(local, t, &has);
    return scope_ok(local) && (t->impl == NULL || (*elements != NULL && ints_equal(has, shape)));
}

tch_tensor *kernel_allocate(tch_scope *local, tch_ints shape, float **elements)
{
    void *data = NULL;
    tch_tensor *t = scope_ok(local) ? tensor_allocate(local, shape, TCH_FLOAT32, &data) : NULL;
    *elements = data;
    return t;
}

void kernel_multiply(tch_scope *local, cpu_gemm gemm)
{
    if (!scope_ok(local))
        return;
    KERNEL_THREADS(threads, local, cpu_gemm_cost(&gemm));
    cpu_gemm_prepare(&gemm, threads.thread_pool.workers);
    if (thread_pool_take_workspace(&threads, gemm.workspace_bytes))
        cpu_gemm_run(&threads.thread_pool, &gemm);
}

void kernel_sum_rows(tch_scope *local, cpu_matrix m, float *sums)
{
    if (!scope_ok(local))
        return;
    KERNEL_THREADS(threads, local, m.rows * m.columns);
    cpu_sum_run(&threads.thread_pool, &(cpu_sum){1, m.rows, m.columns, 1}, m.data, sums);
}
