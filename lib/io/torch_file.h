/* What the parts of the reader of torch.save and TorchScript files share. */
#ifndef IO_TORCH_FILE_H
#define IO_TORCH_FILE_H

#include "io/formats.h"
#include "io/pickle.h"

enum {
    MAX_NAME_BYTES = 4096,
    WORK_PER_ENTRY = 64 /* work is counted roughly in the bytes that it takes up */
};

typedef struct torch_reader {
    archive *file;
    pickle pickle;

    /* The storages, by the keys in their persistent ids. */
    size_t count;
    char **keys;
    storage **storages;
    name_index by_key;

    /* A pickle can refer to one thing many times, so the work of walking it has a limit. */
    int64_t budget;
    int depth;
    size_t length;
    char name[MAX_NAME_BYTES]; /* of what is being walked */

    /* Walks an object and returns true, if its class is a module of a TorchScript file. */
    bool (*walk_scripted)(struct torch_reader *r, pickle_node *object);
    void *classes;
} torch_reader;

/* ---- torch_file.c ---- */

/* Reads the pickle NAME.pkl of a zip archive, and the storages in its folder NAME. `r` starts as
 * zeros but for its file and its last two members. */
bool torch_read_pickle(torch_reader *r, const char *folder, const char *name, const char *prefix);

/* What the archive's member "byteorder" says. */
bool torch_is_big_endian(archive *a, const char *folder);

/* Sets a tensor's storage, dtype and offset from a persistent node. False if it is no storage. */
bool torch_view_storage(const torch_reader *r, const pickle_node *node, stored_tensor *t);

/* A dtype's storage type, such as "Float" for torch.FloatStorage. NULL for a newer dtype, whose
 * storages have no type. */
const char *torch_storage_type(tch_dtype dtype);

/* ---- torch_walk.c ---- */

/* Adds all that `root` holds to the state, under names that start with `prefix`. */
bool torch_walk(torch_reader *r, pickle_node *root, const char *prefix);

/* Walks a value under the present name, a dot and the key. */
void torch_walk_entry(torch_reader *r, const pickle_node *key, pickle_node *value);

bool torch_spend(torch_reader *r, size_t work);

/* ---- torch_tensors.c, torch_numpy.c and torch_module.c ---- */

/* Each adds the node under the present name and returns true, if it is of a kind that they know. */
bool torch_add_tensor(torch_reader *r, pickle_node *node);
bool torch_add_numpy(torch_reader *r, pickle_node *node);
bool torch_walk_module(torch_reader *r, const pickle_node *object);

/* The names of the layouts in Python, such as "torch.sparse_coo". NULL unless it is sparse. */
const char *torch_layout_name(tch_layout layout);

#endif
