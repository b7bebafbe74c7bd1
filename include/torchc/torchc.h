/**
 * @file
 * All of torchc. This is the only header that a program needs.
 */
#ifndef TORCHC_TORCHC_H
#define TORCHC_TORCHC_H

#include <torchc/autograd.h>
#include <torchc/autograd_custom.h>
#include <torchc/call.h>
#include <torchc/checkpoint.h>
#include <torchc/classtype.h>
#include <torchc/data.h>
#include <torchc/dlpack.h>
#include <torchc/dtype.h>
#include <torchc/element.h>
#include <torchc/enumtype.h>
#include <torchc/function.h>
#include <torchc/functional.h>
#include <torchc/functional_layers.h>
#include <torchc/handle.h>
#include <torchc/handle_custom.h>
#include <torchc/init.h>
#include <torchc/io.h>
#include <torchc/list.h>
#include <torchc/loader.h>
#include <torchc/log.h>
#include <torchc/memory.h>
#include <torchc/model.h>
#include <torchc/module.h>
#include <torchc/module_custom.h>
#include <torchc/nn.h>
#include <torchc/nn_activation.h>
#include <torchc/nn_attention.h>
#include <torchc/nn_conv.h>
#include <torchc/nn_distance.h>
#include <torchc/nn_dropout.h>
#include <torchc/nn_embedding.h>
#include <torchc/nn_loss.h>
#include <torchc/nn_norm.h>
#include <torchc/nn_pool.h>
#include <torchc/nn_recurrent.h>
#include <torchc/nn_shape.h>
#include <torchc/nn_utils.h>
#include <torchc/object.h>
#include <torchc/ops.h>
#include <torchc/optim.h>
#include <torchc/optimizer.h>
#include <torchc/pointer.h>
#include <torchc/property.h>
#include <torchc/random.h>
#include <torchc/sampler.h>
#include <torchc/scalar.h>
#include <torchc/scaler.h>
#include <torchc/scheduler.h>
#include <torchc/scope.h>
#include <torchc/state.h>
#include <torchc/stream.h>
#include <torchc/subscript.h>
#include <torchc/tensor.h>
#include <torchc/typeptr.h>
#include <torchc/types.h>
#include <torchc/value.h>
#include <torchc/variant.h>
#include <torchc/version.h>

#endif
