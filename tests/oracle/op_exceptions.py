"""The typed functions that are called but not compared, because PyTorch gives no result here."""

import torch

NEED_A_GPU = """
    addmm_dtype addmm_dtype_out addmm_dtype_out_with addmm_dtype_with baddbmm_dtype
    baddbmm_dtype_out baddbmm_dtype_out_with baddbmm_dtype_with bmm_dtype bmm_dtype_out mm_dtype
    mm_dtype_out
    batch_norm_elemt batch_norm_elemt_out batch_norm_gather_stats batch_norm_gather_stats_out
    batch_norm_gather_stats_with_counts batch_norm_gather_stats_with_counts_out batch_norm_stats
    batch_norm_stats_out
    conv_depthwise3d conv_depthwise3d_out pin_memory pin_memory_with record_stream
    cudnn_affine_grid_generator cudnn_affine_grid_generator_out cudnn_batch_norm
    cudnn_batch_norm_out cudnn_convolution cudnn_convolution_add_relu
    cudnn_convolution_add_relu_out cudnn_convolution_out cudnn_convolution_relu
    cudnn_convolution_relu_out cudnn_convolution_transpose cudnn_convolution_transpose_out
    cudnn_grid_sampler cudnn_grid_sampler_out
    miopen_batch_norm miopen_batch_norm_out miopen_convolution miopen_convolution_add_relu
    miopen_convolution_out miopen_convolution_relu miopen_convolution_transpose
    miopen_convolution_transpose_out miopen_ctc_loss miopen_ctc_loss_out miopen_ctc_loss_tensor
    miopen_depthwise_convolution miopen_depthwise_convolution_out miopen_rnn miopen_rnn_out
"""
FOR_OTHER_BACKENDS = "convolution_overrideable convolution_overrideable_out"

# A tensor holds a pointer or a workspace, which can be neither copied nor compared.
OPAQUE = """
    fbgemm_linear_fp16_weight fbgemm_linear_fp16_weight_fp32_activation
    fbgemm_linear_fp16_weight_fp32_activation_out fbgemm_linear_fp16_weight_out
    fbgemm_linear_int8_weight fbgemm_linear_int8_weight_fp32_activation
    fbgemm_pack_gemm_matrix_fp16 fbgemm_pack_quantized_matrix fbgemm_pack_quantized_matrix_kn
    quantized_gru_cell quantized_lstm_cell quantized_rnn_relu_cell quantized_rnn_tanh_cell
    mkldnn_rnn_layer mkldnn_rnn_layer_out
"""

# The schema's defaults are no valid call. The `_with` form of each is compared.
NEED_AN_OPTIONAL_ARGUMENT = """
    clamp clamp_ clamp_out clamp_tensor clamp_tensor_ clamp_tensor_out
    clip clip_ clip_out clip_tensor clip_tensor_ clip_tensor_out
    segment_reduce segment_reduce_out sparse_compressed_tensor sparse_compressed_tensor_size
"""

# libtorch has no kernel for the sparse, quantized or nested tensor that these take.
LACK_A_KERNEL = """
    empty_quantized_out empty_quantized_out_with sparse_indices_copy sparse_indices_copy_out
    to_padded_tensor_out to_padded_tensor_out_with
"""

# Each call gets detached copies of its sample.
NEED_A_GRADIENT = "retain_grad"

# These lack a kernel, or a default for `dim`.
ON_OLDER_VERSIONS = """
    fbgemm_linear_quantize_weight native_batch_norm_out
    std_correction std_correction_out std_mean_correction std_mean_correction_out
    var_correction var_correction_out var_mean_correction var_mean_correction_out
"""

VERSION = tuple(int(part) for part in torch.__version__.split(".")[:2])
GROUPS = [NEED_A_GPU, FOR_OTHER_BACKENDS, OPAQUE, NEED_AN_OPTIONAL_ARGUMENT, LACK_A_KERNEL]
GROUPS += [NEED_A_GRADIENT, ON_OLDER_VERSIONS if VERSION < (2, 16) else ""]
ALLOWED = {f"tch_{name}" for group in GROUPS for name in group.split()}

# Elsewhere, an exception that can be compared after all is no failure.
IS_EXACT = VERSION in ((1, 13), (2, 16)) and not torch.cuda.is_available()
