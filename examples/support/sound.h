/* Reads sound, with libsndfile. */
#ifndef EXAMPLES_SOUND_H
#define EXAMPLES_SOUND_H

#include <torchc/torchc.h>

/* The mean of a file's channels as a float32 vector, resampled to `rate` samples a second. */
tch_tensor *sound_read(tch_scope *s, const char *path, int rate);

/* The middle of the quietest fifth of a second from `first` to `last`. */
size_t sound_find_pause(const float *samples, size_t first, size_t last, int rate);

#endif
