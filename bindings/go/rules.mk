# The Go binding.

.PHONY: go-tools lint-go test-go runner-go

GO_MODULES := bindings/go bindings/go/neapprom bindings/go/ethdbtest

# conda-forge's Go needs CC and CGO_ENABLED. Go's cache knows nothing of what pkg-config finds, so
# CGO_CPPFLAGS tells it when that has changed.
GO_ENV = stage=$$(realpath $(STAGE)) && \
  found=$$(cat include/neap.h $(STAGE)/lib/pkgconfig/neap.pc | cksum | tr ' ' _) && \
  export CC='$(CC)' CGO_ENABLED=1 GOWORK=off \
    PKG_CONFIG_PATH="$$stage/lib/pkgconfig" LD_LIBRARY_PATH="$$stage/lib" \
    CGO_CPPFLAGS="-DNEAP_STAGE_$$found"

go-tools:
	@tools/setup go pkg-config

lint-go: stage go-tools
	@tools/setup $(CLANG_FORMAT) shellcheck
	@$(GO_ENV) && set -x && gofmt -d bindings/go examples/go | (! grep .) && \
	  for module in $(GO_MODULES) examples/go; do \
	    go -C $$module vet ./... && go -C $$module fix -diff ./... || exit; \
	  done
	$(CLANG_FORMAT) --dry-run --Werror bindings/go/*.[ch]
	@# The header that callback.c includes is made by cgo.
	@$(GO_ENV) && mkdir -p $(OUT)/cgo && cgo=$$(realpath $(OUT)/cgo) && set -x && \
	  go -C bindings/go tool cgo -objdir "$$cgo" -- -I. -I../../include \
	    $$(go -C bindings/go list -f '{{join .CgoFiles " "}}')
	$(CC) -std=c23 $(STRICT) -fsyntax-only -Iinclude -Ibindings/go -isystem $(OUT)/cgo \
	  bindings/go/callback.c
	shellcheck -x bindings/go/test-module

# Never from the cache of results, which knows nothing of the library either.
test-go: stage go-tools $(OUT)/archive
	@tools/setup git
	@$(GO_ENV) && set -x && \
	  for module in $(GO_MODULES); do go -C $$module test -race -count=1 . || exit; done && \
	  bindings/go/test-module $(OUT)/archive

runner-go: stage go-tools
	@$(GO_ENV) && runner=$$(realpath $(OUT))/runner-go && set -x && \
	  go -C bindings/go build -buildvcs=false -ldflags '-r $$ORIGIN/stage/lib' -o "$$runner" \
	    ./internal/runner
