# The Rust demo, which is a crate of its own.

.PHONY: lint-rust-example test-rust-example
lint: lint-rust-example
test: test-rust-example

RUST_EXAMPLE_BUILD := $(BUILD)/rust-example

# The demo starts from the versions that the engine is tested with.
examples/rust/Cargo.lock: Cargo.lock
	cp $< $@

lint-rust-example: examples/rust/Cargo.lock
	@tools/setup rustfmt clippy shellcheck
	cargo fmt --manifest-path examples/rust/Cargo.toml --check
	cargo clippy --manifest-path examples/rust/Cargo.toml --target-dir $(RUST_EXAMPLE_BUILD) \
	  -- -D warnings
	shellcheck -x examples/rust/test

test-rust-example: examples/rust/Cargo.lock
	@tools/setup git
	@$(MAKE) -s PROFILE=$(TEST_PROFILE) $(BUILD)/$(TEST_PROFILE:dev=debug)/archive
	examples/rust/test $(RUST_EXAMPLE_BUILD) $(BUILD)/$(TEST_PROFILE:dev=debug)/archive
