# The benchmark's program in each language. It adds to the project's Makefile:
#
# make -f Makefile -f tools/bench/languages/rules.mk bench-go

BENCH_SOURCE := tools/bench/languages
BENCH_OUT := $(OUT)/bench
BENCH_JAVA := $(wildcard $(BENCH_SOURCE)/java/*.java)
BENCH_CRATE := --manifest-path $(BENCH_SOURCE)/rust/Cargo.toml
BENCH_C_FLAGS := -std=c23 -D_GNU_SOURCE $(STRICT) -Iinclude
# The older kind of run path comes before LD_LIBRARY_PATH, so no other Neap can be measured.
BENCH_RPATH := -Wl,--disable-new-dtags,-rpath,$$ORIGIN/../stage/lib
BENCH_LINK := -O2 -pthread -L$(STAGE)/lib -lneap '$(BENCH_RPATH)'
ROCKSDBJNI_VERSION := 11.8.1
ROCKSDBJNI := $(BUILD)/rocksdbjni-$(ROCKSDBJNI_VERSION).jar

.PHONY: bench-c bench-cpp bench-go bench-java bench-rust bench-classes lint-bench

$(BENCH_OUT):
	mkdir -p $@

bench-c: stage | $(BENCH_OUT)
	$(CC) $(BENCH_C_FLAGS) $(BENCH_SOURCE)/c/main.c $(BENCH_LINK) -o $(BENCH_OUT)/c

bench-cpp: stage | $(BENCH_OUT)
	@tools/setup c++
	$(CXX) $(CPP_FLAGS) $(BENCH_SOURCE)/cpp/main.cpp $(BENCH_LINK) -o $(BENCH_OUT)/cpp

bench-go: stage go-tools | $(BENCH_OUT)
	$(GO_ENV) && go -C $(BENCH_SOURCE)/go build -buildvcs=false \
	  -ldflags '-extldflags $(BENCH_RPATH)' -o "$$(realpath $(BENCH_OUT))/go"

$(ROCKSDBJNI):
	@tools/setup javac mvn
	$(MAVEN) --quiet $(MAVEN_COPY) \
	  -Dartifact=org.rocksdb:rocksdbjni:$(ROCKSDBJNI_VERSION) "-DoutputDirectory=$(abspath $(@D))"

bench-classes: $(JAVA_OUT)/include/dev_neap_Jni.h $(ROCKSDBJNI)
	$(JAVAC) -cp $(JAVA_OUT)/classes:$(ROCKSDBJNI) -d $(BENCH_OUT)/classes $(BENCH_JAVA)

# A script that starts the JDK which compiled the classes.
bench-java: bench-classes $(JAVA_LIBRARY)
	mkdir -p $(BENCH_OUT)/classes/dev/neap
	cp -r $(JAVA_OUT)/native/. $(BENCH_OUT)/classes/dev/neap
	printf '#!/bin/sh\nexec "%s" %s -cp "%s:%s:%s" Bench "$$@"\n' "$(JDK)/bin/java" \
	  --enable-native-access=ALL-UNNAMED \
	  "$(abspath $(BENCH_OUT))/classes" "$(abspath $(JAVA_OUT))/classes" "$(abspath $(ROCKSDBJNI))" | \
	  install /dev/stdin $(BENCH_OUT)/java

# The crate starts from the versions that the C library is built with.
$(BENCH_SOURCE)/rust/Cargo.lock: Cargo.lock
	cp $< $@

bench-rust: $(BENCH_SOURCE)/rust/Cargo.lock | $(BENCH_OUT)
	cargo build --release $(BENCH_CRATE) --target-dir $(BENCH_OUT)/cargo
	install $(BENCH_OUT)/cargo/release/neap-bench-rust $(BENCH_OUT)/rust

lint-bench: stage go-tools bench-classes $(JAVA_FORMAT) $(BENCH_SOURCE)/rust/Cargo.lock
	@tools/setup c++ $(CLANG_FORMAT) $(CLANG_TIDY) rustfmt clippy
	$(CLANG_FORMAT) --dry-run --Werror $(BENCH_SOURCE)/c/main.c $(BENCH_SOURCE)/cpp/main.cpp
	$(CC) $(BENCH_C_FLAGS) -fsyntax-only $(BENCH_SOURCE)/c/main.c
	$(CXX) $(CPP_FLAGS) -fsyntax-only $(BENCH_SOURCE)/cpp/main.cpp
	$(CLANG_TIDY) --quiet $(BENCH_SOURCE)/c/main.c -- -fno-caret-diagnostics $(BENCH_C_FLAGS)
	$(CLANG_TIDY) --quiet $(BENCH_SOURCE)/cpp/main.cpp -- $(CPP_TIDY_FLAGS)
	@$(GO_ENV) && set -x && gofmt -d $(BENCH_SOURCE)/go | (! grep .) && go -C $(BENCH_SOURCE)/go vet
	"$(JDK)/bin/java" -jar $(JAVA_FORMAT) --dry-run --set-exit-if-changed $(BENCH_JAVA)
	cargo fmt $(BENCH_CRATE) --check
	cargo clippy $(BENCH_CRATE) --target-dir $(RUST_EXAMPLE_BUILD) -- -D warnings
