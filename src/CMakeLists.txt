find_package(Threads REQUIRED)
include(${PROJECT_SOURCE_DIR}/cmake/eigen.cmake)

# The proofs need each operation rounded as written, whatever flags the caller adds.
set(strict_arithmetic -fno-fast-math -ffp-contract=off -fno-math-errno)

function(ndfold_configure target)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(
    ${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${strict_arithmetic};-Wall;-Wextra;-Wno-psabi>")
endfunction()

# Only the first group has loops over elements, or counts for much in a small call. The others take
# half the time to compile if they are optimised less.
file(GLOB engine CONFIGURE_DEPENDS cells/*.cpp core/*.cpp cpu/*.cpp plan/*.cpp)
file(GLOB ops CONFIGURE_DEPENDS ops/*.cpp)
file(GLOB callers CONFIGURE_DEPENDS
  dialects/*.cpp dialects/*/*.cpp graph/*.cpp ops/derivatives/*.cpp streams/*.cpp)
set_source_files_properties(
  ${ops} cpu/singular_values.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
set_source_files_properties(${callers} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
file(GLOB kernel_sources CONFIGURE_DEPENDS cpu/kernels/*.cpp)

add_library(ndfold STATIC ${engine} ${ops} ${callers})
add_library(ndfold::ndfold ALIAS ndfold)
ndfold_configure(ndfold)
target_compile_features(ndfold PUBLIC cxx_std_20)
target_include_directories(ndfold INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(ndfold PRIVATE Threads::Threads)
# Linking Eigen's target would make users of the installed library look for it too.
target_include_directories(
  ndfold SYSTEM PRIVATE $<TARGET_PROPERTY:Eigen3::Eigen,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_options(ndfold PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition>)
set_source_files_properties(
  core/version.cpp PROPERTIES COMPILE_DEFINITIONS NDFOLD_VERSION="${PROJECT_VERSION}")

# Parsing these takes a fifth of the build otherwise.
target_precompile_headers(
  ndfold PRIVATE <algorithm> <array> <cmath> <memory> <span> <string> <variant> <vector> <ndfold/op.h>)
set_source_files_properties(
  core/version.cpp cpu/singular_values.cpp cpu/tile_functions.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)

# One build of the kernel sources, with the flags of one instruction set. They are optimised in every
# configuration: otherwise they would emit shared inline functions with instructions that the
# baseline lacks. Ignoring floating-point exceptions, which are masked, lets casts vectorise. GCC
# must be told that structs of many vectors are worth keeping in registers.
function(ndfold_add_kernels isa)
  add_library(ndfold_${isa} OBJECT ${kernel_sources})
  ndfold_configure(ndfold_${isa})
  target_compile_definitions(ndfold_${isa} PRIVATE NDFOLD_ISA=${isa})
  target_compile_options(
    ndfold_${isa} PRIVATE -O2 -fno-trapping-math -fno-strict-aliasing ${ARGN}
    "$<$<CXX_COMPILER_ID:GNU>:--param=vect-epilogues-nomask=0;--param=sra-max-scalarization-size-Ospeed=2048>"
    "$<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>")
  set_target_properties(
    ndfold_${isa} PROPERTIES CXX_VISIBILITY_PRESET hidden INTERPROCEDURAL_OPTIMIZATION OFF)
  target_sources(ndfold PRIVATE $<TARGET_OBJECTS:ndfold_${isa}>)
endfunction()

# These leave their loops to the vectoriser.
set_source_files_properties(
  cpu/kernels/arithmetic.cpp cpu/kernels/convert.cpp cpu/kernels/gather.cpp cpu/kernels/logic.cpp
  PROPERTIES COMPILE_OPTIONS -O3)

# Their chains of arithmetic are longer than a processor looks ahead, so several must be interleaved.
set_source_files_properties(
  cpu/kernels/slices.cpp
  PROPERTIES COMPILE_OPTIONS "$<$<CXX_COMPILER_ID:GNU>:-fschedule-insns;-fsched-pressure>")

# These loops fill about one cache line, and run a few percent slower if they straddle two.
set_source_files_properties(cpu/kernels/reducers.cpp PROPERTIES COMPILE_OPTIONS -falign-loops=64)

set_source_files_properties(cpu/tile_functions.cpp PROPERTIES COMPILE_OPTIONS -fno-tree-vectorize)

if(NDFOLD_GENERIC_512)
  ndfold_add_kernels(baseline -DNDFOLD_GENERIC_512)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  target_compile_definitions(ndfold PRIVATE NDFOLD_NEON_KERNELS)
  ndfold_add_kernels(neon)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  target_compile_definitions(ndfold PRIVATE NDFOLD_X86_KERNELS)
  ndfold_add_kernels(baseline)
  # Left alone, GCC copies a struct of vectors 16 bytes at a time. A load of 32 then spans two stores,
  # and must wait until both have reached the cache.
  ndfold_add_kernels(
    avx2 -mavx2 -mfma -mf16c "$<$<CXX_COMPILER_ID:GNU>:-mmove-max=256$<SEMICOLON>-mstore-max=256>")
  ndfold_add_kernels(
    avx512 -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma -mf16c -mprefer-vector-width=512)
else()
  ndfold_add_kernels(baseline)
endif()

if(NDFOLD_CUDA)
  include(cuda/sources.cmake)
  add_library(ndfold_cuda OBJECT ${ndfold_cuda_kernel_sources})
  ndfold_configure(ndfold_cuda)
  # A fused multiply-add would break two-sum.
  target_compile_options(ndfold_cuda PRIVATE --fmad=false --expt-relaxed-constexpr)
  target_sources(ndfold PRIVATE ${ndfold_cuda_host_sources} $<TARGET_OBJECTS:ndfold_cuda>)
  # The static runtime looks for the driver when it is first used, so the library loads without one.
  target_link_libraries(ndfold PRIVATE CUDA::cudart_static)
else()
  target_sources(ndfold PRIVATE cuda/absent.cpp)
endif()
