/* read/vocabulary/classes.c: the words by which vendors' and libraries' kernels are classed. */
#include "read/vocabulary/classes.h"

/* A word comes before those that often stand beside it: convolution kernels say `gemm` too, and
 * attention kernels `softmax`. */
const struct rs_term rs_terms_classes[] = {
    /* torch.compile names a kernel after all the operators near it, matrix products included. */
    {NULL, RS_CLASS_ELEMENTWISE, "^triton poi, ^loop * fusion, ^wrapped convert"},
    {NULL, RS_CLASS_SOFTMAX, "^triton red * softmax, ^triton per * softmax"},
    {NULL, RS_CLASS_NORM, "^triton red * norm, ^triton per * norm, ^triton * rsqrt"},
    {NULL, RS_CLASS_REDUCTION, "^triton red, ^triton per"},
    /* A lookup of embeddings is named after the optimizer that its backward pass applies. */
    {NULL, RS_CLASS_COPY, "embedding * forward, embedding codegen lookup"},
    {"optimizer", RS_CLASS_OPTIMIZER,
     "^triton for, multi tensor, adam, adamw, adagrad, lamb, sgd, apply momentum, foreach"},
    {NULL, RS_CLASS_COPY,
     "copy kernel cuda, cat array, reshape and cache, concat and cache, store kvcache, "
     "nchw to nhwc, nhwc to nchw, batched transpose, scatter gather, index elementwise"},
    {NULL, RS_CLASS_ELEMENTWISE, "elementwise kernel"},
    {"moe", RS_CLASS_MOE,
     "moe, fmoe, expert, experts, grouped gemm, group gemm, grouped matmul, group problem shape, "
     "matmul ogs, routing, topk gating, topk softmax, finalize matmul"},
    {"attention", RS_CLASS_ATTENTION,
     "attention, attn, flash fwd, flash bwd, fmha, sdpa, batch prefill, batch decode, mla, "
     "^bwd kernel dk, ^bwd kernel dq, merge states"},
    {"convolution", RS_CLASS_CONVOLUTION,
     "conv, convolve, convolution, fprop, dgrad, wgrad, ^igemm, winograd, implicit gemm, "
     "^volta * cudnn, ^turing * cudnn, ^ampere * cudnn, scudnn, im2col, col2im, im2d2col"},
    {"gemm", RS_CLASS_GEMM,
     "gemm, sgemm, dgemm, hgemm, bgemm, cgemm, zgemm, igemm, gemv, gemvx, matmul, cijk, nvjet, "
     "xmma, split k reduce, wv split k, marlin, ^bmm, scaled mm, ^triton tem, ^triton mm, "
     "^triton bmm, dot kernel"},
    {"softmax", RS_CLASS_SOFTMAX, "softmax"},
    {NULL, RS_CLASS_REDUCTION, "lp norm, vector norm, reduce kernel"},
    {"norm", RS_CLASS_NORM,
     "layer norm, rms norm, batch norm, group norm, instance norm, bn fw, bn bw, bn training, "
     "ln fwd, ln bwd, gamma beta, rowwise moments"},
    {"reduction", RS_CLASS_REDUCTION,
     "reduce, reduction, pool, pooling, maxpool, avgpool, arg max, topk, device scan, cumsum, "
     "nll loss, cross entropy, sort"},
    {"copy", RS_CLASS_COPY,
     "memcpy, memset, copy, transpose, trans data, tensor move, concat, gather, scatter, "
     "index select, index put, embedding bag, embedding backward, ^embedding, slice, permute, "
     "as strided"},
    {"elementwise", RS_CLASS_ELEMENTWISE,
     "elementwise, eltwise, pointwise, act and mul, gelu, silu, relu, swiglu, geglu, sigmoid, "
     "rotary, dropout, quant, quantize, fill, op tensor, add, adds, sub, mul, muls, div, cast, "
     "exp, log, neg, abs, pow, sqrt, rsqrt, square, tanh, zeros like, ones like, axpy, addcmul, "
     "addcdiv, lerp, equal, less, greater, maximum, minimum, select, logical, "
     "reciprocal"},
    {0},
};

static const struct rs_term tf32_kernels[] = {
    {NULL, true, "tf32, xf32, tensorop s1688, nvjet * sss"},
    {0},
};

/* The parameters' types say nothing of what a kernel does. */
static struct rs_bytes without_parameters(struct rs_bytes name)
{
    size_t depth = 0;

    for (size_t i = rs_bytes_ends(name, ")") ? name.size : 0; i-- > 0;) {
        depth += name.data[i] == ')';
        if (name.data[i] == '(' && --depth == 0)
            return (struct rs_bytes){name.data, i};
    }
    return name;
}

enum rs_class rs_kernel_class(const rs_vocabulary *own, struct rs_bytes name)
{
    const char *last_word = memrchr(name.data, '_', name.size);

    /* Ascend's kernels are named after the call that launched them, and end in their own type. */
    if (rs_bytes_starts(name, "aclnn") && last_word)
        name = rs_bytes_between(last_word, rs_bytes_end(name));

    int class = rs_vocabulary_find(own, rs_terms_classes, without_parameters(name));
    return class < 0 ? RS_CLASS_OTHER : (enum rs_class) class;
}

bool rs_kernel_uses_tf32(struct rs_bytes name)
{
    return rs_vocabulary_find(&(rs_vocabulary){0}, tf32_kernels, name) >= 0;
}
