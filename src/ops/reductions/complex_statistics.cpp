#include "ops/reductions/complex_statistics.h"

#include <algorithm>

#include "core/fail.h"
#include "ndfold/creation.h"
#include "ndfold/elementwise.h"
#include "ndfold/views.h"
#include "ops/core/copy.h"
#include "ops/core/view_op.h"

namespace ndfold {
namespace {

const Tensor* pointer_to(const Tensor& tensor) { return tensor.defined() ? &tensor : nullptr; }

Tensor part_of(const Tensor& x, int part) { return part == 0 ? real(x) : imag(x); }

// One statistic of one complex input.
class ComplexRun {
 public:
  ComplexRun(const StatisticDeclaration& statistic, const ReduceCall& reduction,
             const Attributes& attributes, const Tensor& out)
      : statistic_(statistic),
        x_(reduction.input()),
        reduced_(within(x_, reduction.reduced)),
        mean_(reduction.second()),
        out_(out),
        cast_(attributes.dtype.value_or(x_.dtype())),
        attributes_(attributes) {
    const Skip skip = std::max(statistic.skip, attributes.skip);
    mask_ = complex_mask(reduction, statistic.statistic.counts_specials() ? Skip::kNothing : skip);
    attributes_.dtype = real_dtype(cast_);
  }

  void run() {
    switch (statistic_.statistic.reducer) {
      case Reducer::kSum:
        if (!is_complex(x_.dtype()) || attributes_.initial) return reduce_part_by_part();
        return reduce_parts(recipe(), reduced_, nullptr, parts_of(out_));
      case Reducer::kVariance:
        return mean_ != nullptr ? spread_about_mean() : spread();
      case Reducer::kSumOfSquares:
        return reduce_parts(recipe(), reduced_ | parts_axis(x_), nullptr, out_);
      case Reducer::kSumOfMagnitudes:
      case Reducer::kExtremeMagnitude:
      case Reducer::kCount:
        return reduce_function();
      case Reducer::kWrappingSum:
      case Reducer::kPairs:
      case Reducer::kMoments:
      case Reducer::kExtreme:
      case Reducer::kPosition:
      case Reducer::kNone:
        fail(ErrorKind::kType, "'", statistic_.name, "' takes no complex values");
    }
  }

 private:
  // The mask has done the skipping.
  Recipe recipe() const {
    Recipe recipe =
        make_recipe(statistic_, *attributes_.dtype, real_dtype(out_.dtype()), attributes_);
    recipe.skip = Skip::kNothing;
    return recipe;
  }

  void reduce_parts(const Recipe& recipe, AxisSet reduced, const Tensor* second,
                    const Tensor& out) const {
    const Tensor parts = parts_of(is_complex(x_.dtype()) ? x_ : astype(x_, cast_));
    const Tensor mask = mask_.defined() ? expand_dims(mask_, -1) : mask_;
    ReduceCall{{parts, {{kMask, pointer_to(mask)}, {kSecond, second}}}, reduced}.run(recipe, out);
  }

  void reduce_part_by_part() {
    const Scalar initial = attributes_.initial.value_or(0);
    const auto wide = initial.as<Complex<double>>();
    // An integer would round on its way through float64.
    const Scalar real_initial = is_complex(initial.dtype()) ? Scalar(wide.real) : initial;
    const Tensor result = Tensor::empty(out_.shape(), real_dtype(out_.dtype()), out_.device());
    for (const int part : {0, 1}) {
      if (attributes_.initial) attributes_.initial = part == 0 ? real_initial : Scalar(wide.imag);
      ReduceCall{{part_of(x_, part), {{kMask, pointer_to(mask_)}}}, reduced_}.run(recipe(), result);
      copy_elements(result, part_of(out_, part));
    }
  }

  void spread() const {
    const Recipe pairs = spread_of_pairs(recipe(), statistics::kComplexVariance, real_dtype(cast_));
    const Tensor imaginary = imag(x_);
    ReduceCall{{real(x_), {{kMask, pointer_to(mask_)}, {kSecond, &imaginary}}}, reduced_}.run(pairs,
                                                                                              out_);
  }

  void spread_about_mean() const {
    const Tensor mean = parts_of_any(*mean_);
    Recipe pairs = spread_of_pairs(recipe(), statistics::kVarianceAbout, mean.dtype());
    pairs.parts = 2;
    reduce_parts(pairs, reduced_ | parts_axis(x_), &mean, out_);
  }

  // The norms of magnitudes, and the counts.
  void reduce_function() const {
    Expression expression;
    const auto z = expression.cast(expression.input(0, x_.dtype()), cast_);
    const ReduceCall reduction{{x_, {{kMask, pointer_to(mask_)}}}, reduced_};
    const auto count = [&](Expression::Value truth) {
      reduction.run_fused(find_statistic("count_nonzero"), expression, truth, out_);
    };
    if (statistic_.statistic.finish == Finish::kNanCount)
      return count(expression.apply(Function::kNotEqual, z, z));
    if (statistic_.statistic.finish == Finish::kInfCount)
      return count(expression.apply(Function::kIsInf, z));
    const auto term = is_floating(out_.dtype())
                          ? expression.apply(Function::kAbs, expression.cast(z, DType::kComplex128))
                          : expression.cast(z, DType::kBool);
    reduction.run_fused(statistic_, expression, term, out_);
  }

  const StatisticDeclaration& statistic_;
  const Tensor& x_;
  AxisSet reduced_;
  const Tensor* mean_;
  const Tensor& out_;
  DType cast_;
  Attributes attributes_;  // Those of a pass over real parts.
  Tensor mask_;
};

}  // namespace

Tensor parts_of(const Tensor& x) {
  Layout layout{.shape = x.shape(), .strides = x.strides(), .dtype = real_dtype(x.dtype())};
  layout.add_axis(2, itemsize(*layout.dtype));
  return view_of(x, layout);
}

Tensor parts_of_any(const Tensor& x) {
  if (is_complex(x.dtype())) return parts_of(x);
  parts_axis(x);
  Shape shape = x.shape();
  shape.push_back(2);
  Tensor parts = zeros(shape, {x.dtype(), x.device()});
  assign(index(parts, {kEllipsis, 0}), x);
  return parts;
}

AxisSet parts_axis(const Tensor& x) {
  if (x.ndim() == kMaxDimensions) {
    fail(ErrorKind::kValue, "a complex input has at most ", kMaxDimensions - 1, " dimensions");
  }
  return AxisSet{1} << x.ndim();
}

Tensor complex_mask(const ReduceCall& reduction, Skip skip) {
  Tensor given;
  if (reduction.mask() != nullptr)
    given = reduction.mask_inverted ? logical_not(*reduction.mask()) : *reduction.mask();
  if (skip == Skip::kNothing) return given;
  const Tensor kept = skip == Skip::kNan ? equal(reduction.input(), reduction.input())
                                         : isfinite(reduction.input());
  return given.defined() ? logical_and(kept, given) : kept;
}

void run_complex_statistic(const StatisticDeclaration& statistic, const ReduceCall& reduction,
                           const Attributes& attributes, const Tensor& out) {
  ComplexRun(statistic, reduction, attributes, out).run();
}

}  // namespace ndfold
