/* Trains a transformer to predict the next byte of a text, and lets it write. Stop it with Ctrl-C,
 * and run it again to resume.
 *
 *     cc char_transformer.c $(pkg-config --cflags --libs torchc)
 *     ./a.out CHECKPOINT.safetensors TEXT [STEPS]
 *
 * With STEPS, it stops after that many batches.
 */
#include <ctype.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include <torchc/torchc.h>

enum {
    BYTE_VALUES = 256,
    CONTEXT = 64,
    WIDTH = 96,
    HEADS = 4,
    LAYERS = 2,
    BATCH_SIZE = 16,
    WARM_UP_STEPS = 100,
    STEPS = 2000,
    STEPS_PER_SAVE = 200,
    SAMPLE_LENGTH = 200
};

typedef struct {
    tch_module *net;
    tch_optimizer *optimizer;
    tch_scheduler *scheduler;
    tch_loader *loader;
} training;

static volatile sig_atomic_t stop_signal;

static void ask_to_stop(int number)
{
    stop_signal = number;
}

/* ---- The text ---- */

static tch_tensor *read_text(tch_scope *s, const char *path)
{
    struct stat status;
    FILE *file = stat(path, &status) == 0 ? fopen(path, "rb") : NULL;
    if (file == NULL) {
        perror(path);
        return NULL;
    }
    size_t size = S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
    void *bytes = size > CONTEXT ? malloc(size) : NULL;
    tch_tensor *text = NULL;
    if (size <= CONTEXT)
        fprintf(stderr, "%s: the text must be a file of more than %d bytes\n", path, CONTEXT);
    else if (bytes == NULL || fread(bytes, size, 1, file) != 1)
        perror(path);
    else
        text = tch_tensor_from_data(s, bytes, size, TCH_UINT8, TCH_INTS((int64_t)size));
    free(bytes);
    fclose(file);
    return text;
}

//! [dataset]
/* A stretch of the text, and the same one byte further on. */
static bool window_at(tch_scope *s, const tch_dataset *self, int64_t index, tch_tensor **example,
                      void *text)
{
    (void)self;
    tch_tensor *window =
        tch_tensor_to_dtype(s, tch_narrow(s, text, 0, index, CONTEXT + 1), TCH_INT64);
    example[0] = tch_narrow(s, window, 0, 0, CONTEXT);
    example[1] = tch_narrow(s, window, 0, 1, CONTEXT);
    return true;
}

static tch_loader *windows_of(tch_scope *s, tch_tensor *text)
{
    tch_dataset *windows =
        tch_dataset_from_callback(s, tch_tensor_numel(s, text) - CONTEXT, 2, window_at, text, NULL);
    tch_loader_options options = TCH_LOADER_OPTIONS_INIT;
    options.sampler = tch_sampler_random(s, STEPS * BATCH_SIZE, true);
    options.workers = 1;
    return tch_loader_new(s, windows, BATCH_SIZE, &options);
}
//! [dataset]

/* ---- The network ---- */

/* From a batch of byte sequences to the scores of each position's next byte. */
static bool predict(tch_scope *s, tch_module *self, tch_tensor *bytes, tch_tensor **scores,
                    void *context)
{
    (void)context;
    tch_tensor *positions = tch_arange(s, TCH_INT(tch_tensor_size(s, bytes, 1)));
    tch_tensor *x = tch_add(s, tch_module_forward_child(s, self, "bytes", bytes),
                            tch_module_forward_child(s, self, "positions", positions));
    *scores =
        tch_module_forward_child(s, self, "head", tch_module_forward_child(s, self, "encoder", x));
    return true;
}

static tch_module *network(tch_scope *s)
{
    tch_nn_transformer_layer_options options = TCH_NN_TRANSFORMER_LAYER_OPTIONS_INIT;
    options.dim_feedforward = 4 * WIDTH;
    options.dropout = 0;
    options.batch_first = options.norm_first = options.is_causal = true;
    tch_module *layer = tch_nn_transformer_encoder_layer(s, WIDTH, HEADS, &options);
    tch_module *norm = tch_nn_layer_norm(s, TCH_INTS(WIDTH), NULL);

    tch_module *net = tch_module_new(s, "CharTransformer", predict, NULL, NULL);
    tch_module_register_module(s, net, "bytes", tch_nn_embedding(s, BYTE_VALUES, WIDTH, NULL));
    tch_module_register_module(s, net, "positions", tch_nn_embedding(s, CONTEXT, WIDTH, NULL));
    tch_module_register_module(s, net, "encoder",
                               tch_nn_transformer_encoder(s, layer, LAYERS, norm));
    tch_module_register_module(s, net, "head", tch_nn_linear(s, WIDTH, BYTE_VALUES, NULL));
    return net;
}

/* ---- Training and writing ---- */

//! [schedule]
static tch_scheduler *warm_up_and_decay(tch_scope *s, tch_optimizer *optimizer)
{
    tch_scheduler *warm_up = tch_lr_linear(s, optimizer, 0.01, 1, WARM_UP_STEPS);
    tch_scheduler *decay = tch_lr_cosine(s, optimizer, STEPS - WARM_UP_STEPS, 1e-4);
    return tch_lr_sequential(s, TCH_SCHEDULERS(warm_up, decay), TCH_INTS(WARM_UP_STEPS));
}
//! [schedule]

static bool train_batch(tch_scope *outer, const training *t, double *loss_value)
{
    TCH_SCOPE(s, outer);
    tch_tensors batch;
    tch_loader_next(s, t->loader, &batch);
    tch_tensor *scores = tch_module_forward(s, t->net, batch.data[0]);
    tch_tensor *loss = tch_cross_entropy(s, tch_reshape(s, scores, TCH_INTS(-1, BYTE_VALUES)),
                                         tch_reshape(s, batch.data[1], TCH_INTS(-1)));
    tch_optimizer_zero_grad(s, t->optimizer);
    tch_backward(s, loss);
    tch_clip_grad_norm_(s, tch_module_parameters(s, t->net), 1);
    tch_optimizer_step(s, t->optimizer);
    *loss_value = tch_tensor_item(s, loss);
    return tch_scheduler_step(s, t->scheduler) == TCH_OK;
}

/* Goes on from the start of the text, drawing one byte after another. */
static void write_sample(tch_scope *outer, tch_module *net, tch_tensor *text)
{
    TCH_SCOPE(s, outer);
    tch_scope_set_inference(s, true);
    tch_module_set_training(s, net, false);
    tch_tensor *seen = tch_tensor_to_dtype(s, tch_narrow(s, text, 0, 0, CONTEXT), TCH_INT64);
    for (int i = 0; i < SAMPLE_LENGTH && seen != NULL; i++) {
        TCH_SCOPE(step, s);
        tch_tensor *scores = tch_module_forward(step, net, tch_unsqueeze(step, seen, 0));
        tch_tensor *last = tch_select(step, tch_select(step, scores, 0, 0), 0, -1);
        tch_tensor *next = tch_multinomial(step, tch_softmax(step, last, 0), 1);
        int byte = (int)tch_tensor_item_int(step, next);
        putchar(iscntrl(byte) && byte != '\n' ? ' ' : byte);
        seen = tch_replace(
            s, seen, tch_cat(step, TCH_TENSORS(tch_narrow(step, seen, 0, 1, CONTEXT - 1), next)));
    }
    putchar('\n');
}

int main(int argc, char **argv)
{
    long steps_left = argc > 3 ? strtol(argv[3], NULL, 10) : STEPS;
    if (argc < 3 || argc > 4 || steps_left < 1) {
        fprintf(stderr, "usage: %s CHECKPOINT.safetensors TEXT [STEPS]\n", argv[0]);
        return 2;
    }
    const char *path = argv[1];
    TCH_SCOPE(s, NULL);
    tch_manual_seed(s, 0);
    tch_tensor *text = read_text(s, argv[2]);
    if (text == NULL)
        return 1;

    training t = {.net = network(s)};
    t.loader = windows_of(s, text);
    t.optimizer = tch_optim_adamw(s, tch_module_parameters(s, t.net), 4e-3, NULL);
    t.scheduler = warm_up_and_decay(s, t.optimizer);
    tch_checkpoint *checkpoint = tch_checkpoint_new(s);
    tch_checkpoint_add(s, checkpoint, "model", t.net);
    tch_checkpoint_add(s, checkpoint, "optimizer", t.optimizer);
    tch_checkpoint_add(s, checkpoint, "scheduler", t.scheduler);
    tch_checkpoint_add(s, checkpoint, "loader", t.loader);
    if (access(path, F_OK) == 0)
        tch_checkpoint_load(s, checkpoint, path);
    else
        tch_checkpoint_save(s, checkpoint, path); /* finds a bad path before any work is done */

    signal(SIGINT, ask_to_stop);
    signal(SIGTERM, ask_to_stop);
    bool must_stop = tch_loader_position(s, t.loader) == STEPS;
    for (double loss = 0; !must_stop && train_batch(s, &t, &loss);) {
        int step = (int)tch_loader_position(s, t.loader);
        must_stop = --steps_left == 0 || step == STEPS || stop_signal != 0;
        bool saves = must_stop || step % STEPS_PER_SAVE == 0;
        if (saves || isatty(STDOUT_FILENO))
            printf("\rstep %4d/%d  loss %.3f%s", step, STEPS, loss, saves ? "\n" : "");
        fflush(stdout);
        if (saves)
            tch_checkpoint_save(s, checkpoint, path);
    }
    if (stop_signal == 0 && tch_scope_status(s) == TCH_OK)
        write_sample(s, t.net, text);
    if (tch_scope_status(s) == TCH_OK)
        return 0;
    fprintf(stderr, "%s\n", tch_scope_message(s));
    return 1;
}
