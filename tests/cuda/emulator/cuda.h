#pragma once

// Takes the place of the driver's header. The back end looks its functions up by name.

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's.

enum CUresult { CUDA_SUCCESS };

using CUcontext = struct Context*;

CUresult cuCtxSetCurrent(CUcontext context);
CUresult cuDevicePrimaryCtxGetState(int device, unsigned* flags, int* is_active);

// NOLINTEND(readability-identifier-naming)
