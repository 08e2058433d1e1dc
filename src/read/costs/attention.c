/* read/costs/attention.c: the work in fused attention. */
#include "read/costs/rules.h"

/* The pairs of query and key under a causal mask. By convention the diagonal counts half. */
static int64_t causal_pairs(int64_t queries, int64_t keys, bool ends_are_aligned)
{
    int64_t side = rs_min(queries, keys), square = rs_multiply(side, side);

    if (square == RS_UNKNOWN)
        return RS_UNKNOWN;
    /* Beside the triangle lie keys that every query sees, or queries that see every key. */
    return rs_plus(square - square / 2,
                   rs_multiply(side, (ends_are_aligned ? keys : queries) - side));
}

static int64_t pairs_of(const struct rs_rule *rule, const struct rs_operand *in, int64_t queries,
                        int64_t keys)
{
    int64_t causal = rs_operand_number(&in[rule->causal], 0);
    int64_t window = rule->window ? rs_operand_number(&in[rule->window], 0) : RS_UNKNOWN;

    if (causal == RS_UNKNOWN)
        return RS_UNKNOWN;
    if (window >= 0 && window < keys - 1)
        return causal && queries == keys ? causal_pairs(queries, window + 1, false) : RS_UNKNOWN;
    /* FlashAttention, which is the one with windows, aligns the last query with the last key. So
     * does the mask of type 2. */
    return causal ? causal_pairs(queries, keys, rule->window || causal == 2)
                  : rs_multiply(queries, keys);
}

const struct rs_operand *rs_cost_attention(const struct rs_rule *rule, const struct rs_operand *in,
                                           struct rs_cost *cost)
{
    const struct rs_operand *query = &in[rule->first], *key = query + 1, *value = query + 2;
    int length = rule->heads_are_inner ? 3 : 2;

    /* Sequences that are packed into one do not say how long each is. */
    bool is_packed = rule->heads_are_inner &&
                     (query->dimensions != 4 || rs_bytes_is(in[rule->first + 4].dtype, "int") ||
                      rs_bytes_is(in[rule->first + 5].dtype, "int"));
    if (is_packed || query->dimensions < 3 || query->elements == 0 ||
        key->dimensions != query->dimensions || value->dimensions != query->dimensions ||
        rs_size_from_end(query, 1) != rs_size_from_end(key, 1))
        return NULL;

    int64_t queries = rs_size_from_end(query, length), depth = rs_size_from_end(query, 1);
    int64_t heads = query->elements / queries / depth, value_depth = rs_size_from_end(value, 1);
    int64_t pairs = rs_multiply(heads, pairs_of(rule, in, queries, rs_size_from_end(key, length)));
    /* Forward there is one product with the keys and one with the values. Backward there are three
     * and two, the recomputed scores included. */
    int64_t depths = rs_plus(rs_multiply(depth, rule->is_backward ? 3 : 1),
                             rs_multiply(value_depth, rule->is_backward ? 2 : 1));
    int64_t output_bytes =
        rs_bytes_of_elements(rs_multiply(query->elements / depth, value_depth), query->bits);

    cost->flops = rs_multiply(2, rs_multiply(pairs, depths));
    cost->bytes = rs_multiply(rs_plus(rs_plus(rs_operand_bytes(query), output_bytes),
                                      rs_plus(rs_operand_bytes(key), rs_operand_bytes(value))),
                              rule->is_backward ? 2 : 1);
    cost->elements = rs_max(query->elements, key->elements);
    return query;
}

/* The inputs are the new tokens' queries, keys and values, each [T, H, D]. */
const struct rs_operand *rs_cost_cached_attention(const struct rs_rule *rule,
                                                  const struct rs_operand *in, struct rs_cost *cost)
{
    const struct rs_operand *query = &in[rule->first], *key = query + 1, *value = query + 2;

    if (query->dimensions != 3 || key->dimensions != 3 || value->dimensions != 3 ||
        key->elements == 0 || value->elements == 0 || query->elements == 0 ||
        query->sizes[2] != key->sizes[2])
        return NULL;
    cost->is_per_key = true;
    cost->flops =
        rs_multiply(rs_multiply(2, query->sizes[1]), rs_plus(query->sizes[2], value->sizes[2]));
    /* The cache has the queries' type: they are quantised to match it. */
    cost->bytes = rs_bytes_of_elements(
        rs_plus(key->elements / key->sizes[0], value->elements / value->sizes[0]), query->bits);
    cost->elements = query->elements;
    return query;
}
