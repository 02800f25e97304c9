#pragma once

#include <gmock/gmock.h>

#include <string>

#include "ndfold/error.h"

namespace ndfold {

/// Matches a callable that throws an Error of this kind, whose message matches `pattern`.
inline auto fails_with(ErrorKind kind, const std::string& pattern) {
  return testing::Throws<Error>(
      testing::AllOf(testing::Property(&Error::kind, kind),
                     testing::Property(&Error::what, testing::ContainsRegex(pattern))));
}

}  // namespace ndfold
