#pragma once

/// The operators of ndfold/ggml.h as nodes of a ggml graph, for its CPU back end. It is for C and
/// C++, and needs ggml's own header.
///
/// A builder checks its arguments. If they do not fit it returns null, and
/// `ndfold_ggml_last_error()` says why. The nodes have no backward pass.

#include <ggml.h>
#include <stdint.h>
#include <string.h>

#include "ndfold/ggml.h"

/// The same elements, for ndfold/ggml.h.
static inline struct ndfold_ggml_tensor ndfold_ggml_view(const struct ggml_tensor* tensor) {
  struct ndfold_ggml_tensor view;
  view.type = (int32_t)tensor->type;
  memcpy(view.ne, tensor->ne, sizeof view.ne);
  memcpy(view.nb, tensor->nb, sizeof view.nb);
  view.data = tensor->data;
  return view;
}

static inline const struct ndfold_ggml_tensor* ndfold_graph_detail_view(
    const struct ggml_tensor* tensor, struct ndfold_ggml_tensor* room) {
  if (!tensor) return NULL;
  *room = ndfold_ggml_view(tensor);
  return room;
}

// ggml may call this on every thread, whatever task count the node asked for.
static inline void ndfold_graph_detail_run(const char* op, float eps, struct ggml_tensor* node,
                                           int ith, int nth) {
  struct ndfold_ggml_tensor a, b;
  const struct ndfold_ggml_tensor dst = ndfold_ggml_view(node);
  const enum ndfold_ggml_status status =
      ndfold_ggml_compute(op, ndfold_graph_detail_view(node->src[0], &a),
                          ndfold_graph_detail_view(node->src[1], &b), eps, &dst, ith, nth);
  // A callback has no status to return. These bytes are NaN as floats, and -1 as integers.
  if (status != NDFOLD_GGML_OK && node->data) memset(node->data, 0xff, ggml_nbytes(node));
}

// A node's one user pointer holds the op's name, or else the bits of eps. So it owns no memory.
static inline void* ndfold_graph_detail_pack(float eps) {
  uint32_t bits;
  memcpy(&bits, &eps, sizeof bits);
  return (void*)(uintptr_t)bits;
}

static inline float ndfold_graph_detail_unpack(void* user) {
  const uint32_t bits = (uint32_t)(uintptr_t)user;
  float eps;
  memcpy(&eps, &bits, sizeof eps);
  return eps;
}

static inline void ndfold_graph_detail_named(struct ggml_tensor* node, int ith, int nth, void* op) {
  ndfold_graph_detail_run((const char*)op, 0, node, ith, nth);
}

static inline void ndfold_graph_detail_norm(struct ggml_tensor* node, int ith, int nth, void* eps) {
  ndfold_graph_detail_run("norm", ndfold_graph_detail_unpack(eps), node, ith, nth);
}

static inline void ndfold_graph_detail_rms_norm(struct ggml_tensor* node, int ith, int nth,
                                                void* eps) {
  ndfold_graph_detail_run("rms_norm", ndfold_graph_detail_unpack(eps), node, ith, nth);
}

static inline struct ggml_tensor* ndfold_graph_detail_node(struct ggml_context* ctx, const char* op,
                                                           struct ggml_tensor* a,
                                                           struct ggml_tensor* b, float eps,
                                                           ggml_custom_op_t callback, void* user) {
  struct ggml_tensor* inputs[2] = {a, b};
  struct ndfold_ggml_tensor first, second, result;
  // With no context there is no place for a result, and that is the error.
  const enum ndfold_ggml_status status =
      ndfold_ggml_describe(op, ndfold_graph_detail_view(a, &first),
                           ndfold_graph_detail_view(b, &second), eps, ctx ? &result : NULL);
  if (status != NDFOLD_GGML_OK || !ctx) return NULL;
  return ggml_custom_4d(ctx, (enum ggml_type)result.type, result.ne[0], result.ne[1], result.ne[2],
                        result.ne[3], inputs, b ? 2 : 1, callback, GGML_N_TASKS_MAX, user);
}

static inline struct ggml_tensor* ndfold_graph_detail_plain(struct ggml_context* ctx,
                                                            const char* op, struct ggml_tensor* a,
                                                            struct ggml_tensor* b) {
  return ndfold_graph_detail_node(ctx, op, a, b, 0, ndfold_graph_detail_named, (void*)op);
}

static inline struct ggml_tensor* ndfold_graph_sum(struct ggml_context* ctx,
                                                   struct ggml_tensor* a) {
  return ndfold_graph_detail_plain(ctx, "sum", a, NULL);
}

static inline struct ggml_tensor* ndfold_graph_sum_rows(struct ggml_context* ctx,
                                                        struct ggml_tensor* a) {
  return ndfold_graph_detail_plain(ctx, "sum_rows", a, NULL);
}

static inline struct ggml_tensor* ndfold_graph_mean(struct ggml_context* ctx,
                                                    struct ggml_tensor* a) {
  return ndfold_graph_detail_plain(ctx, "mean", a, NULL);
}

static inline struct ggml_tensor* ndfold_graph_mean_rows(struct ggml_context* ctx,
                                                         struct ggml_tensor* a) {
  return ndfold_graph_detail_plain(ctx, "mean_rows", a, NULL);
}

static inline struct ggml_tensor* ndfold_graph_mean_all(struct ggml_context* ctx,
                                                        struct ggml_tensor* a) {
  return ndfold_graph_detail_plain(ctx, "mean_all", a, NULL);
}

static inline struct ggml_tensor* ndfold_graph_argmax(struct ggml_context* ctx,
                                                      struct ggml_tensor* a) {
  return ndfold_graph_detail_plain(ctx, "argmax", a, NULL);
}

static inline struct ggml_tensor* ndfold_graph_cumsum(struct ggml_context* ctx,
                                                      struct ggml_tensor* a) {
  return ndfold_graph_detail_plain(ctx, "cumsum", a, NULL);
}

static inline struct ggml_tensor* ndfold_graph_count_equal(struct ggml_context* ctx,
                                                           struct ggml_tensor* a,
                                                           struct ggml_tensor* b) {
  return ndfold_graph_detail_plain(ctx, "count_equal", a, b);
}

static inline struct ggml_tensor* ndfold_graph_count_equal_rows(struct ggml_context* ctx,
                                                                struct ggml_tensor* a,
                                                                struct ggml_tensor* b) {
  return ndfold_graph_detail_plain(ctx, "count_equal_rows", a, b);
}

static inline struct ggml_tensor* ndfold_graph_cross_entropy_loss(struct ggml_context* ctx,
                                                                  struct ggml_tensor* logits,
                                                                  struct ggml_tensor* labels) {
  return ndfold_graph_detail_plain(ctx, "cross_entropy_loss", logits, labels);
}

static inline struct ggml_tensor* ndfold_graph_cross_entropy_loss_rows(struct ggml_context* ctx,
                                                                       struct ggml_tensor* logits,
                                                                       struct ggml_tensor* labels) {
  return ndfold_graph_detail_plain(ctx, "cross_entropy_loss_rows", logits, labels);
}

static inline struct ggml_tensor* ndfold_graph_norm(struct ggml_context* ctx, struct ggml_tensor* a,
                                                    float eps) {
  return ndfold_graph_detail_node(ctx, "norm", a, NULL, eps, ndfold_graph_detail_norm,
                                  ndfold_graph_detail_pack(eps));
}

static inline struct ggml_tensor* ndfold_graph_rms_norm(struct ggml_context* ctx,
                                                        struct ggml_tensor* a, float eps) {
  return ndfold_graph_detail_node(ctx, "rms_norm", a, NULL, eps, ndfold_graph_detail_rms_norm,
                                  ndfold_graph_detail_pack(eps));
}
