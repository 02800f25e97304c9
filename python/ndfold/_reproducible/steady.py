"""Which of torch's kernels are left alone. One that is neither here nor replaced is reported.

So an op that a later torch adds is reported, until someone has looked at it.
"""

import re

_MOVES = """
    _?cat _stack _reshape_alias _local_scalar_dense as_strided view view_as_real unfold resize set
    is_set_to empty.* _empty.* _efficientzerotensor eye fill zero flip roll tril.* triu.*
    narrow_copy index index_copy index_fill index_select gather take scatter masked_fill
    masked_scatter masked_select where repeat_interleave im2col
    pixel_(un)?shuffle (native_)?channel_shuffle
    (reflection|replication)_pad.d _?upsample_nearest(_exact)?.d _to_sparse.* to_mkldnn from_file
    _convert_indices.* _nested_.* _jagged_to.* _padded_dense.* record_stream
"""
_COMPARISONS = """
    eq ne lt le gt ge equal isnan isneginf isposinf isin signbit all any count_nonzero nonzero.*
    a?min a?max _?aminmax argmin argmax minimum maximum fmin fmax _cum(min|max)_helper clamp.*
    sort topk kthvalue (nan)?median mode _?unique.* bucketize searchsorted histc hash_tensor
    (adaptive_|fractional_)?max_pool.d(_with_indices)? max_unpool.d
    _(functional_)?assert_async _make_dep_token _validate.* _fused_sdp_choice
"""
# Each rounds alike in the body of a vector and in its tail, since none has a product to fuse.
_ARITHMETIC = """
    mul div floor_divide remainder fmod reciprocal neg abs sign sgn copysign heaviside nextafter
    ceil floor round trunc frac frexp nan_to_num conj_physical angle gcd lcm _int_mm
    bitwise_.* logical_.* __i?[lr]shift relu _add_relu _prelu_kernel(_backward)?
    (threshold|leaky_relu|hardtanh|hardshrink|softshrink|hardsigmoid|hardswish)(_backward)?
    nll_loss(2d)?_backward mse_loss_backward binary_cross_entropy_backward _amp_.*
"""
# Each takes one path for every element, though another processor may give other bits.
_FUNCTIONS = """
    sin cos tan asin acos atan log2 log10 erfinv lgamma digamma polygamma mvlgamma sinc xlogy
    special_(?!i0e).* linspace logspace range
"""
# These share their work out in whole vectors.
_OPTIMISERS = "_fused_(adam|adamw|adagrad|sgd)"
# These follow the generator, or only call other ops.
_OTHERS = """
    bernoulli binomial cauchy exponential geometric log_normal multinomial normal poisson random
    randperm uniform rrelu_with_noise native_dropout.* _fused_dropout _masked_scale
    _sample_dirichlet _standard_gamma rsub _foreach_(?!norm|powsum|mm).* _test_.* _foobar
"""
_STEADY = re.compile(
    "|".join(f"{_MOVES} {_COMPARISONS} {_ARITHMETIC} {_FUNCTIONS} {_OPTIMISERS} {_OTHERS}".split())
)
_COPIES = """
    clone copy _to_copy _unsafe_view embedding constant_pad_nd repeat stack lift_fresh.*
    scalar_tensor arange (new_)?(zeros|ones|full|empty)(_like)?
"""
_EXACT = re.compile("|".join(f"{_MOVES} {_COMPARISONS} {_COPIES}".split()))

# On the CPU, a scan takes each slice in order.
_SCANS = ("cumsum", "cumprod", "_logcumsumexp")
# These sum, although they have no kernel of their own for dense tensors.
_SUMMING_ANYWAY = re.compile(
    r"aten::(_?convolution(_backward)?|conv_tbc|_nnpack_spatial_convolution|_euclidean_dist"
    r"|mkldnn_(convolution|linear.*)|_coalesce|_sparse_(sparse_matmul|(log_)?softmax|.*sum)"
    r"|_scaled_dot_product_fused_attention_overrideable)"
    r"|c10d::_?(allreduce|reduce).*"
    r"|(_?quantized|mkl|mkldnn|mkldnn_prepacked|onednn)::(?!.*(pack|reorder|legacy))"
    r".*(linear|conv[123o_]\w*(pointwise|run)|conv[123]d(_relu|_dynamic)?$"
    r"|matmul|lstm|gru|rnn|norm).*"
)


def is_steady(name: str) -> bool:
    """Whether an op's results depend on neither batch nor threads, by its name alone."""
    return _STEADY.fullmatch(name.rstrip("_")) is not None


def is_steady_on_cpu(name: str) -> bool:
    """Whether an op is steady there, but not on a GPU."""
    return name.rstrip("_") in _SCANS


def is_exact(name: str) -> bool:
    """Whether an op only moves, picks or fills values, and so cannot be the first to vary."""
    return _EXACT.fullmatch(name.rstrip("_")) is not None


def sums_anyway(qualified_name: str) -> bool:
    """Whether an op is to be reported, whichever kernels it has."""
    return _SUMMING_ANYWAY.fullmatch(qualified_name) is not None
