/* Stands in for image.c where configure found no libpng or libjpeg. */
#include "image.h"

tch_tensor *image_read(tch_scope *s, const char *path)
{
    (void)path;
    tch_scope_fail(s, TCH_ERR_IO, "install libpng and libjpeg, and run configure again");
    return NULL;
}
