/* Reads a picture, with libpng and libjpeg. */
#ifndef EXAMPLES_IMAGE_H
#define EXAMPLES_IMAGE_H

#include <torchc/torchc.h>

/* A PNG or JPEG as uint8 on the CPU, of shape [height, width, channels]. The first three channels
 * are red, green and blue. */
tch_tensor *image_read(tch_scope *s, const char *path);

/* Such a picture, scaled, cropped and normalized for an ImageNet classifier: [1, 3, 224, 224]. */
tch_tensor *imagenet_input(tch_scope *s, tch_tensor *image);

#endif
