#pragma once

// Note [Inexact flag]
// The processor raises a sticky flag whenever an operation rounds. So if the flag is still down
// after some additions, all of them were exact, and that proof cost the loop nothing.
//
// Compilers do not know that arithmetic raises the flag, and would move it past a reading. Here
// they are held by the data: the work loads its operands after `lower_inexact_flag`, which may have
// changed any memory, and its results are operands of `has_rounded`. Other arithmetic that strays
// between the two can only spoil a proof, and never make a false one.

#ifndef __x86_64__
#include <cfenv>
#endif

#include "core/portable.h"

namespace ndfold {

#ifdef __x86_64__
inline constexpr unsigned kInexactFlag = 0x20;

NDFOLD_INLINE unsigned float_status() {
  unsigned status;
  asm volatile("stmxcsr %0" : "=m"(status) : : "memory");
  return status;
}

NDFOLD_INLINE bool is_inexact_flag_raised() { return (float_status() & kInexactFlag) != 0; }

// Writing the register is slow on some processors, so it happens only when needed.
NDFOLD_INLINE void lower_inexact_flag() {
  const unsigned status = float_status();
  const unsigned lowered = status & ~kInexactFlag;
  if (lowered != status) asm volatile("ldmxcsr %0" : : "m"(lowered) : "memory");
}
#else
NDFOLD_INLINE bool is_inexact_flag_raised() { return std::fetestexcept(FE_INEXACT) != 0; }

NDFOLD_INLINE void lower_inexact_flag() {
  if (is_inexact_flag_raised()) std::feclearexcept(FE_INEXACT);
  asm volatile("" : : : "memory");
}
#endif

// Whether anything has rounded since the flag was lowered, up to the computing of `results`.
NDFOLD_INLINE bool has_rounded(const void* results) {
  asm volatile("" : : "r"(results) : "memory");
  return is_inexact_flag_raised();
}

// False under emulators that do not model the flag, such as Valgrind.
extern const bool kInexactFlagWorks;

}  // namespace ndfold
