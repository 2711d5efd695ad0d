# The Java binding.
#
# make jar           builds the jar, with its sources and Javadoc, and installs it in the local Maven repository
# make jar-streams   does so for the Kafka Streams stores as well

.PHONY: jar jar-streams lint-java test-java runner-java

JAVA_OUT := $(OUT)/java
JAVA_MAIN := $(shell find bindings/java/neap/src/main -name '*.java')
JAVA_RUNNER := $(shell find bindings/java/runner -name '*.java')
JAVA_ALL := $(shell find bindings/java examples/java -name '*.java')
JAVA_GLUE := $(wildcard bindings/java/neap/src/main/c/*.[ch])
JAVA_LIBRARY := $(JAVA_OUT)/native/$(shell uname -s)-$(shell uname -m)/libneap-jni.so
JAVA_FORMAT_VERSION := 2.0.0
JAVA_FORMAT := $(BUILD)/google-java-format-$(JAVA_FORMAT_VERSION)-all-deps.jar

# The JDK may be installed only as a recipe runs, so the shell looks for it.
JDK = $${JAVA_HOME:-$$(dirname "$$(dirname "$$(realpath "$$(command -v javac)")")")}
JAVAC = "$(JDK)/bin/javac" --release 25 -Xlint:all -Werror
MAVEN = JAVA_HOME="$(JDK)" mvn --batch-mode --no-transfer-progress
MAVEN_COPY := org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy
MAVEN_BUILD = $(MAVEN) -f bindings/java "-Dneap.out=$(abspath $(JAVA_OUT))"
# Not pedantic, as the glue's macros use GNU C. A native method that Java lacks has no prototype.
JNI_FLAGS = -std=gnu23 $(filter-out -Wpedantic,$(STRICT)) -Wmissing-prototypes -Iinclude \
  -isystem $(JAVA_OUT)/include -isystem "$(JDK)/include" -isystem "$(JDK)/include/linux"
# What the JVM says of JNI and of native access, and what Surefire says of output that it has hidden.
JNI_WARNINGS := WARNING in native|WARNING: JNI|WARNING: .*(restricted|native access)|Warning: |Corrupted

# The classes that the runner uses, and the headers that the glue must agree with.
$(JAVA_OUT)/include/dev_neap_Jni.h: $(JAVA_MAIN)
	@tools/setup javac
	rm -rf $(JAVA_OUT)/classes
	$(JAVAC) -Xdoclint:all/protected,-missing -d $(JAVA_OUT)/classes -h $(@D) $(JAVA_MAIN)

# It exports the native methods alone, and stays mapped, as a thread's end runs code in it.
$(JAVA_LIBRARY): $(JAVA_GLUE) $(JAVA_OUT)/include/dev_neap_Jni.h $(OUT)/libneap-sealed.a | stage
	@mkdir -p $(@D)
	$(CC) $(JNI_FLAGS) -O2 -fPIC -fvisibility=hidden -shared $(filter %.c,$(JAVA_GLUE)) \
	  $(STAGE)/lib/libneap.a $$(sed -n 's/^Libs.private: //p' neap.pc.in) \
	  -Wl,--exclude-libs,ALL,-z,defs,-z,nodelete -o $@

jar: $(JAVA_LIBRARY)
	@tools/setup mvn
	$(MAVEN_BUILD) --quiet --projects neap --also-make -Dmaven.test.skip install
	@echo Installed dev.neap:neap:$(VERSION), which is also $(JAVA_OUT)/neap/neap-$(VERSION).jar

jar-streams: $(JAVA_LIBRARY)
	@tools/setup mvn
	$(MAVEN_BUILD) --quiet --projects streams --also-make -Dmaven.test.skip install
	@echo Installed dev.neap:neap-kafka-streams:$(VERSION) and dev.neap:neap:$(VERSION)

$(JAVA_FORMAT):
	@tools/setup javac mvn
	$(MAVEN) --quiet $(MAVEN_COPY) \
	  -Dartifact=com.google.googlejavaformat:google-java-format:$(JAVA_FORMAT_VERSION):jar:all-deps \
	  "-DoutputDirectory=$(abspath $(@D))"

lint-java: $(JAVA_OUT)/include/dev_neap_Jni.h $(JAVA_FORMAT)
	@tools/setup $(CLANG_FORMAT) $(CLANG_TIDY) shellcheck
	"$(JDK)/bin/java" -jar $(JAVA_FORMAT) --dry-run --set-exit-if-changed $(JAVA_ALL)
	$(CLANG_FORMAT) --dry-run --Werror $(JAVA_GLUE)
	$(CLANG_TIDY) --quiet --header-filter=bindings/java/ $(filter %.c,$(JAVA_GLUE)) -- \
	  -fno-caret-diagnostics $(JNI_FLAGS)
	shellcheck -x bindings/java/test-jar bindings/java/runner/launch

# It installs nothing, so that a jar from `make jar` is never replaced by an unoptimized one.
test-java: $(JAVA_LIBRARY) $(OUT)/archive
	@tools/setup mvn
	$(MAVEN_BUILD) verify >$(JAVA_OUT)/test.log 2>&1; status=$$?; cat $(JAVA_OUT)/test.log; exit $$status
	! grep -E '$(JNI_WARNINGS)' $(JAVA_OUT)/test.log
	PATH="$(JDK)/bin:$$PATH" bindings/java/test-jar $(JAVA_OUT)/neap/neap-$(VERSION).jar $(OUT)/archive

runner-java: $(OUT)/runner-java
$(OUT)/runner-java: bindings/java/runner/launch $(JAVA_RUNNER) $(JAVA_LIBRARY)
	rm -rf $(JAVA_OUT)/runner
	$(JAVAC) -cp $(JAVA_OUT)/classes -d $(JAVA_OUT)/runner $(JAVA_RUNNER)
	cp -r $(JAVA_OUT)/native/. $(JAVA_OUT)/runner/dev/neap
	install $< $@
