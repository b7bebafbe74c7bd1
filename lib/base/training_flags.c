#include "base/training_flags.h"

#include "base/base.h"

static const training_flag flags[] = {
    {"dropout dropout_ feature_dropout feature_dropout_ alpha_dropout alpha_dropout_ "
     "feature_alpha_dropout feature_alpha_dropout_ native_dropout lstm gru rnn_tanh rnn_relu",
     "train", false},
    {"rrelu rrelu_ rrelu_with_noise rrelu_with_noise_functional", "training", false},
    {"batch_norm native_batch_norm cudnn_batch_norm miopen_batch_norm _native_batch_norm_legit "
     "_native_batch_norm_legit_functional",
     "training", true},
    {"instance_norm", "use_input_stats", true},
};

const training_flag *training_flag_of(const char *operator_name)
{
    const char *name = text_after(operator_name, "aten::");
    for (size_t i = 0; name != NULL && i < COUNT_OF(flags); i++) {
        if (is_among_words(flags[i].operators, name, strcspn(name, ".")))
            return &flags[i];
    }
    return NULL;
}
