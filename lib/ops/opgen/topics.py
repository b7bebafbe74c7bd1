"""The topics that operators are grouped by: one header, source file and page each."""

from __future__ import annotations

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Topic:
    name: str
    title: str
    summary: str
    pattern: str  # proposes a topic for a new row; the first that matches wins


TOPICS = (
    Topic(
        "backend",
        "Kernels of one backend",
        "Kernels that other operators choose among. Most need one library or kind of device.",
        r"(cudnn|miopen|mkldnn|fbgemm|native|slow|thnn|sym)_.*|.*_(overrideable|jvp|forward)"
        r"|to_mkldnn|is_vulkan_available|lift.*|record_stream|conv_depthwise3d"
        r"|batch_norm_.*|.*_dense_tensors",
    ),
    Topic(
        "fft",
        "Fourier transforms and windows",
        "The functions of `torch.fft`, short-time transforms, and windows.",
        r"fft_.*|i?stft|.*_window",
    ),
    Topic("special", "Special functions", "The functions of `torch.special`.", r"special_.*"),
    Topic(
        "quantized",
        "Quantized tensors",
        "Quantizing tensors, reading their parameters, and simulating quantization in training.",
        r".*quant.*(?<!quantile)|q_.*|qscheme|int_repr|choose_qparams.*",
    ),
    Topic(
        "sparse",
        "Sparse and nested tensors",
        "Making, converting and multiplying tensors whose layout is not strided.",
        r".*sparse.*|(c?(row|col)_)?indices(_copy)?|values(_copy)?|(is_)?coalesced?|dense_dim"
        r"|to_dense|smm|hspmm|sspaddmm|.*padded_tensor",
    ),
    Topic(
        "linalg",
        "Linear algebra",
        "Matrix multiplication (GEMM), decompositions, solvers, and the rest of `torch.linalg`.",
        r"linalg_.*|b?mm|mv|(chain_)?matmul|b?add(b?mm|mv|r)|v?dot|tensordot|einsum|inner|outer"
        r"|ger|kron|cross|matrix_(power|exp)|p?inverse|(s?log)?det|svd|cholesky.*|geqrf|or.qr"
        r"|lu_.*|triangular_solve|trace|[cp]dist|vander",
    ),
    Topic(
        "random",
        "Random sampling",
        "Tensors of random numbers, from the scope's generator unless they are given another.",
        r"rand.*|bernoulli|(multi|bi)nomial|(log_)?normal.*|poisson|uniform|cauchy|exponential"
        r"|geometric",
    ),
    Topic(
        "loss",
        "Loss functions",
        "The operators under the losses of `torch.nn.functional`.",
        r".*_loss.*|binary_cross_entropy.*|kl_div",
    ),
    Topic(
        "nn",
        "Neural network functions",
        "Convolution, pooling, normalization, activations and attention, as plain functions.",
        r".*(conv(\d|_|olution)|pool|dropout|upsample|shuffle|_grid|grid_|softmax|elu|_pad).*"
        r"|(bi)?linear|(batch|group|instance|layer|rms)_norm|embedding.*|pad.*|(lstm|gru|rnn).*"
        r"|hard.*|soft.*|silu|mish|glu|log_sigmoid|threshold|one_hot|im2col|col2im|.*attention"
        r"|pairwise_distance|cosine_similarity",
    ),
    Topic(
        "creation",
        "Making and converting tensors",
        "New tensors, copies, and changes of dtype or device.",
        r"(new_)?(empty|zeros|ones|full).*|eye|a?range|(lin|log)space|scalar_tensor|from_file"
        r"|complex|polar|tri[lu]_indices|clone|copy|to|type_as|chalf|contiguous|pin_memory"
        r"|fill.*|zero|set|set_data|data|detach.*|alias.*",
    ),
    Topic(
        "reduction",
        "Reductions, sorting and searching",
        "Sums, extremes, statistics, norms, cumulative forms, sorting and counting.",
        r"all|any|(arg|a)?(max|min)|aminmax|(nan)?(sum|mean|median|quantile)|prod|mode|kthvalue"
        r"|(std|var)(_mean)?|(.*_)?norm(_.*)?|dist|(log)?cum.*|logsumexp|count_nonzero|.*sort.*"
        r"|topk|unique.*|hist.*|bincount|bucketize|cov|corrcoef|trap.*|segment_reduce|hash.*",
    ),
    Topic(
        "query",
        "Comparisons and properties",
        "Comparing elements or whole tensors, and asking about a tensor.",
        r"eq|ne|[gl][et]|(not_|greater_|less_)?equal|greater|less|is.*|allclose|numel|dim|size"
        r"|stride|storage_offset|get_device|item|result_type|can_cast|promote_types|output_nr"
        r"|.*_grad",
    ),
    Topic(
        "indexing",
        "Selecting and scattering",
        "Reading and writing parts of a tensor, chosen by index or by mask.",
        r"index.*|.*scatter.*|gather|take.*|put|masked_.*|(select|slice|narrow).*|nonzero.*"
        r"|argwhere|where|diag.*|tri[lu]",
    ),
    Topic(
        "shape",
        "Shapes, joining and splitting",
        "Views, reshaping, transposing, joining and splitting.",
        r"(view|reshape|resize|expand|permute|broadcast|atleast|as_strided|repeat|flip|unbind).*"
        r"|.*(squeeze|flatten|split|chunk|stack|transpose|unfold).*|(con)?cat(enate)?|(move|swap).*"
        r"|t(_copy)?|numpy_T|m[TH]|matrix_H|adjoint|ravel|tile|roll|rot90|meshgrid|block_diag"
        r"|cartesian_prod|combinations|sum_to_size",
    ),
    Topic(
        "math",
        "Arithmetic and elementwise functions",
        "Arithmetic, logic, rounding, exponentials and trigonometry, element by element.",
        r".*",
    ),
)


def propose(operator: str) -> str:
    return next(topic.name for topic in TOPICS if re.fullmatch(topic.pattern, operator.rstrip("_")))
