/* What the engine may ask of a backend, and this one lacks: libtorch's operators and files,
 * autograd, nested values, a recorder, a profiler, random numbers and GPUs. */
#include "backend/files.h"
#include "backend/model.h"
#include "backend/profiler.h"
#include "file/output.h"
#include "file/zip_reader.h"
#include "plan/frame.h"
#include "plan/recording.h"

static void *refuse(tch_scope *s, const char *what)
{
    scope_fail(s, TCH_ERR_UNSUPPORTED, "libtorchc-lite cannot %s: use libtorchc", what);
    return NULL;
}

void backend_write_torch_file(output *out, const tch_state *state, bool is_bare)
{
    (void)state, (void)is_bare;
    refuse(out->scope, "write files for torch.load, only .safetensors, .npz and .npy");
}

tch_tensor *backend_sparse_tensor(tch_scope *s, const char *label, const sparse_parts *stored)
{
    (void)label, (void)stored;
    return refuse(s, "read a sparse tensor");
}

tch_model *backend_load_code(tch_scope *local, zip_reader *zip, bool is_compiled,
                             const char *folder)
{
    (void)folder;
    scope_fail(local, TCH_ERR_UNSUPPORTED,
               "%s is from %s, and libtorchc-lite runs only what torch.export.save writes: export "
               "the model with that, or use libtorchc",
               zip->label, is_compiled ? "AOTInductor" : "TorchScript");
    return NULL;
}

bool backend_saves_programs(void)
{
    return false;
}

bool backend_runs_steps(void)
{
    return false;
}

bool backend_run_step(const run_frame *frame, const graph_node *n)
{
    (void)n;
    return refuse(frame->scope, "run a step that has no kernel") != NULL;
}

/* As today's PyTorch does. */
bool backend_zeroes_blind_rows(tch_scope *s)
{
    (void)s;
    return true;
}

const char *backend_gradient_step(tch_scope *s, tch_tensor *t)
{
    (void)s, (void)t;
    return "";
}

bool backend_nesting_is_same(const tch_value *a, const tch_value *b)
{
    return a == b;
}

const tch_value *backend_result_nesting(tch_scope *s, const model_snapshot *model,
                                        const run_value *outputs)
{
    (void)s, (void)model, (void)outputs;
    return NULL;
}

bool backend_is_recording(void)
{
    return false;
}

bool backend_allows_callback(void)
{
    return true;
}

void backend_span_begin(profiler_span *span, tch_profiler *p, tch_profiler_category category,
                        const char *name)
{
    (void)span, (void)p, (void)category, (void)name;
}

void backend_span_end(profiler_span *span)
{
    (void)span;
}

void backend_remove_profiler(tch_scope *s)
{
    (void)s;
}

bool backend_isolate_randomness(tch_scope *local)
{
    return scope_ok(local);
}

const char *backend_gpu_obstacle(const tch_scope *s, const recording *r)
{
    (void)s, (void)r;
    return "needs a GPU";
}

tch_tensors backend_gpu_replay(tch_scope *local, const recording *r, const plan_source *source,
                               const plan_request *request, tch_tensors targets)
{
    (void)r, (void)source, (void)request, (void)targets;
    refuse(local, "run on a GPU");
    return FAILED_LIST(tch_tensors);
}
