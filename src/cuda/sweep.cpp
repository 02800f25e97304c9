// logsumexp and cross-entropy. Each stage is one fast pass over the input. See Note [Stages].

#include <array>

#include "cuda/backend.h"
#include "cuda/call_scope.h"
#include "cuda/fast_pass.h"
#include "cuda/memory.h"

namespace ndfold::cuda {
namespace {

template <class T = double>
T* values(const Tensor& packed) {
  return reinterpret_cast<T*>(packed.mutable_data());
}

Stored stored_if_given(const Tensor* tensor) {
  return tensor != nullptr ? stored_of(*tensor) : Stored{};
}

}  // namespace

void sweep_slices(const SweepJob& whole) {
  const Tensor& x = whole.x;
  const auto [probabilities, weights] = whole.parameters;
  const auto [first, second, third] = whole.constants;
  const CallScope scope(x.device(), {&x, probabilities, weights, first, second, third});
  const Strides none = Strides::filled(x.ndim(), 0);
  const std::array strides{&x.strides(), weights != nullptr ? &weights->strides() : &none,
                           probabilities != nullptr ? &probabilities->strides() : &none};
  const Plan plan = make_plan(x.shape(), whole.axes, strides, false);

  const Precision precision = whole.precision(plan.reduced.size);
  const KernelRequest request = request_for(plan, x, x.dtype() == whole.cast);
  SmallVector<FastPassKernels, 4> stages{top_two_kernels(precision, x.dtype(), request),
                                         rest_kernels(precision, x.dtype(), request)};
  if (whole.function == SweepFunction::kSoftTargetLoss) {
    stages.push_back(loss_span_kernels(request.along));
    stages.push_back(loss_sum_kernels(request.along));
  }

  const Workspace slices(plan.kept.size * std::int64_t{sizeof(SettledSlice)}, x.device());
  Job job{.operands = {.input = stored_of(x),
                       .second = stored_if_given(probabilities),
                       .third = stored_if_given(weights)},
          .slices = reinterpret_cast<SettledSlice*>(slices.data()),
          .layout = Layout::of(plan)};
  for (std::size_t i = 0; i < whole.constants.size(); ++i) {
    if (const Tensor* out = whole.constants[i]) {
      job.results[i] = {{.result = out->dtype()}, out->mutable_data(), itemsize(out->dtype())};
    }
  }
  job.results[0].recipe.input = whole.cast;
  for (const FastPassKernels& stage : stages) {
    if (&stage == &stages.back()) job.result_count = static_cast<int>(whole.constants.size());
    run_fast_pass(stage, plan, job, x.device());
  }
}

void class_losses(const ClassLosses& losses) {
  const Tensor& logits = losses.logits;
  const Tensor& target = losses.target;
  if (target.size() == 0) return;
  const CallScope scope(
      logits.device(), {&logits, &target, losses.weight, &losses.tops, &losses.logs, &losses.halves,
                        &losses.shares, &losses.is_wrong});
  Strides row_strides;
  for (int axis = 0; axis < logits.ndim(); ++axis) {
    if (axis != losses.axis) row_strides.push_back(logits.strides()[axis]);
  }
  const std::array<const Strides*, 2> strides{&row_strides, &target.strides()};
  launch(class_loss_kernel(), grid_for_items(target.size()),
         {.logits = stored_of(logits),
          .cast = losses.cast,
          .classes = logits.shape()[losses.axis],
          .class_stride = logits.strides()[losses.axis],
          .target = stored_of(target),
          .ignored = losses.ignored,
          .weights = stored_if_given(losses.weight),
          .weight_stride = losses.weight != nullptr ? losses.weight->strides()[0] : 0,
          .tops = values(losses.tops),
          .logs = values(losses.logs),
          .halves = values(losses.halves),
          .shares = values(losses.shares),
          .is_wrong = values<bool>(losses.is_wrong),
          .layout = Layout::of(make_plan(target.shape(), AxisSet{}, strides, false))});
}

void make_losses_whole(const Tensor& halves) {
  if (halves.size() == 0) return;
  const CallScope scope(halves.device(), {&halves});
  launch(whole_loss_kernel(), grid_for_items(halves.size()), {values(halves), halves.size()});
}

void make_mean_loss_whole(const Tensor& total, const Tensor& divisor, const Tensor& mean,
                          const Tensor& mean_share) {
  const CallScope scope(total.device(), {&total, &divisor, &mean, &mean_share});
  launch(whole_loss_kernel(), grid_for_items(1),
         {values(total), 1, values(divisor), values(mean), values(mean_share)});
}

}  // namespace ndfold::cuda
