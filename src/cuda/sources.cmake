# The back end's sources. The tests compile the same lists against an emulated runtime.
set(ndfold_cuda_host_sources
    backend.cpp call_scope.cpp cards.cpp fast_pass.cpp job.cpp memory.cpp runtime.cpp sweep.cpp)
set(ndfold_cuda_kernel_sources
    sums.cu summaries.cu variances.cu extremes.cu positions.cu counts.cu norms.cu equality.cu
    logsumexp.cu losses.cu redo.cu copy.cu)
list(TRANSFORM ndfold_cuda_host_sources PREPEND ${CMAKE_CURRENT_LIST_DIR}/)
list(TRANSFORM ndfold_cuda_kernel_sources PREPEND ${CMAKE_CURRENT_LIST_DIR}/kernels/)
