# make            the C library; it needs only Rust and a C compiler
# make install    to PREFIX, with LIBDIR and DESTDIR as usual; `make uninstall` undoes it
# make install-cli  the `neap` program and its completions, to PREFIX
# make demo       stores the files under DIR, verifies them, and lists those that start with LIST
# make test       every check: lint, test-rust, test-cli, test-c and test-bindings
# make torture    the long runs of power cuts, kills and full disks; the last need root
# make chaos      200 ROUNDS of kills, pauses and partitions among three servers
# make mutants    takes out each sync in turn, and sees the tests fail
# make header     rewrites include/neap.h
# make bench      the benchmark, with ARGS
# make clean

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
DIR = /usr/include
LIST =
# Cargo's profile for the library, and for the one that lint and the tests use.
PROFILE = release
TEST_PROFILE = dev
OBJCOPY ?= objcopy
NM ?= nm
CLANG_FORMAT ?= clang-format-22
CLANG_TIDY ?= clang-tidy-22

VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
SONAME := libneap.so.$(firstword $(subst ., ,$(VERSION)))
TARGET := $(or $(CARGO_TARGET_DIR),target)
BUILD := $(TARGET)/c
OUT := $(BUILD)/$(PROFILE:dev=debug)
STAGE := $(OUT)/stage
BINDINGS := cpp go java
C_SOURCES := $(wildcard ctest/*/*.c examples/c/*.c)
STRICT := -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror

# The shell gets these from the environment, so that they may hold any character.
export PREFIX LIBDIR DESTDIR DIR LIST
# Where tools/setup puts a toolchain that the system lacks, or has too old.
export PATH := $(subst bin: ,bin:,$(foreach tool,go javac mvn cmake python3,$(abspath \
  $(TARGET))/toolchains/$(tool)/bin:))$(PATH)

.PHONY: library cli install install-cli uninstall stage demo header bench chaos torture mutants clean
.PHONY: test test-rust test-cli test-c test-bindings test-languages runner-c lint lint-rust lint-c lint-scripts
.DELETE_ON_ERROR:

library: $(OUT)/libneap-sealed.a

# Cargo optimizes across crates only if it builds no rlib, so the C libraries are built apart.
$(OUT)/libneap.so: $(shell find src -name '*.rs') build.rs Cargo.toml Cargo.lock Makefile
	cargo rustc --locked --lib --profile $(PROFILE) --target-dir $(BUILD) \
	  --crate-type cdylib,staticlib -- --cfg private_runtime
	@touch $@

# One object with the shared library's exports and no others, so that its Rust runtime cannot meet
# another in the same program. Unused imports go, and Rust's function names stay for profilers.
$(OUT)/libneap-sealed.a: $(OUT)/libneap.so
	$(LD) -r --gc-sections --force-group-allocation -o $(OUT)/neap.o \
	  $$($(NM) -D --defined-only $< | sed 's/.* /-u /') $(OUT)/libneap.a
	$(OBJCOPY) --wildcard --keep-global-symbol='neap_*' --strip-unneeded --keep-symbol='_[RZ]*' \
	  -R .llvmbc -R .llvmcmd $(OUT)/neap.o
	$(AR) rcs $@ $(OUT)/neap.o

install: library
	install -Dm644 include/neap.h "$$DESTDIR$$PREFIX/include/neap.h"
	install -Dm644 $(OUT)/libneap-sealed.a "$$DESTDIR$$LIBDIR/libneap.a"
	install -Dm755 $(OUT)/libneap.so "$$DESTDIR$$LIBDIR/libneap.so.$(VERSION)"
	ln -sf libneap.so.$(VERSION) "$$DESTDIR$$LIBDIR/$(SONAME)"
	ln -sf $(SONAME) "$$DESTDIR$$LIBDIR/libneap.so"
	absolute() { realpath -ms "$$1/" | sed 's/[&|]/\\&/g; s/ /\\\\ /g'; }; \
	  sed -e "s|@PREFIX@|$$(absolute "$$PREFIX")|; s|@LIBDIR@|$$(absolute "$$LIBDIR")|" \
	    -e 's|@VERSION@|$(VERSION)|' neap.pc.in | \
	  install -Dm644 /dev/stdin "$$DESTDIR$$LIBDIR/pkgconfig/neap.pc"

CLI := $(TARGET)/$(PROFILE:dev=debug)/neap
COMPLETIONS := bash:bash-completion/completions/neap zsh:zsh/site-functions/_neap \
  fish:fish/vendor_completions.d/neap.fish

cli:
	cargo build --locked --profile $(PROFILE) --package neap-cli

install-cli: cli
	install -Dm755 $(CLI) "$$DESTDIR$$PREFIX/bin/neap"
	for pair in $(COMPLETIONS); do $(CLI) completions $${pair%:*} | \
	  install -Dm644 /dev/stdin "$$DESTDIR$$PREFIX/share/$${pair#*:}" || exit; done

uninstall:
	rm -f "$$DESTDIR$$PREFIX/bin/neap" \
	  $(foreach pair,$(COMPLETIONS),"$$DESTDIR$$PREFIX/share/$(lastword $(subst :, ,$(pair)))")
	rm -f "$$DESTDIR$$PREFIX/include/neap.h" "$$DESTDIR$$LIBDIR/pkgconfig/neap.pc" \
	  $(foreach file,libneap.a libneap.so $(SONAME) libneap.so.$(VERSION),"$$DESTDIR$$LIBDIR/$(file)")

stage: library
	@$(MAKE) -s install DESTDIR= PREFIX=$(STAGE) LIBDIR=$(STAGE)/lib

# Builds a C program in $(OUT) against the staged library and the pkg-config packages $(1).
build-staged = flags=$$(PKG_CONFIG_PATH=$(STAGE)/lib/pkgconfig:$$PKG_CONFIG_PATH \
  pkg-config --cflags --libs neap $(1)) && \
  eval "$(CC) -std=c23 -O2 -D_GNU_SOURCE $(filter %.c,$^) $$flags" '-Wl,-rpath,\$$ORIGIN/stage/lib' -o $@

$(OUT)/archive: examples/c/archive.c stage
	@tools/setup pkg-config libcrypto
	$(call build-staged,libcrypto)

runner-c: $(OUT)/runner-c
$(OUT)/runner-c: $(wildcard ctest/runner/*.c) stage
	@tools/setup pkg-config
	$(call build-staged)

demo: $(OUT)/archive
	@rm -rf $(BUILD)/demo.db
	@$< $(BUILD)/demo.db "$$DIR" $${LIST:+"$$LIST"}

test: lint test-rust test-cli test-c test-bindings

test-rust:
	@tools/setup mount
	cargo test --locked --package neap --package neap-mutants
	cargo test --locked --lib --features loom concurrency
	tools/fuzz/run --quick

CLI_PACKAGES := --package neap-cli --package neap-lines --package neap-replication
ROUNDS = 200

test-cli:
	@tools/setup ldb mdb_dump promtool curl script gzip zstd lz4 bgzip wget openssl \
	  rabbitmq-server etcd
	cargo test --locked $(CLI_PACKAGES)

chaos:
	@tools/setup etcd
	NEAP_CHAOS_ROUNDS=$(ROUNDS) cargo test --locked $(CLI_PACKAGES) --test cli -- --nocapture chaos::

torture:
	NEAP_POWER_CUTS=100000 NEAP_KILLS=300 cargo test --locked --test engine -- --nocapture power:: kill:: kills::
	tools/small-disks

mutants:
	cargo run --locked --quiet --package neap-mutants -- $(ARGS)

test-c:
	@$(MAKE) -s PROFILE=$(TEST_PROFILE) $(BUILD)/$(TEST_PROFILE:dev=debug)/archive
	CC='$(CC)' ctest/run $(TEST_PROFILE) $(BUILD)/$(TEST_PROFILE:dev=debug)/archive

test-bindings:
	$(MAKE) PROFILE=$(TEST_PROFILE) $(BINDINGS:%=test-%) test-languages

test-languages: runner-c $(BINDINGS:%=runner-%)
	@tools/setup python3
	ctest/languages $(OUT) $(BINDINGS)

lint: lint-rust lint-c lint-scripts
	$(MAKE) PROFILE=$(TEST_PROFILE) $(BINDINGS:%=lint-%)

lint-rust: $(BUILD)/neap.h
	@tools/setup rustfmt clippy
	@diff -u include/neap.h $< || { echo 'include/neap.h is stale: run `make header`'; exit 1; }
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets --all-features -- -D warnings
	tools/fuzz/run --lint
	RUSTDOCFLAGS='-D warnings' cargo doc --locked --no-deps

lint-c:
	@tools/setup c++ $(CLANG_FORMAT) $(CLANG_TIDY) pkg-config libcrypto
	$(CC) -std=c99 $(STRICT) -fsyntax-only -x c include/neap.h
	$(CC) -std=c23 $(STRICT) -fsyntax-only -x c include/neap.h
	$(CXX) -std=c++11 $(STRICT) -fsyntax-only -x c++ include/neap.h
	$(CC) -std=c23 -D_GNU_SOURCE $(STRICT) -fsyntax-only -Iinclude $(C_SOURCES)
	$(CLANG_FORMAT) --dry-run --Werror $(C_SOURCES) ctest/*/*.h
	$(CLANG_TIDY) --quiet $(C_SOURCES) -- -fno-caret-diagnostics -std=c23 -D_GNU_SOURCE -Iinclude

lint-scripts:
	@tools/setup shellcheck flake8 mypy
	shellcheck .ci/run ctest/checks.sh ctest/run ctest/languages tools/setup tools/small-disks \
	  tools/bench/run tools/fuzz/run
	flake8 --max-line-length 100 ctest/suite ctest/driver
	MYPYPATH=ctest mypy --strict --explicit-package-bases --cache-dir $(BUILD)/mypy \
	  ctest/suite ctest/driver

header: $(BUILD)/neap.h
	cp $< include/neap.h

.PHONY: $(BUILD)/neap.h
$(BUILD)/neap.h:
	@mkdir -p $(@D)
	cargo run --locked --quiet --profile tool --package neap-header >$@

# It measures the library as it is installed.
bench: stage
	NEAP_PREFIX=$${NEAP_PREFIX:-$(STAGE)} tools/bench/run $(ARGS)

include $(wildcard bindings/*/rules.mk)

clean:
	cargo clean
