#include "ops/core/registry.h"

#include <unordered_map>

#include "core/fail.h"

namespace ndfold {
namespace {

std::vector<const Op*> all_ops() {
  std::vector<const Op*> ops;
  list_elementwise(ops);
  list_reductions(ops);
  list_derived_reductions(ops);
  list_paired(ops);
  list_weighting(ops);
  list_singular_values(ops);
  list_matrix_norms(ops);
  list_global_norm(ops);
  list_softmax(ops);
  list_log_sum(ops);
  list_losses(ops);
  list_normalization(ops);
  list_positions(ops);
  list_selection(ops);
  list_indexing(ops);
  list_reshaping(ops);
  list_views(ops);
  list_axis_moves(ops);
  list_joining(ops);
  list_taking(ops);
  list_creation(ops);
  list_arange(ops);
  list_spacing(ops);
  list_products_and_scans(ops);
  list_quantiles(ops);
  list_histogram(ops);
  list_product_adjoint(ops);
  list_sum_at(ops);
  list_weighted_statistics(ops);
  list_grouped(ops);
  list_rolling(ops);
  list_matmul(ops);
  list_contractions(ops);
  list_covariance(ops);
  return ops;
}

}  // namespace

const Op& find_op(std::string_view name) {
  static const auto by_name = [] {
    std::unordered_map<std::string_view, const Op*> ops;
    for (const Op* op : all_ops()) ops.emplace(op->name(), op);
    return ops;
  }();
  if (const auto found = by_name.find(name); found != by_name.end()) return *found->second;
  fail(ErrorKind::kValue, "there is no op called '", name, "'");
}

std::vector<std::string_view> op_names() {
  std::vector<std::string_view> names;
  for (const Op* op : all_ops()) names.push_back(op->name());
  return names;
}

}  // namespace ndfold
