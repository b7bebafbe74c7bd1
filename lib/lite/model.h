/* The model handle of libtorchc-lite. Only the weights that its program writes ever change. */
#ifndef LITE_MODEL_H
#define LITE_MODEL_H

#include <torchc/model.h>

#include "exported/exported.h"

struct tch_model {
    handle_header header;
    exported *file;
    program_settings settings;
    run_value *inputs; /* of the graph; only the weights are filled in, and hold references */
    package_file *extra_files;
    size_t extra_file_count;
};

#endif
