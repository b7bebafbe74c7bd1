/* Fashion-MNIST, and a convolutional network for it. */
#ifndef FASHION_H
#define FASHION_H

#include <torchc/torchc.h>

#define FASHION_FOLDER "/usr/share/datasets/fashion-mnist"

/* Pictures, as bytes, and their labels. The set is "train" or "t10k". */
tch_dataset *fashion_load(tch_scope *s, const char *folder, const char *set);

tch_module *fashion_network(tch_scope *s);

/* A score for each picture and class. */
tch_tensor *fashion_classify(tch_scope *s, tch_module *net, tch_tensor *bytes);

/* Leaves the network in eval mode. */
double fashion_count_right(tch_scope *outer, tch_module *net, tch_dataset *examples);

#endif
