#pragma once

// The derivatives of the statistics. See Note [Derivatives].

#include "ops/derivatives/tools.h"

namespace ndfold {

// A variance's given mean, or a weighted statistic's weights.
struct SecondOperand {
  Tensor values;              // Undefined if there is none.
  bool is_asked_for = false;  // The gradient is that by the weights, and not by x.
};

// One statistic of one call. What its derivative gives for elements that are left out is ignored.
struct StatisticBackward {
  const Attributes& attributes;
  const ReducedAxes& slices;
  Tensor x;  // Cast to `dtype`, and zero where it is left out.
  SecondOperand second;
  Tensor result;    // This and the gradient have the reduced axes.
  Tensor gradient;  // Widened.
};

using StatisticDerivative = Tensor (*)(const StatisticBackward&);

// The gradient through one `output` of a call, which is zero for the elements that are left out.
Tensor differentiate_statistic(StatisticDerivative derivative, const Backward& call,
                               std::size_t output, const ReducedAxes& slices, const Tensor& x,
                               const SecondOperand& second);

Tensor sum_gradient(const StatisticBackward& call);
Tensor mean_gradient(const StatisticBackward& call);
Tensor var_gradient(const StatisticBackward& call);
Tensor std_gradient(const StatisticBackward& call);
Tensor sum_of_squares_gradient(const StatisticBackward& call);
Tensor extreme_gradient(const StatisticBackward& call);
Tensor norm1_gradient(const StatisticBackward& call);
Tensor norm2_gradient(const StatisticBackward& call);
Tensor norm_inf_gradient(const StatisticBackward& call);
Tensor norm_neg_inf_gradient(const StatisticBackward& call);
Tensor norm_p_gradient(const StatisticBackward& call);
Tensor average_gradient(const StatisticBackward& call);
Tensor weighted_sum_gradient(const StatisticBackward& call);
Tensor weighted_var_gradient(const StatisticBackward& call);
Tensor weighted_std_gradient(const StatisticBackward& call);
Tensor skew_gradient(const StatisticBackward& call);
Tensor kurtosis_gradient(const StatisticBackward& call);
Tensor first_gradient(const StatisticBackward& call);
Tensor last_gradient(const StatisticBackward& call);

}  // namespace ndfold
