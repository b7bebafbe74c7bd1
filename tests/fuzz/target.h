/* The fuzzing targets, one for each parser. Each has a folder of that name in corpus/. */
#ifndef FUZZ_TARGET_H
#define FUZZ_TARGET_H

#include <torchc/torchc.h>

/* Loads an input and reads its tensors, and aborts if that leaks or blames the caller. */
tch_status fuzz_one(const char *target, const uint8_t *data, size_t size);

#endif
