/* Losses as layers. */
#include <torchc/functional.h>
#include <torchc/functional_layers.h>
#include <torchc/nn_distance.h>
#include <torchc/nn_loss.h>

#include "nn/layers/layer.h"

/* The arguments of all losses. Each sets those that it has. */
typedef struct {
    tch_tag reduction;
    int64_t ignore_index, blank;
    double beta, delta, margin, p, eps, label_smoothing;
    bool log_input, log_target, full, swap, zero_infinity;
    /* The tensors and the module become members of the layer, and these fields are not read
     * afterwards. */
    tch_tensor *weight, *pos_weight;
    tch_module *distance;
} loss_settings;

/* The function, the class, the count of inputs, and the defaults that are not zero. */
#define LOSSES(X)                                                                    \
    X(l1_loss, "L1Loss", 2, )                                                        \
    X(mse_loss, "MSELoss", 2, )                                                      \
    X(smooth_l1_loss, "SmoothL1Loss", 2, .beta = 1)                                  \
    X(huber_loss, "HuberLoss", 2, .delta = 1)                                        \
    X(cross_entropy_loss, "CrossEntropyLoss", 2, .ignore_index = -100)               \
    X(nll_loss, "NLLLoss", 2, .ignore_index = -100)                                  \
    X(bce_loss, "BCELoss", 2, )                                                      \
    X(bce_with_logits_loss, "BCEWithLogitsLoss", 2, )                                \
    X(kl_div_loss, "KLDivLoss", 2, )                                                 \
    X(poisson_nll_loss, "PoissonNLLLoss", 2, .log_input = true, .eps = 1e-8)         \
    X(gaussian_nll_loss, "GaussianNLLLoss", 3, .eps = 1e-6)                          \
    X(ctc_loss, "CTCLoss", 4, )                                                      \
    X(soft_margin_loss, "SoftMarginLoss", 2, )                                       \
    X(hinge_embedding_loss, "HingeEmbeddingLoss", 2, .margin = 1)                    \
    X(multi_margin_loss, "MultiMarginLoss", 2, .p = 1, .margin = 1)                  \
    X(multilabel_margin_loss, "MultiLabelMarginLoss", 2, )                           \
    X(multilabel_soft_margin_loss, "MultiLabelSoftMarginLoss", 2, )                  \
    X(cosine_embedding_loss, "CosineEmbeddingLoss", 3, )                             \
    X(margin_ranking_loss, "MarginRankingLoss", 3, )                                 \
    X(triplet_margin_loss, "TripletMarginLoss", 3, .margin = 1, .p = 2, .eps = 1e-6) \
    X(triplet_margin_with_distance_loss, "TripletMarginWithDistanceLoss", 3, .margin = 1)

typedef enum {
#define ENUMERATOR(function, ...) LOSS_##function,
    LOSSES(ENUMERATOR)
#undef ENUMERATOR
} loss_kind;

typedef struct {
    loss_kind kind;
    loss_settings settings;
} loss_layer;

/* The members. */
enum {
    POS_WEIGHT = WEIGHT + 1,
    DISTANCE
};

/* The operators of these get the mean's gradient wrong if they have to broadcast. */
static tch_tensor *regression_loss(tch_scope *local, loss_kind kind, const loss_settings *o,
                                   tch_tensor *const *inputs)
{
    tch_tensor *const *x = tch_broadcast_tensors(local, (tch_tensors){inputs, 2}).data;
    if (kind == LOSS_mse_loss)
        return tch_mse_loss_with(local, x[0], x[1], o->reduction);
    if (kind == LOSS_huber_loss)
        return tch_huber_loss_with(local, x[0], x[1], o->reduction, o->delta);
    return o->beta > 0 ? tch_smooth_l1_loss_with(local, x[0], x[1], o->reduction, o->beta)
                       : tch_l1_loss_with(local, x[0], x[1], o->reduction);
}

/* The operator alone would broadcast shapes [N] and [N, 1] to all pairs. */
static tch_tensor *ranking_loss(tch_scope *local, const loss_settings *o, tch_tensor *const *x)
{
    size_t dims = shape_checked(local, x[0], 0, SIZE_MAX, "input1").count;
    shape_checked(local, x[1], dims, dims, "input2");
    shape_checked(local, x[2], dims, dims, "target");
    return tch_margin_ranking_loss_with(local, x[0], x[1], x[2], o->margin, o->reduction);
}

static tch_tensor *forward(tch_scope *local, const tch_module *m, tch_tensor *const *x)
{
    loss_kind kind = SETTINGS_OF(loss_layer, m)->kind;
    const loss_settings *o = &SETTINGS_OF(loss_layer, m)->settings;
    tch_tensor *weight = module_at(m, WEIGHT);
    if (kind == LOSS_bce_loss || kind == LOSS_bce_with_logits_loss)
        shape_require(local, x[1], tch_tensor_shape(local, x[0]), "target");
    switch (kind) {
    case LOSS_cross_entropy_loss:
        return tch_cross_entropy_with(local, x[0], x[1], weight, o->ignore_index, o->reduction,
                                      o->label_smoothing);
    case LOSS_nll_loss:
        return tch_nll_loss_nd_with(local, x[0], x[1], weight, o->reduction, o->ignore_index);
    case LOSS_bce_loss:
        return tch_binary_cross_entropy_with(local, x[0], x[1], weight, o->reduction);
    case LOSS_bce_with_logits_loss:
        return tch_binary_cross_entropy_with_logits_with(local, x[0], x[1], weight,
                                                         module_at(m, POS_WEIGHT), o->reduction);
    case LOSS_kl_div_loss:
        return tch_functional_kl_div(local, x[0], x[1], o->reduction, o->log_target);
    case LOSS_poisson_nll_loss:
        return tch_poisson_nll_loss(local, x[0], x[1], o->log_input, o->full, o->eps, o->reduction);
    case LOSS_gaussian_nll_loss:
        return tch_gaussian_nll_loss(local, x[0], x[1], x[2], o->full, o->eps, o->reduction);
    case LOSS_ctc_loss:
        return tch_ctc_loss_with(local, x[0], x[1], x[2], x[3], o->blank, o->reduction,
                                 o->zero_infinity);
    case LOSS_soft_margin_loss:
        return tch_soft_margin_loss_with(local, x[0], x[1], o->reduction);
    case LOSS_hinge_embedding_loss:
        return tch_hinge_embedding_loss_with(local, x[0], x[1], o->margin, o->reduction);
    case LOSS_multi_margin_loss:
        return tch_multi_margin_loss_with(local, x[0], x[1], TCH_INT((int64_t)o->p),
                                          TCH_FLOAT(o->margin), weight, o->reduction);
    case LOSS_multilabel_margin_loss:
        return tch_multilabel_margin_loss_with(local, x[0], x[1], o->reduction);
    case LOSS_multilabel_soft_margin_loss:
        return tch_multilabel_soft_margin_loss(local, x[0], x[1], weight, o->reduction);
    case LOSS_cosine_embedding_loss:
        return tch_cosine_embedding_loss_with(local, x[0], x[1], x[2], o->margin, o->reduction);
    case LOSS_margin_ranking_loss:
        return ranking_loss(local, o, x);
    case LOSS_triplet_margin_loss:
        return tch_triplet_margin_loss_with(local, x[0], x[1], x[2], o->margin, o->p, o->eps,
                                            o->swap, o->reduction);
    case LOSS_triplet_margin_with_distance_loss:
        return tch_triplet_margin_with_distance_loss(
            local, x[0], x[1], x[2], module_at(m, DISTANCE), o->margin, o->swap, o->reduction);
    default:
        return regression_loss(local, kind, o, x);
    }
}

static tch_module *new_loss(tch_scope *s, loss_kind kind, loss_settings o)
{
#define ROW(function, name, inputs, ...) {name, .combine = forward, .required_inputs = inputs},
    static const layer_class layers[] = {LOSSES(ROW)};
#undef ROW
    tch_variant_kind reductions =
        kind == LOSS_kl_div_loss ? TCH_VARIANT_KL_DIV_LOSS_REDUCTION : TCH_VARIANT_LOSS_REDUCTION;
    if (variant_check_tag(s, reductions, o.reduction, "reduction") < 0)
        return NULL;
    SCOPE_LOCAL(local, s);
    tch_module *m = module_new(local, layers[kind], &(loss_layer){kind, o}, sizeof(loss_layer));
    module_register(local, m, MEMBER_BUFFER, "weight",
                    o.weight != NULL ? o.weight : tch_tensor_none());
    module_register(local, m, MEMBER_BUFFER, "pos_weight",
                    o.pos_weight != NULL ? o.pos_weight : tch_tensor_none());
    if (kind == LOSS_triplet_margin_with_distance_loss)
        module_add(local, m, MEMBER_CHILD, "distance_function",
                   o.distance != NULL ? o.distance : tch_nn_pairwise_distance(local));
    return module_finish(s, local, m);
}

#define DEFINE_PLAIN(function, name, inputs, ...)                              \
    tch_module *tch_nn_##function(tch_scope *s)                                \
    {                                                                          \
        loss_settings defaults = {.reduction = TCH_TAG_MEAN, __VA_ARGS__};     \
        return scope_enter(s) ? new_loss(s, LOSS_##function, defaults) : NULL; \
    }

LOSSES(DEFINE_PLAIN)

/* The parameters are in brackets. The check and the settings use them. */
#define DEFINE_WITH(function, parameters, check, ...)                                   \
    tch_module *tch_nn_##function##_with parameters                                     \
    {                                                                                   \
        loss_settings chosen = {.reduction = reduction, __VA_ARGS__};                   \
        return scope_enter(s) && (check) ? new_loss(s, LOSS_##function, chosen) : NULL; \
    }
#define IS_TENSOR(t) scope_check_handle(s, t, HANDLE_TENSOR, #t)

DEFINE_WITH(l1_loss, (tch_scope * s, tch_tag reduction), true, )
DEFINE_WITH(mse_loss, (tch_scope * s, tch_tag reduction), true, )
DEFINE_WITH(soft_margin_loss, (tch_scope * s, tch_tag reduction), true, )
DEFINE_WITH(multilabel_margin_loss, (tch_scope * s, tch_tag reduction), true, )
DEFINE_WITH(smooth_l1_loss, (tch_scope * s, tch_tag reduction, double beta),
            nonnegative_check(s, beta, "beta"), .beta = beta)
DEFINE_WITH(huber_loss, (tch_scope * s, tch_tag reduction, double delta),
            positive_check(s, delta, "delta"), .delta = delta)
DEFINE_WITH(cross_entropy_loss,
            (tch_scope * s, tch_tensor *weight, int64_t ignore_index, tch_tag reduction,
             double label_smoothing),
            IS_TENSOR(weight) && chance_check(s, label_smoothing, "label_smoothing"),
            .weight = weight, .ignore_index = ignore_index, .label_smoothing = label_smoothing)
DEFINE_WITH(nll_loss, (tch_scope * s, tch_tensor *weight, int64_t ignore_index, tch_tag reduction),
            IS_TENSOR(weight), .weight = weight, .ignore_index = ignore_index)
DEFINE_WITH(bce_loss, (tch_scope * s, tch_tensor *weight, tch_tag reduction), IS_TENSOR(weight),
            .weight = weight)
DEFINE_WITH(bce_with_logits_loss,
            (tch_scope * s, tch_tensor *weight, tch_tag reduction, tch_tensor *pos_weight),
            IS_TENSOR(weight) && IS_TENSOR(pos_weight), .weight = weight, .pos_weight = pos_weight)
DEFINE_WITH(kl_div_loss, (tch_scope * s, tch_tag reduction, bool log_target), true,
            .log_target = log_target)
DEFINE_WITH(poisson_nll_loss,
            (tch_scope * s, bool log_input, bool full, double eps, tch_tag reduction),
            nonnegative_check(s, eps, "eps"), .log_input = log_input, .full = full, .eps = eps)
DEFINE_WITH(gaussian_nll_loss, (tch_scope * s, bool full, double eps, tch_tag reduction),
            nonnegative_check(s, eps, "eps"), .full = full, .eps = eps)
DEFINE_WITH(ctc_loss, (tch_scope * s, int64_t blank, tch_tag reduction, bool zero_infinity),
            size_check(s, blank, 0, "blank"), .blank = blank, .zero_infinity = zero_infinity)
DEFINE_WITH(hinge_embedding_loss, (tch_scope * s, double margin, tch_tag reduction), true,
            .margin = margin)
DEFINE_WITH(cosine_embedding_loss, (tch_scope * s, double margin, tch_tag reduction), true,
            .margin = margin)
DEFINE_WITH(margin_ranking_loss, (tch_scope * s, double margin, tch_tag reduction), true,
            .margin = margin)
DEFINE_WITH(multi_margin_loss,
            (tch_scope * s, int64_t p, double margin, tch_tensor *weight, tch_tag reduction),
            IS_TENSOR(weight) && scope_require(s, p == 1 || p == 2, TCH_ERR_RANGE,
                                               "'p' must be 1 or 2, not %" PRId64, p),
            .p = (double)p, .margin = margin, .weight = weight)
DEFINE_WITH(multilabel_soft_margin_loss, (tch_scope * s, tch_tensor *weight, tch_tag reduction),
            IS_TENSOR(weight), .weight = weight)
DEFINE_WITH(triplet_margin_loss,
            (tch_scope * s, double margin, double p, double eps, bool swap, tch_tag reduction),
            positive_check(s, margin, "margin"), .margin = margin, .p = p, .eps = eps, .swap = swap)
DEFINE_WITH(triplet_margin_with_distance_loss,
            (tch_scope * s, tch_module *distance, double margin, bool swap, tch_tag reduction),
            positive_check(s, margin, "margin") &&
                (distance == NULL || scope_check_handle(s, distance, HANDLE_MODULE, "distance")),
            .distance = distance, .margin = margin, .swap = swap)
