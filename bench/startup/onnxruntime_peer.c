/* The same as lite.c, through ONNX Runtime's C API with its default optimizations. `run` builds it.
 */
#include <onnxruntime_c_api.h>

#include "../plan/network.h"

static const OrtApi *ort;

static void check(OrtStatus *status)
{
    if (status != NULL)
        require(0, "ONNX Runtime", ort->GetErrorMessage(status));
}

static void run_once(const network *n)
{
    static const char *const input_name = "x", *const output_name = "y";
    OrtEnv *environment = NULL;
    OrtSessionOptions *options = NULL;
    OrtSession *session = NULL;
    OrtMemoryInfo *memory = NULL;
    OrtValue *input = NULL, *output = NULL;
    void *elements = NULL;
    check(ort->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "bench", &environment));
    check(ort->CreateSessionOptions(&options));
    check(ort->SetIntraOpNumThreads(options, n->threads));
    check(ort->CreateSession(environment, network_file(n, "model.onnx"), options, &session));
    check(ort->CreateCpuMemoryInfo(OrtArenaAllocator, OrtMemTypeDefault, &memory));
    check(ort->CreateTensorWithDataAsOrtValue(
        memory, n->input.data, n->input.bytes, n->input.shape, n->input.rank,
        n->input.holds_ids ? ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64
                           : ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT,
        &input));
    check(ort->Run(session, NULL, &input_name, (const OrtValue *const *)&input, 1, &output_name, 1,
                   &output));
    check(ort->GetTensorMutableData(output, &elements));
    check_output(n, elements, FLOAT32_TOLERANCE);
    puts(n->title);
    fflush(stdout);
    ort->ReleaseValue(output);
    ort->ReleaseValue(input);
    ort->ReleaseMemoryInfo(memory);
    ort->ReleaseSession(session);
    ort->ReleaseSessionOptions(options);
    ort->ReleaseEnv(environment);
}

int main(int argc, char **argv)
{
    ort = OrtGetApiBase()->GetApi(ORT_API_VERSION);
    for_each_network(argc, argv, "model.onnx", run_once);
    return 0;
}
