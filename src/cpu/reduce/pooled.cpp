#include "cpu/reduce/pooled.h"

#include "cpu/reduce/fast_pass.h"

namespace ndfold::cpu {

void PooledPass::add(const Reduction& reduction) {
  if (is_mixed_ || reduction.input().size() == 0) return;
  const Schedule schedule(reduction);
  const States total{words_, kPitch};
  if (kernels_.finish == nullptr) {
    kernels_ = schedule.kernels[0];
    recipe_ = reduction.recipes[0];
    kernels_.clear(total, 1);
  }
  // Wide integers may have rounded on their way, which a finish asks its own recipe about.
  is_mixed_ =
      schedule.kernels[0].finish != kernels_.finish || reduction.recipes[0].has_wide_integers();
  if (is_mixed_) return;
  Team<ReduceWorker> team(schedule, schedule.sharing.threads);
  kernels_.merge(total, team.leader().read(schedule.batches[0], team), 1);
}

bool PooledPass::finish(const Tensor& out) {
  if (is_mixed_ || kernels_.finish == nullptr) return false;
  double value = 0;
  std::int64_t proven[kPitch];
  Results results{reinterpret_cast<std::byte*>(&value), false, proven};
  kernels_.finish(recipe_, {words_, kPitch}, 0, 1, results);
  if (results.marked != 0) return false;
  kernels().converter(DType::kFloat64, out.dtype())(results.values, out.mutable_data(), 1);
  return true;
}

}  // namespace ndfold::cpu
