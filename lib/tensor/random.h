/* Generators that the public functions do not reach. */
#ifndef TENSOR_RANDOM_H
#define TENSOR_RANDOM_H

#include <torchc/random.h>

/* The process-wide generator of a GPU, as a result. */
tch_generator *generator_of_gpu(tch_scope *s, int index);

#endif
