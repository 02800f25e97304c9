# Each target sets up what it needs, in .venv and build/. That takes a compiler, Python and the network.

PYTHON ?= python3
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)

VENV := $(CURDIR)/.venv
BUILD := $(CURDIR)/build/dev
TORCH_ENV := $(CURDIR)/build/torch
PEERS_ENV := $(CURDIR)/build/peers
GGML_ENV := $(CURDIR)/build/ggml
SANITIZED_ENV := $(CURDIR)/build/python-sanitized
WHEEL_ENV := $(CURDIR)/build/wheel-env
CXX_FILES = $(shell find include src python tests examples bench -type f \
	\( -name '*.h' -o -name '*.c' -o -name '*.cpp' -o -name '*.cu' -o -name '*.cuh' \))

PIP = $(VENV)/bin/pip install --quiet --no-compile
PYTEST = -m pytest --numprocesses=$(JOBS) --dist=worksteal
CONDA_PREFIX_WITH = $(VENV)/bin/python tools/conda_prefix.py

export PATH := $(VENV)/bin:$(PATH)
export CMAKE_GENERATOR := Ninja
export CMAKE_BUILD_PARALLEL_LEVEL := $(JOBS)
export PIP_DISABLE_PIP_VERSION_CHECK := 1
export NDFOLD_PREFIX := $(CURDIR)/build/prefix

.PHONY: demo test test-cpp test-python test-sanitizers test-python-sanitized test-neon test-faults \
	test-ggml test-torch test-peers test-nvcc test-gpu fuzz test-wheel lint format bench bench-all record-release \
	install install-sanitized package wheel clean
.NOTPARALLEL:

demo: install
	$(VENV)/bin/python examples/demo.py

test: test-cpp test-python

test-cpp: package
	ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure --no-tests=error
	cmake -S examples/cpp -B build/example -DCMAKE_PREFIX_PATH=$(NDFOLD_PREFIX)
	cmake --build build/example
	build/example/example | diff examples/cpp/expected_output.txt -
	cmake -S tests/c -B build/c -DCMAKE_PREFIX_PATH=$(NDFOLD_PREFIX)
	cmake --build build/c
	build/c/ggml_api_test

test-python: package
	$(VENV)/bin/python $(PYTEST)

# Other builds of the C++ library, from CMakePresets.json. Each runs the C++ tests, and must give the
# bits of the usual build.
test-sanitizers: variant-address variant-thread
# Before Clang 18, the sanitizers cannot map their memory if addresses are too random.
variant-address variant-thread: RUN = $(shell setarch -R true 2>/dev/null && echo setarch -R)
# The tests ask for too much memory on purpose.
variant-address: export ASAN_OPTIONS = allocator_may_return_null=1
variant-thread: export TSAN_OPTIONS = allocator_may_return_null=1

# Python is not built with the sanitizer, so its runtime is preloaded, and libstdc++ for it to find
# what throws exceptions. Freed memory is overwritten, since the kernels do not check their reads.
test-python-sanitized: install-sanitized
	LD_PRELOAD="$$(g++ -print-file-name=libasan.so) $$(g++ -print-file-name=libstdc++.so)" \
		ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:max_free_fill_size=65536 \
		UBSAN_OPTIONS=print_stacktrace=1 PYTHONMALLOC=malloc \
		$(SANITIZED_ENV)/bin/python $(PYTEST) --capture=sys $(ARGS)

test-neon: variant-neon
variant-neon: RUN = qemu-aarch64 -L /usr/aarch64-linux-gnu

# The sanitizers' allocators and qemu may keep a lock when a busy process forks.
variant-%: export GTEST_FILTER = -*Fork*
variant-%: package
	cmake --preset $*
	cmake --build build/$* --target ndfold_tests ndfold_digests
	$(RUN) build/$*/tests/cpp/ndfold_tests --gtest_brief=1
	$(RUN) build/$*/tests/cpp/ndfold_digests > build/$*/digests.txt
	diff tests/cpp/digests.txt build/$*/digests.txt

test-faults: package
	$(VENV)/bin/python tests/planted_faults.py $(BUILD) $(NDFOLD_PREFIX)

MINUTES ?= 30
fuzz: $(VENV)/has-test install
	$(VENV)/bin/pytest tests/python/test_fuzz.py --fuzz-minutes $(MINUTES)

test-ggml: package $(GGML_ENV)/ready
	cmake -S tests/c -B build/c-ggml -DCMAKE_PREFIX_PATH=$(NDFOLD_PREFIX) -DGGML_PREFIX=$(GGML_ENV)
	cmake --build build/c-ggml --target ggml_graph_test
	build/c-ggml/ggml_graph_test
	GGML_PREFIX=$(GGML_ENV) $(VENV)/bin/pytest tests/python/test_releases.py -k libggml

test-torch: $(TORCH_ENV)/ready install
	$(TORCH_ENV)/bin/python $(PYTEST) -k torch

# MindSpore cannot be imported beside TensorFlow and Paddle, so each gets a process of its own.
# The files are named, since pytest imports even those that -k leaves out.
test-peers: test-torch $(PEERS_ENV)/ready
	$(VENV)/bin/pytest tests/python/test_dialect_numpy.py tests/python/test_dialect_jax.py
	for framework in tensorflow paddle mindspore; do \
		$(PEERS_ENV)/bin/python -c "import $$framework" && \
		$(PEERS_ENV)/bin/python -m pytest tests/python/test_*_$$framework.py || exit; \
	done
	$(PEERS_ENV)/bin/python -m pytest tests/python/test_dialect_ivy*.py

# Needs no GPU: a CUDA build must link, list every kernel without spills, and run its CPU path. It
# shares the usual build's folder, so only the back end is compiled.
test-nvcc: $(VENV)/has-inspect
	$(BUILD_WITH_PIP) --config-settings=cmake.define.NDFOLD_CUDA=ON --upgrade --target build/nvcc/site \
		--config-settings=build.targets='_ndfold_core;ndfold_cuda_bench' .
	$(VENV)/bin/python -I -S tests/cuda/inspect_build.py build/nvcc $(VENV)/$(SITE_PACKAGES)

test-gpu:
	PYTHON=$(PYTHON) tests/cuda/run_on_gpu.sh

# In a new environment, with no compiler on the path, and away from the sources. cibuildwheel runs
# the same tests on its own wheels.
test-wheel: wheel
	$(PYTHON) -m venv --clear $(WHEEL_ENV)
	$(VENV)/bin/python tools/requirements.py test-wheel > $(WHEEL_ENV)/requirements.txt
	cd $(WHEEL_ENV) && export PATH=$(WHEEL_ENV)/bin && \
		pip install --quiet --only-binary=:all: $(CURDIR)/dist/ndfold-*.whl --requirement requirements.txt && \
		pytest $(CURDIR)/tests/python/test_installed.py
	for platform in linux macos; do cibuildwheel --print-build-identifiers --platform $$platform || exit; done

record-release: package
	$(VENV)/bin/python tests/releases/record.py

lint: $(VENV)/has-lint package
	@clang-format --dry-run --Werror $(CXX_FILES)
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy
	run-clang-tidy -quiet -j $(JOBS) -p build/tidy '^(?!.*nanobind)'
	clang-tidy --quiet examples/cpp/*.cpp -- -std=c++20 -Iinclude

format: $(VENV)/has-lint
	@clang-format -i $(CXX_FILES)
	$(VENV)/bin/ruff check --fix-only
	$(VENV)/bin/ruff format

# torch takes part once `make test-torch` has made its environment. ARGS go to the benchmark.
bench: $(VENV)/has-bench install
	$(VENV)/bin/python -m bench \
		$(if $(wildcard $(TORCH_ENV)/ready),--python torch=$(TORCH_ENV)/bin/python) $(ARGS)

# transformers is kept out of .venv, whose packages the tests see.
bench-all: $(VENV)/has-bench $(TORCH_ENV)/ready install
	$(PIP) --upgrade --target build/transformers transformers
	bench/all.sh

clean:
	rm -rf build dist .venv

# Without build isolation, the build folder stays valid from one install to the next. pip shows the
# build's progress only when it is verbose.
BUILD_OPTIONS = --verbose --no-build-isolation --no-deps \
	--config-settings=build-dir=$(BUILD) --config-settings=cmake.define.BUILD_TESTING=OFF
BUILD_WITH_PIP = $(VENV)/bin/pip install $(BUILD_OPTIONS)

install: $(VENV)/has-build
	$(BUILD_WITH_PIP) --config-settings=cmake.define.NDFOLD_CUDA=OFF --editable .

# auditwheel checks what the extension links to, and gives the wheel the oldest tag that it can have.
wheel: $(VENV)/has-wheel
	rm -rf build/wheel dist/ndfold-*.whl
	$(VENV)/bin/pip wheel $(BUILD_OPTIONS) --config-settings=cmake.define.NDFOLD_CUDA=OFF \
		--wheel-dir build/wheel .
	auditwheel repair --wheel-dir dist build/wheel/ndfold-*.whl

install-sanitized: $(SANITIZED_ENV)/ready
	CXX=g++ $(SANITIZED_ENV)/bin/python -m pip install --verbose --no-build-isolation --no-deps \
		--config-settings=build-dir=$(SANITIZED_ENV)/build --config-settings=cmake.build-type=None \
		--config-settings=cmake.define.NDFOLD_PYTHON_SANITIZED=ON --ignore-installed --editable .

# The C++ tests, and the C++ package as its users get it. They join pip's build folder, so that the
# engine is compiled only once. clang-tidy gets its commands without the options that only GCC has.
ONLY_FOR_GCC = -fsched-pressure|-fvect-cost-model=dynamic|-m(move|store)-max=256|-include [^ ]*cmake_pch.hxx
package: $(VENV)/has-test install
	cmake -S . -B $(BUILD) -USKBUILD -DBUILD_TESTING=ON
	cmake --build $(BUILD)
	cmake --install $(BUILD) --prefix $(NDFOLD_PREFIX) > $(BUILD)/installed.txt
	mkdir -p build/tidy
	sed -E 's/$(ONLY_FOR_GCC)//g' $(BUILD)/compile_commands.json > build/tidy/compile_commands.json

$(VENV)/has-build: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python tools/requirements.py build > $@.txt
	$(PIP) cmake ninja --requirement $@.txt
	touch $@

# One of pyproject.toml's extras.
$(VENV)/has-%: $(VENV)/has-build
	$(VENV)/bin/python tools/requirements.py $* > $@.txt
	$(PIP) --requirement $@.txt
	touch $@

# conda-forge's llama.cpp brings libggml and its headers. Build 9222 has version 0.12.
$(GGML_ENV)/ready: | $(VENV)/has-test
	$(CONDA_PREFIX_WITH) $(GGML_ENV) 'llama.cpp ==9222 cpu*'
	touch $@

# conda-forge has a CPU-only torch, where PyPI's brings gigabytes of CUDA. This environment has the
# same Python version as .venv, and finds ndfold and everything else there.
PYTHON_VERSION = $(shell $(PYTHON) -c 'import sysconfig; print(sysconfig.get_python_version())')
SITE_PACKAGES = lib/python$(PYTHON_VERSION)/site-packages

$(TORCH_ENV)/ready: | $(VENV)/has-test
	$(CONDA_PREFIX_WITH) $(TORCH_ENV) 'python $(PYTHON_VERSION).*' 'pytorch * cpu*'
	echo 'import site; site.addsitedir("$(VENV)/$(SITE_PACKAGES)")' \
		> $(TORCH_ENV)/$(SITE_PACKAGES)/ndfold-venv.pth
	touch $@

# This one sees the packages of .venv but not its .pth files, one of which leads to the usual build.
$(SANITIZED_ENV)/ready: | $(VENV)/has-test
	$(PYTHON) -m venv --without-pip $(SANITIZED_ENV)
	echo $(VENV)/$(SITE_PACKAGES) > $(SANITIZED_ENV)/$(SITE_PACKAGES)/ndfold-venv.pth
	touch $@

# Ivy's own list of requirements is far longer than what it imports.
$(PEERS_ENV)/ready:
	$(PYTHON) -m venv $(PEERS_ENV)
	$(PEERS_ENV)/bin/pip install --quiet 'tensorflow-cpu==2.22.*' 'paddlepaddle==3.3.*' \
		'mindspore==2.10.*' setuptools einops astor dill tqdm
	$(PEERS_ENV)/bin/pip install --quiet --no-deps ivy==1.0.0.5
	echo 'import site; site.addsitedir("$(VENV)/$(SITE_PACKAGES)")' \
		> $(PEERS_ENV)/$(SITE_PACKAGES)/ndfold-venv.pth
	touch $@
