/* The same networks through ONNX Runtime's C API, with all its optimizations, and into an output
 * that is allocated once. `run` builds this, since only it knows where ONNX Runtime is. */
#include <onnxruntime_c_api.h>

#include "network.h"

static const OrtApi *ort;
static OrtEnv *environment;

typedef struct {
    OrtSession *session;
    OrtRunOptions *options;
    OrtValue *input, *output;
} session_call;

static void check(OrtStatus *status)
{
    if (status != NULL)
        require(0, "ONNX Runtime", ort->GetErrorMessage(status));
}

static void run(void *context)
{
    static const char *const input_name = "x";
    static const char *const output_name = "y";
    session_call *c = context;
    check(ort->Run(c->session, c->options, &input_name, (const OrtValue *const *)&c->input, 1,
                   &output_name, 1, &c->output));
}

static OrtValue *allocate(const array *like, void **elements)
{
    OrtAllocator *allocator = NULL;
    OrtValue *value = NULL;
    check(ort->GetAllocatorWithDefaultOptions(&allocator));
    check(ort->CreateTensorAsOrtValue(allocator, like->shape, like->rank,
                                      like->holds_ids ? ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64
                                                      : ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT,
                                      &value));
    check(ort->GetTensorMutableData(value, elements));
    return value;
}

static void time_network(const network *n)
{
    void *input = NULL;
    void *output = NULL;
    session_call c = {NULL, NULL, allocate(&n->input, &input), allocate(&n->output, &output)};
    memcpy(input, n->input.data, n->input.bytes);
    OrtSessionOptions *options = NULL;
    check(ort->CreateSessionOptions(&options));
    check(ort->SetIntraOpNumThreads(options, n->threads));
    check(ort->SetSessionGraphOptimizationLevel(options, ORT_ENABLE_ALL));
    check(ort->CreateSession(environment, network_file(n, "model.onnx"), options, &c.session));
    check(ort->CreateRunOptions(&c.options));

    double seconds = time_runs(run, &c);
    check_output(n, output, FLOAT32_TOLERANCE);
    report(n->title, "ONNX Runtime", seconds);
    /* The same float32 time is what a plan in bfloat16 is compared with. */
    printf("%s, bfloat16\tONNX Runtime\t%g\n", n->title, seconds);

    ort->ReleaseValue(c.input);
    ort->ReleaseValue(c.output);
    ort->ReleaseRunOptions(c.options);
    ort->ReleaseSession(c.session);
    ort->ReleaseSessionOptions(options);
}

int main(int argc, char **argv)
{
    ort = OrtGetApiBase()->GetApi(ORT_API_VERSION);
    check(ort->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "bench", &environment));
    printf("ONNX Runtime is version %s, and always runs in float32\n",
           OrtGetApiBase()->GetVersionString());
    for_each_network(argc, argv, "model.onnx", time_network);
    ort->ReleaseEnv(environment);
    return 0;
}
