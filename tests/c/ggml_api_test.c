// Calls every entry point of ndfold/ggml.h, and gives it each kind of bad argument.

#include <math.h>
#include <ndfold/ggml.h>
#include <string.h>

#include "check.h"

typedef struct ndfold_ggml_tensor Tensor;

static Tensor packed(int32_t type, size_t size, void* data, int64_t ne0, int64_t ne1, int64_t ne2) {
  const Tensor tensor = {
      type, {ne0, ne1, ne2, 1}, {size, size * ne0, size * ne0 * ne1, size * ne0 * ne1 * ne2}, data};
  return tensor;
}

static Tensor floats(float* data, int64_t ne0, int64_t ne1) {
  return packed(NDFOLD_GGML_F32, sizeof *data, data, ne0, ne1, 1);
}

#define OK(call) CHECK((call) == NDFOLD_GGML_OK && ndfold_ggml_last_error()[0] == '\0')
#define REFUSED(call, status, cause) \
  CHECK((call) == NDFOLD_GGML_##status && strstr(ndfold_ggml_last_error(), cause))

static void sums_and_means(void) {
  float values[] = {1e30F, 3, -1e30F, 2, 4, 9};
  float out[3];
  const Tensor a = floats(values, 3, 2), one = floats(out, 1, 1), rows = floats(out, 1, 2);
  OK(ndfold_ggml_sum(&a, &one));
  CHECK(out[0] == 18);
  OK(ndfold_ggml_mean_all(&a, &one));
  CHECK(out[0] == 3);
  OK(ndfold_ggml_mean(&a, &rows));
  CHECK(out[0] == 1 && out[1] == 5);
  OK(ndfold_ggml_sum_rows(&a, &rows));
  CHECK(out[0] == 3 && out[1] == 15);
  OK(ndfold_ggml_mean_rows(&a, &rows));
  CHECK(out[0] == 1 && out[1] == 5);

  const Tensor transposed = {NDFOLD_GGML_F32, {2, 3, 1, 1}, {12, 4, 24, 24}, values};
  const Tensor columns = floats(out, 1, 3), nothing = floats(NULL, 0, 2);
  OK(ndfold_ggml_sum_rows(&transposed, &columns));
  CHECK(out[0] == 1e30F && out[1] == 7 && out[2] == -1e30F);
  OK(ndfold_ggml_mean(&nothing, &rows));
  CHECK(isnan(out[0]) && isnan(out[1]));
  OK(ndfold_ggml_sum(&nothing, &one));
  CHECK(out[0] == 0);
}

static void sums_of_halves(void) {
  uint16_t f16[] = {0x6800, 0x3c00, 0x3c00};   // 2048, 1, 1
  uint16_t bf16[] = {0x4380, 0x3f80, 0x3f80};  // 256, 1, 1
  uint16_t out;
  Tensor a = packed(NDFOLD_GGML_F16, 2, f16, 3, 1, 1), dst = packed(a.type, 2, &out, 1, 1, 1);
  OK(ndfold_ggml_sum(&a, &dst));
  CHECK(out == 0x6801);
  a.type = dst.type = NDFOLD_GGML_BF16;
  a.data = bf16;
  OK(ndfold_ggml_sum(&a, &dst));
  CHECK(out == 0x4381);
}

static void positions_and_counts(void) {
  float values[] = {3, 1, 3, 9, NAN, 3};
  int32_t found[2], left[] = {1, 2, 3, 4, 5, 6}, right[] = {1, 0, 3, 4, 5, 6};
  int64_t counts[2];
  const Tensor a = floats(values, 3, 2), positions = packed(NDFOLD_GGML_I32, 4, found, 2, 1, 1);
  OK(ndfold_ggml_argmax(&a, &positions));
  CHECK(found[0] == 2 && found[1] == 1);

  const Tensor x = packed(NDFOLD_GGML_I32, 4, left, 3, 1, 2);
  const Tensor y = packed(NDFOLD_GGML_I32, 4, right, 3, 1, 2);
  const Tensor one = packed(NDFOLD_GGML_I64, 8, counts, 1, 1, 1);
  const Tensor rows = packed(NDFOLD_GGML_I64, 8, counts, 1, 1, 2);
  OK(ndfold_ggml_count_equal(&x, &y, &one));
  CHECK(counts[0] == 5);
  OK(ndfold_ggml_count_equal_rows(&x, &y, &rows));
  CHECK(counts[0] == 2 && counts[1] == 3);
}

static void losses(void) {
  const double ln2 = 0.6931471805599453;
  float scores[] = {1000, 1000, 0, -300}, shares[] = {0.25F, 0.75F, 0, 1}, out[2];
  const Tensor logits = floats(scores, 2, 2), labels = floats(shares, 2, 2);
  const Tensor one = floats(out, 1, 1), rows = floats(out, 1, 2);
  OK(ndfold_ggml_cross_entropy_loss_rows(&logits, &labels, &rows));
  CHECK(out[0] == (float)ln2 && out[1] == 300);
  OK(ndfold_ggml_cross_entropy_loss(&logits, &labels, &one));
  CHECK(out[0] == (float)((ln2 + 300) / 2));
}

static void along_rows(void) {
  float values[] = {1e7F - 1, 1e7F + 1, 3, -3}, out[4];
  const Tensor a = floats(values, 2, 2), dst = floats(out, 2, 2);
  OK(ndfold_ggml_norm(&a, 3, &dst));
  CHECK(out[0] == -0.5F && out[1] == 0.5F);
  OK(ndfold_ggml_rms_norm(&a, 7, &dst));
  CHECK(out[2] == 0.75F && out[3] == -0.75F);
  OK(ndfold_ggml_cumsum(&a, &a));
  CHECK(values[0] == 1e7F - 1 && values[1] == 2e7F && values[2] == 3 && values[3] == 0);

  // Unaligned, and with gaps that stay as they are.
  unsigned char bytes[26] = {0};
  const Tensor spaced = {NDFOLD_GGML_F32, {2, 2, 1, 1}, {14, 5, 0, 0}, bytes + 1};
  OK(ndfold_ggml_cumsum(&a, &spaced));
  memcpy(out, bytes + 20, sizeof(float));
  CHECK(out[0] == 3 && bytes[0] == 0 && bytes[5] == 0 && bytes[10] == 0 && bytes[24] == 0);
}

static void shares(void) {
  float values[30];
  for (int i = 0; i < 30; ++i) values[i] = (float)i;
  const Tensor a = packed(NDFOLD_GGML_F32, 4, values, 2, 3, 5), matrix = floats(values, 6, 5);
  Tensor sums, positions, total;
  OK(ndfold_ggml_describe("sum_rows", &a, NULL, 0, &sums));
  CHECK(sums.ne[0] == 1 && sums.ne[1] == 3 && sums.ne[2] == 5 && sums.nb[2] == 12 && !sums.data);
  OK(ndfold_ggml_describe("argmax", &matrix, NULL, 0, &positions));
  CHECK(positions.type == NDFOLD_GGML_I32 && positions.ne[0] == 5 && positions.ne[1] == 1);
  OK(ndfold_ggml_describe("sum", &a, NULL, 0, &total));
  for (int nth = 1; nth <= 7; ++nth) {
    float out[16] = {0};
    int32_t found[5] = {0};
    sums.data = out;
    total.data = out + 15;
    positions.data = found;
    for (int ith = 0; ith < nth; ++ith) {
      OK(ndfold_ggml_compute("sum_rows", &a, NULL, 0, &sums, ith, nth));
      OK(ndfold_ggml_compute("argmax", &matrix, NULL, 0, &positions, ith, nth));
      OK(ndfold_ggml_compute("sum", &a, NULL, 0, &total, ith, nth));
      if (ith == 0 && nth > 1) CHECK(out[14] == 0 && found[4] == 0);
    }
    for (int i = 0; i < 15; ++i) CHECK(out[i] == 4 * i + 1 && found[i % 5] == 5);
    CHECK(out[15] == 435);
  }
}

static void bad_arguments(void) {
  float values[6] = {0}, out[6] = {7};
  const Tensor a = floats(values, 3, 2), one = floats(out, 1, 1), same = floats(out, 3, 2);
  Tensor bad;
  REFUSED(ndfold_ggml_sum(NULL, &one), NULL_POINTER, "ggml.sum: a is null");
  REFUSED(ndfold_ggml_sum(&a, NULL), NULL_POINTER, "dst is null");
  REFUSED(ndfold_ggml_cross_entropy_loss(&a, NULL, &one), NULL_POINTER, "b is null");
  REFUSED(ndfold_ggml_describe(NULL, &a, NULL, 0, &bad), NULL_POINTER, "op is null");
  REFUSED(ndfold_ggml_describe("sum", &a, NULL, 0, NULL), NULL_POINTER, "result is null");
  bad = floats(NULL, 1, 1);
  REFUSED(ndfold_ggml_sum(&bad, &one), NULL_POINTER, "a->data is null");
  REFUSED(ndfold_ggml_sum(&a, &bad), NULL_POINTER, "dst->data is null");

  bad = packed(2, 4, values, 1, 1, 1);
  REFUSED(ndfold_ggml_sum(&bad, &one), BAD_TYPE, "a has type 2");
  bad.type = NDFOLD_GGML_F16;
  REFUSED(ndfold_ggml_mean(&bad, &one), BAD_TYPE, "ggml.mean: unsupported dtype float16");
  REFUSED(ndfold_ggml_sum(&a, &bad), BAD_TYPE, "dst must be float32, got float16");
  REFUSED(ndfold_ggml_count_equal(&a, &a, &one), BAD_TYPE, "float32");

  REFUSED(ndfold_ggml_mean(&a, &one), BAD_VALUE, "dst must have ne = (1, 2, 1, 1)");
  REFUSED(ndfold_ggml_cross_entropy_loss(&a, &one, &one), BAD_VALUE, "one shape");
  REFUSED(ndfold_ggml_norm(&a, -1, &same), BAD_VALUE, "eps");
  REFUSED(ndfold_ggml_rms_norm(&a, NAN, &same), BAD_VALUE, "eps");
  REFUSED(ndfold_ggml_describe("median", &a, NULL, 0, &bad), BAD_VALUE, "operator 'median'");
  REFUSED(ndfold_ggml_describe("sum", &a, &a, 0, &bad), BAD_VALUE, "b must be null");
  REFUSED(ndfold_ggml_compute("sum", &a, NULL, 0, &one, 2, 2), BAD_VALUE, "share 2 of 2");
  bad = packed(NDFOLD_GGML_F32, 4, values, 1, 3, 2);
  REFUSED(ndfold_ggml_argmax(&bad, &one), BAD_VALUE, "matrix");
  bad.ne[1] = -3;
  REFUSED(ndfold_ggml_sum(&bad, &one), BAD_VALUE, "negative extent");
  bad.ne[1] = INT64_MAX;
  REFUSED(ndfold_ggml_sum(&bad, &one), BAD_VALUE, "9223372036854775807");
  bad = a;
  bad.nb[1] = (size_t)-12;
  REFUSED(ndfold_ggml_sum(&bad, &one), BAD_VALUE, "stride that is too large");
  for (size_t stride = 0; stride < 12; stride += 4) {
    bad = same;
    bad.nb[1] = stride;
    REFUSED(ndfold_ggml_cumsum(&a, &bad), BAD_VALUE, "elements of dst overlap");
  }
  CHECK(out[0] == 7);
}

int main(void) {
  sums_and_means();
  sums_of_halves();
  positions_and_counts();
  losses();
  along_rows();
  shares();
  bad_arguments();
  return finish();
}
