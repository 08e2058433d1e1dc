/* read/costs/operators.c: the operators whose work is understood. Positions follow each one's
 * schema. One that is not listed is unmodelled. */
#include "base/status.h"
#include "read/costs/rules.h"

#define GEMM RS_CLASS_GEMM
#define ATTENTION RS_CLASS_ATTENTION, rs_cost_attention
#define BACKWARD .first = 1, .is_backward = true
#define CONVOLUTION RS_CLASS_CONVOLUTION, rs_cost_convolution
#define ELEMENTWISE RS_CLASS_ELEMENTWISE, rs_cost_elementwise

static const struct rs_rule rules[] = {
    {"mm bmm mv dot matmul _scaled_mm _scaled_mm_v2 _int_mm", GEMM, rs_cost_product},
    {"addmm _addmm_activation baddbmm addbmm addmv _C::cutlass_scaled_mm", GEMM, rs_cost_product,
     1},
    {"linear mkldnn_linear mkldnn::_linear_pointwise _weight_int8pack_mm", GEMM, rs_cost_linear},
    /* Their products are not recorded one by one. */
    {"mkldnn_rnn_layer mkldnn_rnn_layer_backward", GEMM},
    {"_grouped_mm _scaled_grouped_mm _scaled_grouped_mm_v2", RS_CLASS_MOE, rs_cost_grouped_product},
    {"vllm::inplace_fused_experts vllm::outplace_fused_experts sglang::inplace_fused_experts "
     "sglang::outplace_fused_experts vllm::rocm_aiter_fused_moe aiter::fused_moe",
     RS_CLASS_MOE, rs_cost_experts},

    {"scaled_dot_product_attention _scaled_dot_product_fused_attention_overrideable", ATTENTION,
     .causal = 5},
    {"_scaled_dot_product_fused_attention_overrideable_backward", ATTENTION, BACKWARD,
     .causal = 13},
    {"_scaled_dot_product_flash_attention _scaled_dot_product_flash_attention_for_cpu", ATTENTION,
     .causal = 4},
    {"_scaled_dot_product_flash_attention_for_cpu_backward", ATTENTION, BACKWARD, .causal = 7},
    {"_scaled_dot_product_flash_attention_backward "
     "_scaled_dot_product_efficient_attention_backward",
     ATTENTION, BACKWARD, .causal = 11},
    {"_scaled_dot_product_efficient_attention _scaled_dot_product_cudnn_attention", ATTENTION,
     .causal = 6},
    {"_cudnn_attention_forward", ATTENTION, .causal = 10},
    {"_scaled_dot_product_cudnn_attention_backward _cudnn_attention_backward", ATTENTION, BACKWARD,
     .causal = 14},
    {"_flash_attention_forward", ATTENTION, .causal = 8, .window = 11, .heads_are_inner = true},
    {"_flash_attention_backward", ATTENTION, BACKWARD, .causal = 11, .window = 15,
     .heads_are_inner = true},
    {"_efficient_attention_forward", ATTENTION, .causal = 9, .heads_are_inner = true},
    {"_efficient_attention_backward", ATTENTION, BACKWARD, .causal = 14, .heads_are_inner = true},
    {"flash_attn::_flash_attn_forward", ATTENTION, .causal = 5, .window = 6,
     .heads_are_inner = true},
    {"flash_attn::_flash_attn_backward", ATTENTION, BACKWARD, .causal = 11, .window = 12,
     .heads_are_inner = true},
    {"vllm::unified_attention vllm::unified_attention_with_output", RS_CLASS_ATTENTION,
     rs_cost_cached_attention},

    {"convolution _convolution convolution_overrideable", CONVOLUTION, .stride = 3, .padding = 4,
     .dilation = 5, .transposed = 6},
    {"cudnn_convolution", CONVOLUTION, .padding = 2, .stride = 3, .dilation = 4},
    {"miopen_convolution miopen_depthwise_convolution mkldnn_convolution", CONVOLUTION,
     .padding = 3, .stride = 4, .dilation = 5},
    {"cudnn_convolution_relu miopen_convolution_relu", CONVOLUTION, .stride = 3, .padding = 4,
     .dilation = 5},
    {"cudnn_convolution_add_relu miopen_convolution_add_relu", CONVOLUTION, .stride = 5,
     .padding = 6, .dilation = 7},
    {"_conv_depthwise2d conv_depthwise3d", CONVOLUTION, .stride = 4, .padding = 5, .dilation = 6},
    {"cudnn_convolution_transpose miopen_convolution_transpose", RS_CLASS_CONVOLUTION,
     rs_cost_transposed_convolution},
    {"convolution_backward", RS_CLASS_CONVOLUTION, rs_cost_convolution_backward, .transposed = 7},
    {"cudnn_convolution_backward_input", RS_CLASS_CONVOLUTION, rs_cost_transposed_convolution, 1},
    {"cudnn_convolution_backward_weight", RS_CLASS_CONVOLUTION},

    {"native_layer_norm native_batch_norm native_group_norm cudnn_batch_norm miopen_batch_norm "
     "_native_batch_norm_legit _native_batch_norm_legit_no_training _fused_rms_norm "
     "native_layer_norm_backward native_batch_norm_backward native_group_norm_backward "
     "cudnn_batch_norm_backward miopen_batch_norm_backward _fused_rms_norm_backward "
     "batch_norm_elemt batch_norm_backward_elemt aiter::rms_norm",
     RS_CLASS_NORM, rs_cost_norm},
    {"_C::rms_norm sgl_kernel::rmsnorm aiter::rmsnorm2d_fwd_with_add_ck", RS_CLASS_NORM,
     rs_cost_with_outputs},
    {"_C::fused_add_rms_norm sgl_kernel::fused_add_rmsnorm", RS_CLASS_NORM, rs_cost_in_place,
     .tensors = 2},
    {"_softmax _log_softmax", RS_CLASS_SOFTMAX, rs_cost_elementwise, .tensors = 1},
    {"_softmax_backward_data _log_softmax_backward_data", RS_CLASS_SOFTMAX, rs_cost_elementwise,
     .tensors = 2},

    {"abs neg exp exp2 expm1 log log2 log1p sqrt rsqrt reciprocal sin cos tanh sigmoid erf floor "
     "ceil round sign sgn gelu silu mish elu leaky_relu hardswish hardsigmoid softplus threshold "
     "clamp clamp_min clamp_max nan_to_num bitwise_not tril triu",
     ELEMENTWISE, .tensors = 1},
    {"add sub mul div pow maximum minimum remainder fmod floor_divide bitwise_and bitwise_or "
     "bitwise_xor masked_fill threshold_backward gelu_backward silu_backward sigmoid_backward "
     "tanh_backward leaky_relu_backward hardtanh_backward hardswish_backward softplus_backward "
     "native_dropout_backward mse_loss",
     ELEMENTWISE, .tensors = 2},
    {"addcmul addcdiv lerp where mse_loss_backward", ELEMENTWISE, .tensors = 3},
    {"eq ne lt le gt ge logical_and logical_or", RS_CLASS_ELEMENTWISE, rs_cost_map_to_bytes,
     .tensors = 2},
    {"logical_not", RS_CLASS_ELEMENTWISE, rs_cost_map_to_bytes, .tensors = 1},
    {"native_dropout _fused_dropout", RS_CLASS_ELEMENTWISE, rs_cost_dropout},
    {"fill zero normal uniform bernoulli", RS_CLASS_ELEMENTWISE, rs_cost_fill},
    {"_C::silu_and_mul _C::gelu_and_mul _C::gelu_tanh_and_mul sgl_kernel::silu_and_mul "
     "_C::static_scaled_fp8_quant _C::dynamic_per_token_scaled_fp8_quant",
     RS_CLASS_ELEMENTWISE, rs_cost_with_outputs},
    {"fbgemm::FloatToFP8RowwiseQuantized fbgemm::FloatToHFP8Quantized "
     "fbgemm::FloatToFused8BitRowwiseQuantized",
     RS_CLASS_ELEMENTWISE, rs_cost_map_to_bytes, .tensors = 1},
    {"fbgemm::HFP8QuantizedToFloat", RS_CLASS_ELEMENTWISE, rs_cost_map_to_floats, .tensors = 1},
    {"_C::rotary_embedding", RS_CLASS_ELEMENTWISE, rs_cost_in_place, 1, .tensors = 2},

    {"sum mean amax amin argmax argmin prod any all var std var_mean linalg_vector_norm "
     "batch_norm_stats",
     RS_CLASS_REDUCTION, rs_cost_reduction},
    {"cumsum cumprod fbgemm::asynchronous_complete_cumsum", RS_CLASS_REDUCTION, rs_cost_elementwise,
     .tensors = 1},
    {"fbgemm::bounds_check_indices", RS_CLASS_REDUCTION, rs_cost_reduction, 1},
    {"max_pool2d_with_indices", RS_CLASS_REDUCTION, rs_cost_pool, .stride = 2, .padding = 3,
     .dilation = 4},
    {"avg_pool2d", RS_CLASS_REDUCTION, rs_cost_pool, .stride = 2, .padding = 3},
    /* Their second input has the shape of their output, and is not read. */
    {"max_pool2d_with_indices_backward avg_pool2d_backward _adaptive_avg_pool2d_backward",
     RS_CLASS_REDUCTION, rs_cost_with_outputs},

    {"copy", RS_CLASS_COPY, rs_cost_copy},
    {"_C_cache_ops::reshape_and_cache _C_cache_ops::reshape_and_cache_flash", RS_CLASS_COPY,
     rs_cost_in_place, .tensors = 2},
    {"flip roll fbgemm::permute_pooled_embs fbgemm::permute_pooled_embs_auto_grad", RS_CLASS_COPY,
     rs_cost_elementwise, .tensors = 1},
    {"_embedding_bag _embedding_bag_forward_only", RS_CLASS_COPY, rs_cost_bags},
    {"index_select gather", RS_CLASS_COPY, rs_cost_lookup},
    /* The types in a list of tensors are not recorded, nor what an index selects. */
    {"cat index _index_put_impl scatter scatter_add index_add", RS_CLASS_COPY},
};

/* What torch.compile generates. Its class comes from its name. */
static const struct rs_rule generated = {"", RS_CLASS_OTHER, rs_cost_generated};
static const struct rs_rule optimizer = {"", RS_CLASS_OPTIMIZER};

static bool is_listed(struct rs_bytes name, const char *names)
{
    for (const char *at = names; (at = memmem(at, strlen(at), name.data, name.size)); at++)
        if ((at == names || at[-1] == ' ') && (at[name.size] == ' ' || !at[name.size]))
            return true;
    return false;
}

const struct rs_rule *rs_rule_of(struct rs_bytes name)
{
    if (rs_bytes_starts(name, "triton_poi_") || rs_bytes_starts(name, "triton_per_") ||
        rs_bytes_starts(name, "triton_red_"))
        return &generated;
    if (rs_bytes_starts(name, "aten::_foreach_") || rs_bytes_starts(name, "aten::_fused_ada") ||
        rs_bytes_starts(name, "aten::_fused_sgd"))
        return &optimizer;
    if (!rs_bytes_contains(name, "::") || memchr(name.data, ' ', name.size))
        return NULL;
    if (rs_bytes_starts(name, "aten::"))
        name = rs_bytes_after(name, "::");
    name.size -= rs_bytes_ends(name, "_");
    for (size_t i = 0; i < RS_COUNT(rules) && name.size > 0; i++)
        if (is_listed(name, rules[i].names))
            return &rules[i];
    return NULL;
}
