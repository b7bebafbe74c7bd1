/* Recognizes the files of torch.distributed.checkpoint. A shard is a run of torch.save archives,
 * each with a piece of some tensor, and only the file .metadata knows their names and places. */
#ifndef IO_DISTRIBUTED_H
#define IO_DISTRIBUTED_H

#include "io/archive.h"

#define DISTRIBUTED_ENDING ".distcp"

/* Follows "is" in a message. */
extern const char distributed_advice[];

/* Fails if the archive's source is a shard or .metadata. `path` may be NULL. */
bool distributed_refuse(archive *a, const char *path);

#endif
