#!/usr/bin/env bash
# Builds the CUDA back end, tests it on this machine's GPU and benchmarks it, with no network. It needs
# nvcc, CMake and a Python with numpy, ml_dtypes, pytest and the build requirements in pyproject.toml.
# The arguments choose among: test sanitize bench.
set -euo pipefail
cd "$(dirname "$0")/../.."

python=${PYTHON:-python3}
build=$PWD/build/gpu
export PYTHONPATH=$build/site${PYTHONPATH:+:$PYTHONPATH}
export XLA_PYTHON_CLIENT_PREALLOCATE=false

if ! nvidia-smi --list-gpus; then
  echo "no GPU: the GPU tests and the benchmark are skipped"
  exit 0
fi

"$python" -m pip install --quiet --no-index --no-build-isolation --no-deps --upgrade \
  --target "$build/site" --config-settings=build-dir="$build" \
  --config-settings=cmake.define.NDFOLD_CUDA=ON \
  --config-settings=cmake.define.CMAKE_CUDA_ARCHITECTURES=native \
  --config-settings=build.targets="_ndfold_core;ndfold_cuda_bench" .

for step in ${@:-test sanitize bench}; do
  case $step in
    test)
      workers=$("$python" -c 'import xdist' 2>/dev/null && echo --numprocesses=8 || true)
      "$python" -m pytest --quiet $workers -k cuda \
        tests/python/test_{cuda,op_table,options,describe,fuzz}.py
      ;;
    sanitize)
      for tool in memcheck racecheck synccheck initcheck; do
        compute-sanitizer --tool $tool --error-exitcode 1 "$python" tests/cuda/exercise.py
      done
      ;;
    bench) "$python" -m bench.cuda "$build/bench/cuda/ndfold_cuda_bench" ;;
    *) echo "unknown step: $step" >&2 && exit 2 ;;
  esac
done
