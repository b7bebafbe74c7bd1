/* Generators that the public functions do not reach. */
#ifndef RUNTIME_RANDOM_H
#define RUNTIME_RANDOM_H

#include <torchc/random.h>

/* The process-wide generator of a GPU, as a result. */
tch_generator *generator_of_gpu(tch_scope *s, int index);

#endif
