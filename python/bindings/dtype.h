#pragma once

#include "module.h"
#include "ndfold/dtype.h"
#include "numpy_api.h"

namespace ndfold::python {

/// Our dtype for one of NumPy's, in either byte order. Throws if there is none.
DType dtype_from_numpy(PyArray_Descr* descr);

/// NumPy's dtype for one of ours. ml_dtypes is imported when bfloat16 first needs it.
nb::object dtype_to_numpy(DType dtype);

/// Reads a `dtype=` argument: ours, torch's, a name, or whatever `numpy.dtype` accepts.
DType parse_dtype(nb::handle value);

}  // namespace ndfold::python
