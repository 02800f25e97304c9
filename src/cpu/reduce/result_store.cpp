#include "cpu/reduce/result_store.h"

#include <algorithm>
#include <span>

#include "cpu/exact/redo.h"

namespace ndfold::cpu {

Results ResultStore::open(std::size_t recipe, const Piece& outputs) const {
  const Tensor& target = reduction_.outputs[recipe];
  const DType given = reduction_.recipes[recipe].result_lanes();
  const bool as_float32 = given == DType::kFloat64 && target.dtype() == DType::kFloat32;
  const bool adjacent = outputs.length == 1 || reduction_.plan.kept.main.stride.index == 1;
  if (!adjacent || (target.dtype() != given && !as_float32)) return buffer();
  return {target.mutable_data() + outputs.start.index * itemsize(target.dtype()), as_float32,
          proven_};
}

void ResultStore::mend(std::size_t recipe, const Piece& outputs, const Results& results,
                       int threads) {
  const DimGroup& kept = reduction_.plan.kept;
  const auto write = [&](std::int64_t first, std::int64_t end) {
    Piece part{outputs.start, end - first};
    part.start.advance(kept.main.stride, first);
    writer_.write_batch(values_ + first, reduction_.recipes[recipe].result_lanes(), kept, part,
                        reduction_.outputs[recipe]);
  };
  const auto marked = static_cast<std::size_t>(results.marked);
  if (marked != 0) {
    redo(reduction_, reduction_.recipes[recipe], {outputs.start, results.marked}, {proven_, marked},
         {values_, marked}, threads);
  }
  if (is_buffered(results)) return write(0, outputs.length);
  const std::int64_t* const end = proven_ + marked;
  for (const std::int64_t* first = proven_; (first = std::find(first, end, 0)) != end;) {
    const std::int64_t* last = std::find_if(first, end, [](std::int64_t is) { return is != 0; });
    write(first - proven_, last - proven_);
    first = last;
  }
}

}  // namespace ndfold::cpu
