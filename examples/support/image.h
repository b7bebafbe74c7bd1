/* Reads a picture, with libpng and libjpeg. */
#ifndef EXAMPLES_IMAGE_H
#define EXAMPLES_IMAGE_H

#include <torchc/torchc.h>

/* A PNG or JPEG as uint8, of shape [height, width, 3]. Transparency is ignored. */
tch_tensor *image_read(tch_scope *s, const char *path);

#endif
