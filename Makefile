# A short front for CMake. `make`, `make install` and `make tarball` install no packages.
BUILD ?= build
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
COMPILE = cmake --build $(BUILD) --parallel $(JOBS)
MAKEFLAGS += --no-print-directory

.PHONY: all setup install deb tarball wheel demo test lint bench clean

all:
	@command -v cmake >/dev/null || { echo "cmake is missing: run 'make setup'" >&2; exit 1; }
	@cmake -S . -B $(BUILD) $(CMAKE_FLAGS)
	@$(COMPILE)

setup:
	@scripts/setup build

install: all
	@cmake --install $(BUILD) --prefix "$(patsubst ~/%,$(HOME)/%,$(PREFIX))"

deb:
	@scripts/setup build demo package
	@$(MAKE) all
	@cd $(BUILD) && cpack

tarball:
	@scripts/tarball

wheel:
	@scripts/setup build demo wheel
	@scripts/wheel

demo:
	@scripts/setup build demo
	@$(MAKE) all
	@for demo in examples/*/demo; do $$demo $(BUILD) || exit; done

test:
	@scripts/setup build demo test
	@cmake -S . -B $(BUILD) -DRANKSCOPE_TESTS=ON $(CMAKE_FLAGS)
	@$(COMPILE)
	@cd $(BUILD) && ctest --output-on-failure --parallel $(JOBS)

lint:
	@scripts/setup build demo test lint
	@scripts/lint

bench:
	@scripts/setup build demo bench
	@cmake -S . -B $(BUILD) -DRANKSCOPE_BENCH=ON $(CMAKE_FLAGS)
	@$(COMPILE)

clean:
	rm -rf build build-*
