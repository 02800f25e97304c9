#pragma once

#include <vector>

#include "ndfold/op.h"

namespace ndfold {

// Each family of ops appends its own.
void list_elementwise(std::vector<const Op*>& ops);
void list_reductions(std::vector<const Op*>& ops);
void list_derived_reductions(std::vector<const Op*>& ops);
void list_paired(std::vector<const Op*>& ops);
void list_weighting(std::vector<const Op*>& ops);
void list_singular_values(std::vector<const Op*>& ops);
void list_matrix_norms(std::vector<const Op*>& ops);
void list_global_norm(std::vector<const Op*>& ops);
void list_softmax(std::vector<const Op*>& ops);
void list_log_sum(std::vector<const Op*>& ops);
void list_losses(std::vector<const Op*>& ops);
void list_normalization(std::vector<const Op*>& ops);
void list_positions(std::vector<const Op*>& ops);
void list_selection(std::vector<const Op*>& ops);
void list_indexing(std::vector<const Op*>& ops);
void list_reshaping(std::vector<const Op*>& ops);
void list_views(std::vector<const Op*>& ops);
void list_axis_moves(std::vector<const Op*>& ops);
void list_joining(std::vector<const Op*>& ops);
void list_taking(std::vector<const Op*>& ops);
void list_creation(std::vector<const Op*>& ops);
void list_arange(std::vector<const Op*>& ops);
void list_spacing(std::vector<const Op*>& ops);
void list_products_and_scans(std::vector<const Op*>& ops);
void list_quantiles(std::vector<const Op*>& ops);
void list_histogram(std::vector<const Op*>& ops);
void list_product_adjoint(std::vector<const Op*>& ops);
void list_sum_at(std::vector<const Op*>& ops);
void list_weighted_statistics(std::vector<const Op*>& ops);
void list_grouped(std::vector<const Op*>& ops);
void list_rolling(std::vector<const Op*>& ops);
void list_matmul(std::vector<const Op*>& ops);
void list_contractions(std::vector<const Op*>& ops);
void list_covariance(std::vector<const Op*>& ops);

}  // namespace ndfold
