#!/usr/bin/env bash
# Measures every figure of the manual on the CPU, in one run. `make bench-all` sets it up.
set -euo pipefail
folder=build/bench python=.venv/bin/python torch=build/torch/bin/python
mkdir -p "$folder"

# measure NAME COMMAND...
measure() {
  printf '\n%s, after %d s\n' "$1" $SECONDS
  "${@:2}" | tee "$folder/$1.txt"
}

# race NAME TABLE OPTION...
race() {
  measure "$1" "$python" -m bench --threads 2 --python "torch=$torch" --table "bench/$2.csv" \
    --json "$folder/$1.json" "${@:3}"
}

for table in workloads edges series ordered fused; do
  race $table $table
done
race arrays arrays --libraries ndfold numpy torch
race products products --rounds 8
race workloads-avx2 workloads --avx2
race edges-avx2 edges --avx2

for program in climate series_limits product_limits streams hostile files; do
  measure $program "$python" -m bench.$program
done
measure sweep "$python" -m bench.sweep --ops sum var argmax --dtypes float32 --megabytes 96 \
  --lengths 1 3 8 17 40 64 128 257 1024 4096
measure chart "$python" -m bench.chart --torch "$torch"
measure torch_layers "$torch" -m bench.torch_layers --threads 2
measure models env PYTHONPATH=build/transformers "$torch" -m bench.models
