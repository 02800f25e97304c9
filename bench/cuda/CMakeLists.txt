add_executable(ndfold_cuda_bench EXCLUDE_FROM_ALL main.cu)
target_include_directories(ndfold_cuda_bench PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(ndfold_cuda_bench PRIVATE ndfold CUDA::cudart_static)
