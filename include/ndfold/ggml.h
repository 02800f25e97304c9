#pragma once

/// ggml's reductions for C, with ndfold's numbers. It does not need ggml.
///
/// Every function returns a status. None aborts, and any thread may call them. `dst` is described
/// by the caller, is written only on success, and may overlap the inputs. docs/ggml.md has the
/// details.

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/// They have the numbers of `enum ggml_type`.
enum ndfold_ggml_type {
  NDFOLD_GGML_F32 = 0,
  NDFOLD_GGML_F16 = 1,
  NDFOLD_GGML_I32 = 26,
  NDFOLD_GGML_I64 = 27,
  NDFOLD_GGML_BF16 = 30,
};

/// The fields of a `ggml_tensor` that describe its elements.
struct ndfold_ggml_tensor {
  int32_t type;
  int64_t ne[4];  ///< The extents. A row has `ne[0]` elements.
  size_t nb[4];   ///< The strides, in bytes.
  void* data;     ///< Of any alignment. It may be null if there are no elements.
};

enum ndfold_ggml_status {
  NDFOLD_GGML_OK = 0,
  NDFOLD_GGML_NULL_POINTER,
  NDFOLD_GGML_BAD_TYPE,
  NDFOLD_GGML_BAD_VALUE,  ///< An extent, a stride, a shape, `eps` or a name.
  NDFOLD_GGML_OUT_OF_MEMORY,
  NDFOLD_GGML_FAILED,  ///< Anything else.
};

/// Why this thread's last call failed, or "" if it did not. It is valid until the next call.
const char* ndfold_ggml_last_error(void);

// Of all elements. `dst` has `ne` = {1, 1, 1, 1}.

/// F32, F16 or BF16, and the same for `dst`.
enum ndfold_ggml_status ndfold_ggml_sum(const struct ndfold_ggml_tensor* a,
                                        const struct ndfold_ggml_tensor* dst);
/// F32, F16 or BF16, and the same for `dst`.
enum ndfold_ggml_status ndfold_ggml_mean_all(const struct ndfold_ggml_tensor* a,
                                             const struct ndfold_ggml_tensor* dst);
/// Two I32 tensors of one shape, to I64.
enum ndfold_ggml_status ndfold_ggml_count_equal(const struct ndfold_ggml_tensor* a,
                                                const struct ndfold_ggml_tensor* b,
                                                const struct ndfold_ggml_tensor* dst);
/// The mean over the rows of -sum(labels * log_softmax(logits)). Both are F32 and of one shape.
enum ndfold_ggml_status ndfold_ggml_cross_entropy_loss(const struct ndfold_ggml_tensor* logits,
                                                       const struct ndfold_ggml_tensor* labels,
                                                       const struct ndfold_ggml_tensor* dst);

// Of each row. `dst` has `ne` = {1, ne[1], ne[2], ne[3]}. All is F32 unless it says otherwise.

enum ndfold_ggml_status ndfold_ggml_sum_rows(const struct ndfold_ggml_tensor* a,
                                             const struct ndfold_ggml_tensor* dst);
enum ndfold_ggml_status ndfold_ggml_mean_rows(const struct ndfold_ggml_tensor* a,
                                              const struct ndfold_ggml_tensor* dst);
/// ggml's name for `mean_rows`.
enum ndfold_ggml_status ndfold_ggml_mean(const struct ndfold_ggml_tensor* a,
                                         const struct ndfold_ggml_tensor* dst);
/// Two I32 tensors of one shape, to I64.
enum ndfold_ggml_status ndfold_ggml_count_equal_rows(const struct ndfold_ggml_tensor* a,
                                                     const struct ndfold_ggml_tensor* b,
                                                     const struct ndfold_ggml_tensor* dst);
enum ndfold_ggml_status ndfold_ggml_cross_entropy_loss_rows(const struct ndfold_ggml_tensor* logits,
                                                            const struct ndfold_ggml_tensor* labels,
                                                            const struct ndfold_ggml_tensor* dst);
/// The position of the last NaN, or else of the last maximum. `a` is a matrix, and `dst` is I32
/// with `ne` = {ne[1], 1, 1, 1}.
enum ndfold_ggml_status ndfold_ggml_argmax(const struct ndfold_ggml_tensor* a,
                                           const struct ndfold_ggml_tensor* dst);

// Along each row. `dst` has the shape of `a`, and both are F32.

/// (a - mean) / sqrt(variance + eps).
enum ndfold_ggml_status ndfold_ggml_norm(const struct ndfold_ggml_tensor* a, float eps,
                                         const struct ndfold_ggml_tensor* dst);
/// a / sqrt(mean(a^2) + eps).
enum ndfold_ggml_status ndfold_ggml_rms_norm(const struct ndfold_ggml_tensor* a, float eps,
                                             const struct ndfold_ggml_tensor* dst);
enum ndfold_ggml_status ndfold_ggml_cumsum(const struct ndfold_ggml_tensor* a,
                                           const struct ndfold_ggml_tensor* dst);

// For graphs. `op` is one of the names above without its prefix, such as "sum_rows". `b` is null
// for an op of one input, and only the two norms read `eps`.

/// Checks the arguments, whose `data` may still be null, and fills in the `type`, `ne` and
/// contiguous `nb` of the result. Its `data` becomes null.
enum ndfold_ggml_status ndfold_ggml_describe(const char* op, const struct ndfold_ggml_tensor* a,
                                             const struct ndfold_ggml_tensor* b, float eps,
                                             struct ndfold_ggml_tensor* result);

/// Computes share `ith` of `nth`. Together the shares fill `dst`, with the same bits for any `nth`.
/// If there are several, `dst` may overlap an input only by having its very `data`, `ne` and `nb`.
enum ndfold_ggml_status ndfold_ggml_compute(const char* op, const struct ndfold_ggml_tensor* a,
                                            const struct ndfold_ggml_tensor* b, float eps,
                                            const struct ndfold_ggml_tensor* dst, int ith, int nth);

#ifdef __cplusplus
}
#endif
