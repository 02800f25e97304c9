#include "core/inexact_flag.h"

#include "core/float_environment.h"

namespace ndfold {

const bool kInexactFlagWorks = [] {
  const DefaultFloatEnvironment environment;
  const auto rounds = [](const volatile double& term) {
    lower_inexact_flag();
    const double sum = 1 + term;
    return has_rounded(&sum);
  };
  const volatile double large = 0x1p-52;
  const volatile double small = 0x1p-53;
  return rounds(small) && !rounds(large);
}();

}  // namespace ndfold
