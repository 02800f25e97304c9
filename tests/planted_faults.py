"""Plants one fault at a time in the error bounds and the rounding. The tests must catch each.

Takes the folder of a build, and that of the installed package. Only one file of tests is compiled
anew, against a faulty copy of one source, so a fault takes seconds.
"""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).parents[1]
PRECOMPILED = ("gtest/gtest.h", "mpfr.h", "random", "ndfold/ndfold.h")

# By file in src/: the right text, and the wrong one.
FAULTS = {
    "exact/error_free.h": [
        (" + (b - b_share)", ""),
        (" - product.error;", ";"),
    ],
    "exact/ball.h": [
        (" + magnitude(sum.error)", ""),
        ("magnitude(centre) * other.radius +", ""),
        ("(magnitude(other.centre) + other.radius) * radius", "magnitude(other.centre) * radius"),
        ("magnitude(product.error)", "V{}"),
        ("(radius + magnitude(remainder_of<L>(centre, quotient, divisor)))", "radius"),
        ("miss / root", "miss / (4 * root)"),
        ("2 * radius + 4", "radius / 2 + 0"),
        (" + 4 * kRoundoff * magnitude(centre)", ""),
        (" & (reach < magnitude(centre))", ""),
        ("53 - format.precision", "52 - format.precision"),
        ("power_of_two(format.min_exponent())", "0.0"),
        ("(radius == 0) & (n <= 0x1p28)", "n <= 0x1p28"),
        ("n <= 0x1p28", "n <= 0x1p34"),
    ],
    "exact/wide_ball.h": [
        (" + magnitude(lows.error)", ""),
        (" + magnitude(rest.error)};", "};"),
        ("8 * kRoundoff * kRoundoff", "kRoundoff * kRoundoff / 8"),
        (" * size + kUnderflowLoss", " * size"),
        ("a.radius + magnitude(rest.error) +", "a.radius +"),
        ("magnitude(left.estimate()) + left.radius", "magnitude(left.estimate())"),
        ("5 * kRoundoff * kRoundoff", "kRoundoff * kRoundoff / 8"),
        ("a.radius + magnitude(a.low)}", "a.radius}"),
        ("2 * a.radius + 4", "a.radius / 2 + 0"),
    ],
    "exact/rounding.h": [
        ("code % 2 != 0", "code % 2 == 0"),
        ("2 * value.significand + 1", "2 * value.significand"),
    ],
    "exact/wide_accumulator.h": [
        ("if (terms_ >= kTermsBetweenCarries) carry();", ""),
    ],
    "statistics/reducers/sum.h": [
        ("power_of_two(53 - format_of", "power_of_two(56 - format_of"),
        ("kRoundoff * count * reach;", "kRoundoff * reach;"),
        ("other.sum, L::max(peak, other.peak)", "other.sum, peak"),
        ("L::min(least, other.least)}", "least}"),
        ("kRoundoff * count * reach_of_low(count, peak)", "kRoundoff * kRoundoff * peak"),
        ("2 * CompensatedSum<L>::reach_of_low(count, peak)", "kRoundoff * peak"),
        ("low += other.low;", ""),
        ("this->span.join(other.span);", ""),
        ("block.span.join(other.span);", ""),
    ],
    "statistics/reducers/norm2.h": [
        ("kRoundoff * count * unbounded", "kRoundoff * unbounded"),
        ("count * (count + 3) * high", "high"),
        ("sum.error + square.error", "sum.error"),
        ("sum.error + other.low", "other.low"),
    ],
    "statistics/reducers/variance.h": [
        ("kRoundoff * (count + 3)", "kRoundoff"),
        ("relative * L::sqrt(count * unbounded.squares)", "F64{}"),
        ("shift * (other.sum + moved)", "shift * (moved + moved)"),
    ],
    "statistics/reducers/paired.h": [
        ("underflows ? splat<F64>(kUnderflowLoss) : F64{}", "F64{}"),
        ("{product.rounded, product.error,", "{product.rounded, F64{},"),
        ("magnitude(difference.error)", "F64{}"),
        ("{difference.rounded, difference.error,", "{difference.rounded, F64{},"),
        (" & (freedom.high > 0)", ""),
        (" & (sums[1].radius == 0)", ""),
        (" & (state.peak < 0x1p450)", ""),
    ],
    "core/inexact_flag.h": [
        ("kInexactFlag = 0x20", "kInexactFlag = 0x10"),
        ("status & ~kInexactFlag", "status"),
    ],
    "cpu/kernels/reduce/along.h": [
        ("has_rounded(&state)", "false"),
        ("has_rounded(&block)", "false"),
    ],
    "cpu/kernels/reduce/across.h": [
        ("missed = has_rounded(blocks);", "missed = row == 0 && has_rounded(blocks);"),
    ],
    "statistics/reducers/moments.h": [
        ("kRoundoff * (info.count + 7)", "kRoundoff / 4"),
        ("L::sqrt(sizes[j - 1]) * L::sqrt(sizes[j + 1])", "F64{}"),
        ("losses[j - 1] * (1 + state.reach)", "losses[j - 1]"),
        ("a.rounded, offset.error, product.error", "a.rounded, F64{}, product.error"),
        ("j >= round; --j", "j >= 1; --j"),
        ("part) < 0;", "part) < -kInfinity;"),
        ("(state.peak < 0x1p200)", "(state.peak < kInfinity)"),
    ],
    "cpu/kernels/exact/records.cpp": [
        ("split_terms<false>(kSumXX, lows_);", ""),
        ("(magnitude(x) >= range.least)", "(magnitude(x) >= 0)"),
        ("(magnitude(x) < range.below)", "(magnitude(x) < kInfinity)"),
        ("any_lane(total.error != 0)", "false"),
    ],
    "cpu/windows/window_parts.h": [
        ("(n + 14) * (3 * kUnit * steps + 16 * kUnit)", "kUnit + 0 * steps"),
        ("total.radius + magnitude(rest.error)", "total.radius"),
    ],
    "cpu/windows/spanned_parts.h": [
        ("binade * 0x1p-35", "binade * 0x1p-40"),
        ("0x1p-104", "0x1p-118"),
    ],
    "exact/grid_sum.h": [
        ("kCoarseSplitter = 6", "kCoarseSplitter = 5"),
        ("kGridBlockTerms = 2048", "kGridBlockTerms = 8192"),
        (" + term.error;", ";"),
        (" + (low >> kLowBits)", ""),
        (" + (a.error + b.error)", ""),
    ],
    "cpu/kernels/exact/cell_sums.h": [
        ("peak * (4 * reach)", "peak * (reach / 8)"),
        ("for (peak = greatest(peak);", "for (;"),
        ("add_in_levels(sum, errors, steps, peak_error);", ""),
        ("overflow.spill(first, sum, left);", "{}"),
        ("overflow.spill(first + lane, sum, left[lane]);", "{}"),
    ],
    "cpu/kernels/exact/cells.cpp": [
        ("* 0x1p28", "* 0x1p48"),
        ("deliver(kSumXX, rests[0], rests[1]);", ""),
    ],
    "cpu/matmul/error_bounds.h": [
        ("how.chain + how.merges", "how.chain / 2 + how.merges"),
        ("how.chain + how.merges", "how.chain"),
        ("5 * square +", "how.chain +"),
        ("129 * square * how.chain", "square"),
        ("kLeastScaledPeak = 0x1p-850", "kLeastScaledPeak = 0"),
    ],
    "cpu/matmul/tile_summer.cpp": [
        ("merges_in_block = depth / kSweepDepth;", ""),
        ("product_->depth), table_.lanes);", "product_->depth), 8 * table_.lanes);"),
        ("how.terms * kUnderflowLoss", "0"),
        ("has_rounded_before || has_rounded(this)", "has_rounded_before"),
    ],
    "cpu/kernels/matmul/panels.cpp": [
        ("6 * 4 * kBlockDepth", "0x6p40"),
        ("kFirst * 8 * kBlockDepth", "kFirst / 8"),
    ],
    "cpu/kernels/matmul/pack.cpp": [
        ("(bits(size) & (bits(size) - 1))", "(I{})"),
    ],
    "cpu/kernels/matmul/proofs.cpp": [
        ("2 * sums.error * sums", "sums.error / 2 * sums"),
        ("magnitude(centre), splat<V>(4 * kRoundoff)", "magnitude(centre), V{}"),
        ("lower >= least", "lower >= 0"),
        ("radius < quantum", "radius < 0x1p12 * quantum"),
        ("is_exact ? V{} : splat<V>(kUnderflowLoss)", "V{}"),
    ],
}

# The tests in tests/cpp/proofs/, and the files whose faults each must catch.
TESTS = {
    "balls_test.cpp": ("error_free.h", "ball.h", "wide_ball.h"),
    "exact_sums_test.cpp": ("rounding.h", "wide_accumulator.h"),
    "reducers_test.cpp": ("sum.h", "norm2.h", "variance.h"),
    "inexact_flag_test.cpp": ("inexact_flag.h", "along.h", "across.h"),
    "paired_test.cpp": ("paired.h",),
    "moments_test.cpp": ("moments.h",),
    "records_test.cpp": ("records.cpp",),
    "window_parts_test.cpp": ("window_parts.h", "spanned_parts.h"),
    "grid_sum_test.cpp": ("grid_sum.h",),
    "cells_test.cpp": ("cell_sums.h", "cells.cpp"),
    "matmul_bounds_test.cpp": ("error_bounds.h", "tile_summer.cpp"),
    "matmul_results_test.cpp": ("panels.cpp", "pack.cpp", "proofs.cpp"),
}
# These test the library itself, so a kernel is compiled again and linked in its place.
KERNELS = {
    "cells_test.cpp": "cpu/kernels/exact/cells.cpp",
    "records_test.cpp": "cpu/kernels/exact/records.cpp",
    "matmul_bounds_test.cpp": "cpu/matmul/tile_summer.cpp",
    "matmul_results_test.cpp": "cpu/kernels/matmul/*.cpp",
}


class Builder:
    """Builds and runs the tests of the proofs, in a temporary folder."""

    def __init__(self, build, prefix, folder):
        found = (build / "tests/cpp/dependencies.txt").read_text().splitlines()
        includes, libraries = (line.split(";") for line in found)
        self.flags = ["-std=c++20", "-ffp-contract=off", "-Wno-psabi", "-DNDFOLD_ISA=baseline"]
        self.flags += [f"-I{path}" for path in (ROOT / "src", ROOT / "include", *includes)]
        self.libraries = [*prefix.glob("lib*/libndfold.a"), *libraries]
        for library in map(Path, libraries):
            self.libraries += [f"-L{library.parent}", f"-Wl,-rpath,{library.parent}"]
        self.folder, self.common = folder, folder / "common.h"
        self.common.write_text("".join(f"#include <{name}>\n" for name in PRECOMPILED))
        subprocess.run(["c++", *self.flags, self.common, "-o", f"{self.common}.gch"], check=True)

    def passes(self, name, right="", wrong=""):
        """Whether the tests pass with that change to a file. It must compile."""
        text = (ROOT / "src" / name).read_text()
        if right and text.count(right) != 1:
            raise ValueError(f"{name} has {right!r} {text.count(right)} times")
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        copy, program = folder / name, folder / "test"
        copy.parent.mkdir(parents=True)
        copy.write_text(text.replace(right, wrong))
        test = next(test for test, names in TESTS.items() if copy.name in names)
        sources = [ROOT / "tests/cpp/proofs" / test]
        if kernels := KERNELS.get(test):
            names = [path.relative_to(ROOT / "src") for path in (ROOT / "src").glob(kernels)]
            sources.append(folder / "unit.cpp")
            sources[-1].write_text("".join(f'#include "{kernel}"\n' for kernel in names))
        command = ["c++", f"-I{folder}", *self.flags, "-include", self.common, *sources]
        subprocess.run([*command, *self.libraries, "-o", program], check=True)
        environment = os.environ | {"NDFOLD_ISA": "baseline"}
        run = subprocess.run(
            [program, "--gtest_fail_fast"], capture_output=True, env=environment, check=False
        )
        return run.returncode == 0


def main():
    faults = [(name, *change) for name, changes in FAULTS.items() for change in changes]
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        builder = Builder(*map(Path, (*sys.argv[1:], folder)))
        one_for_each_test = {names[0] for names in TESTS.values()}
        if not all(
            pool.map(builder.passes, [x for x in FAULTS if Path(x).name in one_for_each_test])
        ):
            sys.exit("the tests fail with no fault")
        outcomes = pool.map(lambda fault: builder.passes(*fault), faults)
        missed = [fault for fault, passed in zip(faults, outcomes, strict=True) if passed]
    for name, right, wrong in missed:
        print(f"missed in {name}: {right!r} -> {wrong!r}")
    print(f"{len(faults) - len(missed)} of {len(faults)} planted faults were caught")
    sys.exit(bool(missed))


if __name__ == "__main__":
    main()
