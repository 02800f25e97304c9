// Runs ndfold/ggml_graph.h in a real ggml graph, beside ggml's own ops.

#include <ggml-cpu.h>
#include <math.h>
#include <ndfold/ggml_graph.h>
#include <string.h>

#include "check.h"

typedef struct ggml_tensor Tensor;

static struct ggml_context* ctx;
static int threads;

static void compute(Tensor* first, Tensor* second) {
  struct ggml_cgraph* graph = ggml_new_graph_custom(ctx, 32, false);
  ggml_build_forward_expand(graph, first);
  ggml_build_forward_expand(graph, second);
  CHECK(ggml_graph_compute_with_ctx(ctx, graph, threads) == GGML_STATUS_SUCCESS);
}

static double element(const Tensor* tensor, int i) {
  if (tensor->type == GGML_TYPE_I64) return (double)((const int64_t*)tensor->data)[i];
  return ggml_get_f32_1d(tensor, i);
}

// The tolerance is for ggml's error, and is relative to the larger of 1 and the value.
static int agree(Tensor* ours, Tensor* theirs, double tolerance) {
  if (!ours || ours->type != theirs->type || !ggml_are_same_shape(ours, theirs)) return 0;
  compute(ours, theirs);
  for (int i = 0; i < ggml_nelements(ours); ++i) {
    const double want = element(theirs, i);
    if (!(fabs(element(ours, i) - want) <= tolerance * fmax(1, fabs(want)))) return 0;
  }
  return 1;
}

// Whole numbers below `limit`, so that ggml's sums are exact too, and ties abound.
static Tensor* sample(enum ggml_type type, int limit, int ne0, int ne1, int ne2, int ne3) {
  static uint32_t state = 1;
  Tensor* tensor = ggml_new_tensor_4d(ctx, type, ne0, ne1, ne2, ne3);
  for (int i = 0; i < ggml_nelements(tensor); ++i) {
    state = state * 1664525 + 1013904223;
    ggml_set_f32_1d(tensor, i, (float)((state >> 16) % limit));
  }
  return tensor;
}

static Tensor* row_of(float a, float b, float c) {
  const float values[] = {a, b, c};
  Tensor* row = ggml_new_tensor_1d(ctx, GGML_TYPE_F32, 3);
  memcpy(row->data, values, sizeof values);
  return row;
}

static void beside_ggmls_own(void) {
  // Each input is itself a node, which ggml's threads compute first.
  Tensor* x = ggml_scale(ctx, sample(GGML_TYPE_F32, 9, 37, 3, 5, 2), 0.5F);
  CHECK(agree(ndfold_graph_sum(ctx, x), ggml_sum(ctx, x), 0));
  CHECK(agree(ndfold_graph_sum_rows(ctx, x), ggml_sum_rows(ctx, x), 0));
  CHECK(agree(ndfold_graph_mean(ctx, x), ggml_mean(ctx, x), 0));
  CHECK(agree(ndfold_graph_mean_rows(ctx, x), ggml_mean(ctx, x), 0));
  Tensor* flat = ggml_reshape_1d(ctx, x, ggml_nelements(x));
  CHECK(agree(ndfold_graph_mean_all(ctx, x), ggml_mean(ctx, flat), 0));
  CHECK(agree(ndfold_graph_cumsum(ctx, x), ggml_cumsum(ctx, x), 0));
  CHECK(agree(ndfold_graph_norm(ctx, x, 0.25F), ggml_norm(ctx, x, 0.25F), 1e-6));
  CHECK(agree(ndfold_graph_rms_norm(ctx, x, 0.25F), ggml_rms_norm(ctx, x, 0.25F), 1e-6));

  Tensor* matrix = ggml_reshape_2d(ctx, x, 37, 30);
  CHECK(agree(ndfold_graph_argmax(ctx, matrix), ggml_argmax(ctx, matrix), 0));
  Tensor* permuted = ggml_permute(ctx, x, 2, 0, 3, 1);
  CHECK(
      agree(ndfold_graph_sum_rows(ctx, permuted), ggml_sum_rows(ctx, ggml_cont(ctx, permuted)), 0));
  CHECK(agree(ggml_sub(ctx, x, ndfold_graph_mean(ctx, x)), ggml_sub(ctx, x, ggml_mean(ctx, x)), 0));

  Tensor* labels = ggml_soft_max(ctx, sample(GGML_TYPE_F32, 4, 37, 3, 5, 2));
  Tensor* terms = ggml_mul(ctx, labels, ggml_log(ctx, ggml_soft_max(ctx, x)));
  CHECK(agree(ndfold_graph_cross_entropy_loss(ctx, x, labels),
              ggml_cross_entropy_loss(ctx, x, labels), 1e-5));
  CHECK(agree(ndfold_graph_cross_entropy_loss_rows(ctx, x, labels),
              ggml_neg(ctx, ggml_sum_rows(ctx, terms)), 1e-5));

  Tensor* a = sample(GGML_TYPE_I32, 3, 37, 6, 1, 1);
  Tensor* b = sample(GGML_TYPE_I32, 3, 37, 6, 1, 1);
  CHECK(agree(ndfold_graph_count_equal(ctx, a, b), ggml_count_equal(ctx, a, b), 0));
  Tensor* counts = ndfold_graph_count_equal_rows(ctx, a, b);
  for (int row = 0; row < 6; ++row) {
    const size_t start = row * a->nb[1];
    Tensor* one =
        ggml_count_equal(ctx, ggml_view_1d(ctx, a, 37, start), ggml_view_1d(ctx, b, 37, start));
    compute(counts, one);
    CHECK(element(counts, row) == element(one, 0));
  }

  Tensor* halves = sample(GGML_TYPE_F16, 9, 37, 3, 1, 1);
  CHECK(agree(ndfold_graph_sum(ctx, halves), ggml_sum(ctx, halves), 0));
  halves = sample(GGML_TYPE_BF16, 9, 37, 3, 1, 1);
  CHECK(agree(ndfold_graph_sum(ctx, halves), ggml_sum(ctx, halves), 0));
}

static double value_of(Tensor* node) {
  compute(node, node);
  return element(node, 0);
}

static void where_ggml_is_wrong(void) {
  CHECK(value_of(ndfold_graph_sum(ctx, row_of(1e30F, 1, -1e30F))) == 1);
  CHECK(value_of(ndfold_graph_mean(ctx, row_of(16777216, 4, 1))) == 16777221 / 3);
  CHECK(value_of(ndfold_graph_argmax(ctx, row_of(9, NAN, 3))) == 1);
  Tensor* cube = sample(GGML_TYPE_I32, 100, 1, 3, 2, 1);
  CHECK(value_of(ndfold_graph_count_equal(ctx, cube, cube)) == 6);
}

#define REFUSED(call, cause) CHECK(!(call) && strstr(ndfold_ggml_last_error(), cause))

static void bad_arguments(void) {
  Tensor* cube = sample(GGML_TYPE_F32, 9, 2, 2, 2, 1);
  REFUSED(ndfold_graph_argmax(ctx, cube), "matrix");
  REFUSED(ndfold_graph_norm(ctx, cube, -1), "eps");
  REFUSED(ndfold_graph_sum(ctx, ggml_new_tensor_1d(ctx, GGML_TYPE_Q4_0, 32)), "type 2");
  REFUSED(ndfold_graph_count_equal(ctx, cube, NULL), "b is null");
  REFUSED(ndfold_graph_sum(NULL, cube), "is null");

  // A node that fails while the graph runs gives NaN.
  Tensor* total = ndfold_graph_sum(ctx, cube);
  cube->data = NULL;
  CHECK(isnan(value_of(total)));
}

int main(void) {
  ggml_cpu_init();
  for (threads = 1; threads <= 4; ++threads) {
    const struct ggml_init_params parameters = {16 << 20, NULL, false};
    ctx = ggml_init(parameters);
    beside_ggmls_own();
    where_ggml_is_wrong();
    bad_arguments();
    ggml_free(ctx);
  }
  return finish();
}
