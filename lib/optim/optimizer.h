/* The optimizer handle, for the algorithms that make one and the schedulers that steer it. */
#ifndef OPTIM_OPTIMIZER_H
#define OPTIM_OPTIMIZER_H

#include <torchc/optim.h>

#include "optim/option.h"
#include "runtime/archive.h"
#include "scope/callback.h"

enum {
    OPTIMIZER_MAX_BUFFERS = 3
};

/* What may differ from group to group. */
typedef struct {
    double lr;
    union {
        tch_sgd_options sgd;
        tch_adam_options adam;
        tch_adagrad_options adagrad;
        tch_rmsprop_options rmsprop;
        tch_lbfgs_options lbfgs;
    };
} optimizer_settings;

/* Rows of an algorithm's table of options. */
#define SETTING(algorithm, member, range)                                       \
    {                                                                           \
#member, offsetof(optimizer_settings, algorithm.member), OPTION_##range \
    }
#define SETTING_LR OPTION(optimizer_settings, lr, NOT_NEGATIVE)

typedef struct {
    optimizer_settings settings;
    double initial_lr;   /* where schedules start from; NaN until there is one */
    size_t first, count; /* of its slots */
} optimizer_group;

/* A parameter, and what the algorithm remembers of it. */
typedef struct {
    tch_tensor *parameter;
    int64_t steps;                              /* taken before this one */
    tch_tensor *buffers[OPTIMIZER_MAX_BUFFERS]; /* NULL until the algorithm needs one */
} optimizer_slot;

/* The loss callback of tch_optimizer_step_with. */
typedef struct {
    tch_scope *caller;
    tch_loss_callback callback;
    void *context;
} objective;

/* An algorithm has either a rule, which updates each element by itself, or `search`. */
typedef struct {
    const char *name;
    const option_field *options;
    bool (*check)(tch_scope *s, const optimizer_settings *settings); /* among options; or NULL */
    const struct update_rule *rule;

    /* Takes a whole step in a local scope, and returns the first loss. */
    tch_tensor *(*search)(tch_scope *local, tch_optimizer *o, const objective *loss);
    archive_visitor *visit_memory;
    void (*free_memory)(void *memory);
} optimizer_algorithm;

struct tch_optimizer {
    handle_header header;
    const optimizer_algorithm *algorithm;
    optimizer_settings defaults; /* of a new group */
    optimizer_group *groups;
    optimizer_slot *slots;
    size_t group_count, slot_count;
    void *memory;     /* of a search */
    bool in_callback; /* when groups and state must stay as they are */
};

#define enter_with_optimizer(s, o) \
    (scope_enter(s) && scope_check_handle(s, o, HANDLE_OPTIMIZER, "o"))

/* An optimizer that `s` owns. The settings are checked here. */
tch_optimizer *optimizer_new(tch_scope *s, const optimizer_algorithm *algorithm,
                             tch_tensors parameters, const optimizer_settings *settings);

bool optimizer_check_settings(tch_scope *s, const optimizer_algorithm *algorithm,
                              const optimizer_settings *settings);
bool optimizer_check_idle(tch_scope *s, const tch_optimizer *o);

void optimizer_remove_grads(tch_scope *s, const tch_optimizer *o);

/* Removes the gradients, and has the callback compute new ones. `local` owns the loss. */
tch_tensor *optimizer_evaluate(tch_scope *local, tch_optimizer *o, const objective *loss);

archive_visitor optimizer_visit;

#endif
