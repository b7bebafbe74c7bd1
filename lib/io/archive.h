/* An open file of tensors.
 *
 * A format's reader only describes what is in the file: storages, which are runs of bytes, and the
 * tensors that lie over them. It checks each, and promises the tensors to a state. A storage is
 * mapped or read when one of its tensors is first wanted. */
#ifndef IO_ARCHIVE_H
#define IO_ARCHIVE_H

#include <pthread.h>

#include "backend/tensor.h"
#include "file/identify.h"
#include "file/zip_reader.h"
#include "scope/arena.h"
#include "tensor/state.h"

#define STRING_WITH_NUL "a string with a NUL in it"

enum {
    FILE_MAX_RANK = 64
};

#define HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)
#define LONE_TENSOR_NAME "tensor"

/* When and how the storages come into memory. */
typedef enum {
    READ_AT_ONCE, /* from a source that is mapped, they are checked and then used in place */
    READ_ON_DEMAND,
    MAP_ON_DEMAND
} file_access;

/* A stream of bytes in the file. */
typedef struct {
    enum {
        PLACE_FILE,
        PLACE_GZIP, /* the whole file, inflated */
        PLACE_ZIP_MEMBER,
        PLACE_MEMORY
    } kind;
    zip_member member;
    const void *memory;
} place;

typedef struct storage {
    place where;
    size_t offset, bytes;
    tch_dtype dtype;
    bool is_big_endian;
    bridge_tensor *loaded;
    struct storage *next;
} storage;

typedef struct stored_tensor {
    promised_tensor promise;
    tch_layout layout;
    /* The members of a strided tensor. */
    storage *storage;
    int64_t offset;
    tch_ints strides; /* absent for row-major order */
    bool is_conjugated, is_negated;
    bridge_quantizer *quantizer;
    /* A sparse tensor's indices and then its values, or the scales and zero points of one that is
     * quantized by channel. */
    const struct stored_tensor *parts[3];
    bool is_coalesced;
} stored_tensor;

typedef struct {
    tch_scope *scope; /* of the call that is opening the file, or that holds the lock */
    tch_state *state; /* while it is being opened */
    const char *label;
    file_source source;
    zip_reader zip;
    arena memory;
    storage *storages;
    size_t unread; /* how many of them */
    bridge_device device;
    file_access access;
    closure *supplier; /* owns this struct */
    pthread_mutex_t lock;
} archive;

/* An archive with a new state, and with no source yet. The scope owns both. */
archive *archive_new(tch_scope *local, const char *label, file_access access);

/* Ends the opening. The archive lets go of its source once every storage has been read. */
bool archive_finish(archive *a);

/* Fails with TCH_ERR_FORMAT and a message that starts with the file's name. */
#define archive_require(a, condition, format, ...) \
    scope_require((a)->scope, condition, TCH_ERR_FORMAT, "%s " format, (a)->label, ##__VA_ARGS__)
#define archive_fail(a, ...) archive_require(a, false, __VA_ARGS__)

/* The caller checks that the range lies within the place. */
storage *archive_add_storage(archive *a, storage described);

/* Checks that a strided tensor fits its storage, and returns a copy that lives as long as the
 * archive, or NULL after failing. `name` is for messages. */
stored_tensor *archive_describe(archive *a, const char *name, stored_tensor described);

/* Each adds an entry to the state. One whose name is taken is noted as skipped. */
bool archive_add_tensor(archive *a, const char *name, const stored_tensor *t);
bool archive_add_metadata(archive *a, const char *name, metadata_value value);
bool archive_add_string(archive *a, const char *name, const char *text, size_t bytes);
bool archive_skip(archive *a, const char *name, const char *what);

/* The size of a row-major tensor. */
bool archive_bytes_for(archive *a, const char *name, tch_ints shape, tch_dtype dtype,
                       size_t *bytes);

/* Each needs the lock, unless the archive is being opened. */
bridge_tensor *storage_load(archive *a, storage *wanted);
tch_tensor *stored_tensor_load(archive *a, const stored_tensor *t);

#endif
