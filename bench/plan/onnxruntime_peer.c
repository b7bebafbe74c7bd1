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

static OrtSession *open_session(const network *n, const char *file)
{
    OrtSessionOptions *options = NULL;
    OrtSession *session = NULL;
    check(ort->CreateSessionOptions(&options));
    check(ort->SetIntraOpNumThreads(options, n->threads));
    check(ort->SetSessionGraphOptimizationLevel(options, ORT_ENABLE_ALL));
    check(ort->CreateSession(environment, network_file(n, file), options, &session));
    ort->ReleaseSessionOptions(options);
    return session;
}

static void run_sentence(void *session, int64_t *input, int64_t length)
{
    void *elements = NULL;
    session_call c = {session, NULL,
                      allocate(&(array){{2, 1, length}, 3, .holds_ids = 1}, &elements), NULL};
    memcpy(elements, input, 2 * (size_t)length * sizeof *input);
    run(&c);
    ort->ReleaseValue(c.input);
    ort->ReleaseValue(c.output);
}

static void time_network(const network *n)
{
    void *input = NULL;
    void *output = NULL;
    session_call c = {NULL, NULL, allocate(&n->input, &input), allocate(&n->output, &output)};
    memcpy(input, n->input.data, n->input.bytes);
    c.session = open_session(n, "model.onnx");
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
    if (has_stream(n)) {
        OrtSession *session = open_session(n, "dynamic.onnx");
        report_stream(n, "ONNX Runtime", time_stream(run_sentence, session));
        ort->ReleaseSession(session);
    }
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
