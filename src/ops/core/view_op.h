#pragma once

#include <cstdint>
#include <optional>

#include "ndfold/op.h"

namespace ndfold {

// Where a view's elements lie among those of its source.
struct Layout {
  Shape shape = {};
  Strides strides = {};
  std::int64_t offset = 0;  // In bytes.
  std::optional<DType> dtype = {};
  bool read_only = false;

  void add_axis(std::int64_t extent, std::int64_t stride) {
    shape.push_back(extent);
    strides.push_back(stride);
  }
};

// `layout` on the storage of `source`.
Tensor view_of(const Tensor& source, const Layout& layout);

// The strides that give `x` another shape of the same size, if there are any.
std::optional<Strides> strides_without_copy(const Tensor& x, const Shape& shape);

// The stride of an axis that is ever stepped along, else 0. The others may hold any value, so
// arithmetic on them could overflow.
inline std::int64_t stride_in_use(const Tensor& x, int axis) {
  return x.size() > 0 && x.shape()[axis] > 1 ? x.strides()[axis] : 0;
}

// An op that gives one view of its one input.
class ViewOp final : public Op {
 public:
  // Checks the arguments. The shape that it finds must not depend on the input's strides.
  using Definition = Layout (*)(const Tensor&, const Attributes&);

  enum Shows : std::uint8_t { kAll, kSome };

  constexpr ViewOp(std::string_view name, Definition definition, Derivative derivative,
                   Shows shows = kAll)
      : Op(name, {1}, derivative), definition_(definition), shows_(shows) {}

  bool gives_view() const override { return true; }
  bool picks_elements() const override { return shows_ == kSome; }
  OutputSpecs infer(Inputs inputs, const Attributes& attributes) const override;
  Outputs evaluate(Inputs inputs, const Attributes& attributes) const override;

 private:
  Definition definition_;
  Shows shows_;
};

// The derivative of a view that shows no element twice: zeros of `shape`, with its one input where
// that view of them lies.
class ViewAdjointOp final : public Op {
 public:
  constexpr ViewAdjointOp(std::string_view name, const ViewOp& view) : Op(name, {1}), view_(view) {}

  Tensor gradient_of_view(const Backward& call) const;

  OutputSpecs infer(Inputs inputs, const Attributes& attributes) const override;
  Outputs evaluate(Inputs inputs, const Attributes& attributes) const override;
  Tensor differentiate(const Backward& call) const override;

 private:
  const ViewOp& view_;
};

}  // namespace ndfold
