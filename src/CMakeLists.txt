find_package(Threads REQUIRED)
include(${PROJECT_SOURCE_DIR}/cmake/units.cmake)

# The proofs need each operation rounded as written, whatever flags the caller adds.
set(strict_arithmetic -fno-fast-math -ffp-contract=off -fno-math-errno)

function(ndfold_configure target)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(
    ${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${strict_arithmetic};-Wall;-Wextra;-Werror=switch;-Wno-psabi>")
endfunction()

add_library(ndfold STATIC)
add_library(ndfold::ndfold ALIAS ndfold)
ndfold_configure(ndfold)
target_compile_features(ndfold PUBLIC cxx_std_20)
target_include_directories(ndfold INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(ndfold PRIVATE Threads::Threads)
target_compile_options(ndfold PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition>)
target_compile_definitions(ndfold PRIVATE NDFOLD_VERSION="${PROJECT_VERSION}")
target_precompile_headers(
  ndfold PRIVATE <algorithm> <array> <cmath> <memory> <span> <string> <variant> <vector> <ndfold/op.h>)

# Only the engine has loops over elements, and only it and the ops count for much in a small call. The
# rest takes half the time to compile if it is optimised less.
set(O1 $<$<CONFIG:Release>:-O1>)
set(O2 $<$<CONFIG:Release>:-O2>)

ndfold_add_unit(ndfold tile_functions SOURCES cpu/tiles/tile_functions.cpp OPTIONS -fno-tree-vectorize)
ndfold_add_unit(
  ndfold reduction_path
  SOURCES core/*.cpp plan/*.cpp cpu/runtime/*.cpp cpu/tiles/*.cpp cpu/reduce/*.cpp ops/core/apply.cpp
          ops/core/op_forms.cpp ops/core/dimensions.cpp ops/reductions/declarations.cpp
          ops/reductions/reduce_call.cpp ops/reductions/reduction_op.cpp)
# tests/planted_faults.py links a faulty copy in place of this unit.
ndfold_add_unit(ndfold tile_summer SOURCES cpu/matmul/tile_summer.cpp OPTIONS ${O2})
ndfold_add_unit(ndfold matmul SOURCES cpu/matmul/*.cpp OPTIONS ${O2})
ndfold_add_unit(
  ndfold cpu SOURCES cpu/*/*.cpp statistics/*/*.cpp
  OPTIONS ${O2} $<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=dynamic>)
ndfold_add_unit(ndfold common_ops SOURCES ops/core/*.cpp ops/reductions/*.cpp ops/arrays/*.cpp OPTIONS ${O2})
ndfold_add_unit(ndfold other_ops SOURCES ops/*/*.cpp OPTIONS ${O1})
ndfold_add_unit(ndfold graph_and_streams SOURCES graph/*.cpp streams/*.cpp OPTIONS ${O1})
ndfold_add_unit(ndfold dialects SOURCES dialects/*.cpp OPTIONS ${O1})
ndfold_add_unit(ndfold operators SOURCES dialects/onnx/*.cpp dialects/ggml/*.cpp OPTIONS ${O1})
# The rows are only data, and use the same names.
file(GLOB rows CONFIGURE_DEPENDS dialects/rows/*.cpp)
target_sources(ndfold PRIVATE ${rows})

# One build of the kernel sources, with the flags of one instruction set. They are optimised in every
# configuration: otherwise they would emit shared inline functions with instructions that the
# baseline lacks. Ignoring floating-point exceptions, which are masked, lets casts vectorise. GCC
# must be told that structs of many vectors are worth keeping in registers.
function(ndfold_add_kernels isa)
  set(target ndfold_${isa})
  add_library(${target} OBJECT)
  ndfold_configure(${target})
  target_compile_definitions(${target} PRIVATE NDFOLD_ISA=${isa})
  target_compile_options(
    ${target} PRIVATE -O2 -fno-trapping-math -fno-strict-aliasing ${ARGN}
    "$<$<CXX_COMPILER_ID:GNU>:--param=vect-epilogues-nomask=0;--param=sra-max-scalarization-size-Ospeed=2048>"
    "$<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>")
  set_target_properties(
    ${target} PROPERTIES CXX_VISIBILITY_PRESET hidden INTERPROCEDURAL_OPTIMIZATION OFF)
  target_sources(ndfold PRIVATE $<TARGET_OBJECTS:${target}>)

  # These loops fill about one cache line, and run a few percent slower if they straddle two.
  ndfold_add_unit(${target} reduce SOURCES cpu/kernels/reduce/*.cpp OPTIONS -falign-loops=64)
  # Their chains of arithmetic are longer than a processor looks ahead, so several must be interleaved.
  ndfold_add_unit(
    ${target} softmax SOURCES cpu/kernels/softmax/*.cpp cpu/kernels/map/special.cpp
    OPTIONS $<$<CXX_COMPILER_ID:GNU>:-fschedule-insns> $<$<CXX_COMPILER_ID:GNU>:-fsched-pressure>)
  # These leave their loops to the vectoriser.
  ndfold_add_unit(${target} map SOURCES cpu/kernels/map/*.cpp OPTIONS -O3)
  # tests/planted_faults.py links a faulty copy in place of any of these three units.
  ndfold_add_unit(${target} records SOURCES cpu/kernels/exact/records.cpp)
  ndfold_add_unit(${target} exact SOURCES cpu/kernels/exact/*.cpp)
  ndfold_add_unit(${target} matmul SOURCES cpu/kernels/matmul/*.cpp)
  ndfold_add_unit(${target} windows SOURCES cpu/kernels/windows/*.cpp)
  ndfold_add_unit(${target} others SOURCES cpu/kernels/*/*.cpp)
endfunction()

if(NDFOLD_GENERIC_512)
  ndfold_add_kernels(baseline -DNDFOLD_GENERIC_512)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  target_compile_definitions(ndfold PRIVATE NDFOLD_NEON_KERNELS)
  ndfold_add_kernels(neon)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  target_compile_definitions(ndfold PRIVATE NDFOLD_X86_KERNELS)
  # Few processors lack AVX2, so these kernels are kept small rather than fast.
  ndfold_add_kernels(baseline -DNDFOLD_FEW_VARIANTS)
  # Left alone, GCC copies a struct of vectors 16 bytes at a time. A load of 32 then spans two stores,
  # and must wait until both have reached the cache.
  ndfold_add_kernels(
    avx2 -mavx2 -mfma -mf16c "$<$<CXX_COMPILER_ID:GNU>:-mmove-max=256$<SEMICOLON>-mstore-max=256>")
  ndfold_add_kernels(
    avx512 -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma -mf16c -mprefer-vector-width=512)
else()
  ndfold_add_kernels(baseline)
endif()

# The option changes no flag of the other sources, so a build folder can switch it and keep them.
if(NDFOLD_CUDA)
  include(cuda/sources.cmake)
  add_library(ndfold_cuda OBJECT ${ndfold_cuda_kernel_sources})
  # CMake has a list for each of "all", "all-major" and "native".
  string(MAKE_C_IDENTIFIER "${CMAKE_CUDA_ARCHITECTURES}" keyword)
  string(TOUPPER "CMAKE_CUDA_ARCHITECTURES_${keyword}" expanded)
  set(architectures ${CMAKE_CUDA_ARCHITECTURES} ${${expanded}})
  list(FILTER architectures INCLUDE REGEX "^[1-9]")
  list(JOIN architectures "," architectures)
  ndfold_add_unit(
    ndfold_cuda host SOURCES ${ndfold_cuda_host_sources}
    OPTIONS "-DNDFOLD_CUDA_ARCHITECTURES=\"${architectures}\"")
  ndfold_configure(ndfold_cuda)
  # A fused multiply-add would break two-sum.
  target_compile_options(
    ndfold_cuda PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:--fmad=false;--expt-relaxed-constexpr>")
  # The static runtime looks for the driver when it is first used, so the library loads without one.
  target_link_libraries(ndfold_cuda PRIVATE CUDA::cudart_static)
  target_link_libraries(ndfold INTERFACE $<LINK_ONLY:CUDA::cudart_static>)
  target_sources(ndfold PRIVATE $<TARGET_OBJECTS:ndfold_cuda>)
else()
  target_sources(ndfold PRIVATE cuda/absent.cpp)
endif()
