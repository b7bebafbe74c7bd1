/* The loader handle. */
#ifndef DATA_LOADER_H
#define DATA_LOADER_H

#include <torchc/loader.h>

#include "data/dataset.h"
#include "data/sampler.h"
#include "data/workers.h"
#include "runtime/archive.h"

/* Workers read it without a lock, so all but `served` changes only while there are none. */
struct tch_loader {
    handle_header header;
    tch_dataset *dataset;
    tch_sampler *sampler;
    int64_t batch_size;
    tch_loader_options options;
    closure *collate;
    size_t collated_count; /* of the tensors that it makes */

    int64_t epoch;     /* how many are over */
    bool is_in_epoch;  /* if false, the next three members mean nothing */
    uint64_t seed;     /* of the generators that callbacks get */
    tch_tensor *order; /* NULL if sequential */
    int64_t served;    /* batches */

    workers *workers;
    bridge_device device; /* the device that workers stage batches for */
    int64_t stream_batch; /* the one that a stream would give next, or STREAM_UNKNOWN */
    bool stream_has_ended;
};

enum {
    STREAM_UNKNOWN = -1
};

/* The batches in an epoch of a loader whose dataset is not a stream. */
int64_t loader_batch_count(const tch_loader *l);

/* Whether making a batch runs any code of the user's. */
static inline bool loader_has_callbacks(const tch_loader *l)
{
    return l->collate != NULL || dataset_source(l->dataset)->callback != NULL;
}

/* The context is the loader. */
batch_maker loader_make_batch;

archive_visitor loader_visit;

#endif
