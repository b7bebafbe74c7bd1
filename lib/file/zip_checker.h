/* Verifies the members of a zip archive that another reader takes from the source. libtorch's
 * reader of TorchScript checks none, and reads each member that is not compressed in one piece. */
#ifndef FILE_ZIP_CHECKER_H
#define FILE_ZIP_CHECKER_H

#include "file/zip_reader.h"

typedef struct {
    tch_scope *scope;
    zip_reader *zip;
    struct located_member *stored; /* in the scope, sorted by offset */
    size_t count;
} zip_checker;

/* Verifies the compressed members now, since the other reader does not show what they inflate to.
 */
bool zip_checker_start(tch_scope *s, zip_reader *zip, zip_checker *checker);

/* Copies a range of the source. Fails if that does, or if the range is a damaged member. */
bool zip_checker_read(const zip_checker *checker, size_t offset, void *out, size_t bytes);

#endif
