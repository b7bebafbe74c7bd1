/* Finds a step along a line that meets the strong Wolfe conditions: Nocedal and Wright, "Numerical
 * Optimization", algorithms 3.5 and 3.6, with PyTorch's constants and safeguards. */
#ifndef OPTIM_LINE_SEARCH_H
#define OPTIM_LINE_SEARCH_H

#include "tensor/tensor.h"

typedef struct {
    double step, loss, slope;
    tch_tensor *grad;
} line_point;

typedef struct {
    line_point (*evaluate)(tch_scope *local, double step, void *context);
    void *context;
    line_point start;
    double smallest_gap; /* between steps that are worth telling apart */
    int64_t most_tries;  /* after the first */
    int64_t evaluations; /* counted by the search */
} line;

/* Stops when the scope fails. */
line_point line_search(tch_scope *local, line *l, double first_step);

#endif
