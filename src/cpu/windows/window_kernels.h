#pragma once

namespace ndfold::cpu {

struct WindowKernels {};

}  // namespace ndfold::cpu
