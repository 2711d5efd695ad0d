# The C++ binding and the CMake package.

.PHONY: install-cpp uninstall-cpp lint-cpp test-cpp runner-cpp gtest
install: install-cpp
uninstall: uninstall-cpp

CPP_HEADERS := $(patsubst bindings/cpp/%,%,$(wildcard $(addprefix bindings/cpp/, \
  neap.hpp neap/*.hpp neap/detail/*.hpp)))
CPP_CMAKE_FILES := neap-config.cmake neap-config-version.cmake
CPP_TESTS := $(wildcard bindings/cpp/tests/*.cpp)
CPP_PROGRAMS := bindings/cpp/runner/main.cpp examples/cpp/archive.cpp
CPP_ALL_HEADERS := $(CPP_HEADERS:%=bindings/cpp/%) $(wildcard bindings/cpp/[rt]*/*.hpp)
CPP_FLAGS := -std=c++23 $(STRICT) -Wsign-conversion -Wold-style-cast -Ibindings/cpp -Iinclude
# Clang would take the system's C++ library, which need not be the compiler's, and it has no headers
# for the sanitizers.
CPP_TIDY_FLAGS = -fno-caret-diagnostics $(CPP_FLAGS) $$($(CXX) -E -v -x c++ /dev/null 2>&1 | \
  sed -n 's|^ \(/[^ ]*/c++\(/[^ ]*\)\?\)$$|-stdlib++-isystem \1|p') \
  -idirafter "$$($(CXX) -print-file-name=include)"
# The old layout without PIE suits AddressSanitizer under any amount of address randomization.
CPP_SANITIZED := $(CPP_FLAGS) -g1 -D_GLIBCXX_ASSERTIONS -fsanitize=address,undefined \
  -fno-sanitize-recover=all -pthread -no-pie
CPP_STAGED := -L$(STAGE)/lib -lneap '-Wl,-rpath,$$ORIGIN/stage/lib'

install-cpp:
	for file in $(CPP_HEADERS); do \
	  install -Dm644 bindings/cpp/$$file "$$DESTDIR$$PREFIX/include/$$file" || exit; \
	done
	headers=$$(realpath -ms --relative-to="$$LIBDIR/" "$$PREFIX/include" | sed 's/[&|\]/\\&/g'); \
	for file in $(CPP_CMAKE_FILES); do \
	  sed -e 's|@VERSION@|$(VERSION)|; s|@SONAME@|$(SONAME)|' \
	    -e "s|@PRIVATE_LIBS@|$$(sed -n 's/^Libs.private: //p' neap.pc.in)|" \
	    -e "s|@HEADERS_FROM_LIBDIR@|$$headers|" bindings/cpp/cmake/$$file.in | \
	  install -Dm644 /dev/stdin "$$DESTDIR$$LIBDIR/cmake/neap/$$file" || exit; \
	done

uninstall-cpp:
	rm -f $(CPP_HEADERS:%="$$DESTDIR$$PREFIX/include/%") \
	  $(CPP_CMAKE_FILES:%="$$DESTDIR$$LIBDIR/cmake/neap/%")
	for folder in "$$DESTDIR$$PREFIX/include/neap/detail" "$$DESTDIR$$PREFIX/include/neap" \
	  "$$DESTDIR$$LIBDIR/cmake/neap"; do \
	  [ ! -d "$$folder" ] || rmdir --ignore-fail-on-non-empty "$$folder" || exit; \
	done

gtest:
	@tools/setup c++ pkg-config gtest

lint-cpp: gtest
	@tools/setup $(CLANG_FORMAT) $(CLANG_TIDY) shellcheck libcrypto
	$(CLANG_FORMAT) --dry-run --Werror $(CPP_ALL_HEADERS) $(CPP_PROGRAMS) $(CPP_TESTS)
	$(CXX) $(CPP_FLAGS) -fsyntax-only $(CPP_PROGRAMS)
	printf '%s\n' $(CPP_PROGRAMS) $(CPP_TESTS) | \
	  xargs -I{} -P2 $(CLANG_TIDY) --quiet {} -- $(CPP_TIDY_FLAGS)
	shellcheck -x bindings/cpp/tests/package

runner-cpp: $(OUT)/runner-cpp
$(OUT)/runner-cpp: bindings/cpp/runner/main.cpp $(CPP_ALL_HEADERS) include/neap.h | stage
	@tools/setup c++
	$(CXX) $(CPP_SANITIZED) $< $(CPP_STAGED) -o $@

# The wrapper lets a test stand in for a library of another version.
$(OUT)/test-cpp: $(CPP_TESTS) $(CPP_ALL_HEADERS) include/neap.h | stage gtest
	$(CXX) $(CPP_SANITIZED) $(CPP_TESTS) $$(pkg-config --cflags --libs gtest_main) \
	  $(CPP_STAGED) -Wl,--wrap=neap_version -o $@

test-cpp: $(OUT)/test-cpp $(OUT)/archive
	@tools/setup cmake
	ASAN_OPTIONS=detect_leaks=1 $< --gtest_brief=1
	bindings/cpp/tests/package $(PROFILE) $(OUT)/archive

include examples/rust/rules.mk
