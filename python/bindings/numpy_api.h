#pragma once

/// NumPy's C API. All sources share one table of its functions, which module.cpp owns and loads.

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL ndfold_numpy_api
#ifndef NDFOLD_OWNS_NUMPY_API
#define NO_IMPORT_ARRAY
#endif

#include <numpy/arrayobject.h>
#include <numpy/arrayscalars.h>
