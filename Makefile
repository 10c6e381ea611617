# `make install PREFIX=DIR`, `make demo` and `make test`. See README.md.

PREFIX ?= /usr/local
CARGO ?= cargo
PYTHON ?= python3
export CARGO_TARGET_DIR ?= $(CURDIR)/target

RELEASE := $(CARGO_TARGET_DIR)/release
SHIMS := $(RELEASE)/shims
# An installation of our own, for the demo, the tests and the benchmarks.
STAGE := $(CARGO_TARGET_DIR)/stage
VENV := $(CARGO_TARGET_DIR)/venv
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)

# Recipes get paths through the environment, where any character is safe. Some shells leave a ~ after = as it is.
home = $(if $(filter ~ ~/%,$(firstword $1)),$(HOME)$(shell printf %s '$1' | cut -c2-),$1)
absolute = $(if $(filter /%,$(firstword $1)),$1,$(CURDIR)/$1)
export INSTALL_PREFIX = $(call absolute,$(call home,$(PREFIX)))
export INSTALL_ROOT = $(call home,$(DESTDIR))$(INSTALL_PREFIX)

# Builds and installs one of MPI's libraries, whose functions jump into librushmem: (ABI, soname).
shim = $(CC) -O2 -fPIC -shared $(LDFLAGS) "$(SHIMS)/$1.c" "$(RELEASE)/librushmem_c.so" -o "$(SHIMS)/$2" \
	  -Wl,-soname,$2,-z,defs,-z,nodelete,--enable-new-dtags,-rpath,'$$ORIGIN' && \
	install -m755 "$(SHIMS)/$2" "$$INSTALL_ROOT/lib/$2" && ln -sf $2 "$$INSTALL_ROOT/lib/$(basename $2)"
# Installs a file for pkg-config: (template, name, folder below include).
package = umask 022 && { printf 'prefix=%s\n' "$$INSTALL_PREFIX" | sed 's/[ \#]/\\&/g'; \
	  sed 's/@VERSION@/$(VERSION)/; s/@NAME@/$2/; s|@FOLDER@|$3|' $1; } > "$$INSTALL_ROOT/lib/pkgconfig/$2.pc"

.PHONY: build install stage demo test conformance lint bench clean

build:
	$(CARGO) build --release --locked -p rushmem-cli -p rushmem-library -p rushmem-shmem-api -p rushmem-mpi-api

install: build
	install -Dm755 "$(RELEASE)/rushmem" "$$INSTALL_ROOT/bin/rushmem"
	for name in oshrun oshcc oshc++ oshcxx mpiexec mpirun mpicc mpicxx mpic++ mpicc_abi mpicxx_abi; do \
	  ln -sf rushmem "$$INSTALL_ROOT/bin/$$name"; done
	install -Dm755 "$(RELEASE)/librushmem_c.so" "$$INSTALL_ROOT/lib/librushmem.so.0"
	ln -sf librushmem.so.0 "$$INSTALL_ROOT/lib/librushmem.so"
	umask 022 && "$(RELEASE)/shmem-headers" "$$INSTALL_ROOT/include"
	umask 022 && "$(RELEASE)/mpi-sources" "$$INSTALL_ROOT/include" "$(SHIMS)"
	$(call shim,mpich,libmpi.so.12)
	$(call shim,mpich,libmpich.so.12)
	$(call shim,standard,libmpi_abi.so.1)
	install -d "$$INSTALL_ROOT/lib/pkgconfig"
	$(call package,crates/shmem/rushmem.pc.in,rushmem)
	$(call package,crates/mpi-api/mpi.pc.in,mpi)
	$(call package,crates/mpi-api/mpi.pc.in,mpi_abi,/mpi_abi)
	ln -sf mpi.pc "$$INSTALL_ROOT/lib/pkgconfig/mpich.pc"
	ln -sf rushmem.pc "$$INSTALL_ROOT/lib/pkgconfig/oshmem.pc"

stage:
	@$(MAKE) --silent install PREFIX="$(STAGE)" DESTDIR=

demo: stage
	"$(STAGE)/bin/oshcc" -O2 examples/stencil.c -o "$(CARGO_TARGET_DIR)/stencil"
	"$(STAGE)/bin/oshrun" -n 4 "$(CARGO_TARGET_DIR)/stencil"

$(VENV)/installed: tests/requirements.txt
	$(PYTHON) -m venv "$(VENV)"
	"$(VENV)/bin/pip" install --quiet -r $<
	touch "$@"

test: stage $(VENV)/installed
	$(CARGO) test --workspace --locked
	RUSHMEM_PREFIX="$(STAGE)" "$(VENV)/bin/pytest" -m "not (outside or huge)"

# Other projects' tests and programs, which come through apt, pip, cargo and micromamba. QUICK=1 leaves out the slowest.
conformance: stage $(VENV)/installed
	RUSHMEM_PREFIX="$(STAGE)" "$(VENV)/bin/pytest" -m "(outside or huge)$(if $(QUICK), and not slow)"
	$(PYTHON) tests/outside/mpich_suite.py --prefix "$(STAGE)" $(if $(QUICK),--quick,--memory 10)

lint: $(VENV)/installed
	$(CARGO) fmt --check
	$(CARGO) clippy --workspace --all-targets --locked -- -D warnings
	RUSTDOCFLAGS="-D warnings" $(CARGO) doc --no-deps --locked -p rushmem
	"$(VENV)/bin/ruff" check
	"$(VENV)/bin/ruff" format --check
	"$(VENV)/bin/mypy"

bench: stage
	bench/install-peers
	$(PYTHON) bench/race shmem --prefix "$(STAGE)" --rust
	$(PYTHON) bench/race shmem --prefix "$(STAGE)" --only barrier --ranks $$((4 * $$(nproc) < 128 ? 4 * $$(nproc) : 128))
	$(PYTHON) bench/race shmem --prefix "$(STAGE)" --source bench/shmem_wider.c
	$(PYTHON) bench/race mpi --prefix "$(STAGE)" --rust
	$(PYTHON) bench/race mpi --prefix "$(STAGE)" --source bench/mpi_wider.c
	$(PYTHON) bench/race-rma --prefix "$(STAGE)"
	$(PYTHON) bench/race-hdf5 --prefix "$(STAGE)"
	$(PYTHON) bench/race start --prefix "$(STAGE)"

clean:
	$(CARGO) clean
