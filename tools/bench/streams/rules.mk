# The benchmark's program for Kafka Streams. It adds to the project's Makefile:
#
# make -f Makefile -f tools/bench/streams/rules.mk bench-streams

STREAMS_OUT := $(abspath $(OUT))/bench/streams
STREAMS_BENCH := $(wildcard tools/bench/streams/*.java)
STREAMS_SOURCES := $(STREAMS_BENCH) $(wildcard bindings/java/streams/src/main/java/dev/neap/streams/*.java) \
  bindings/java/streams/src/test/java/dev/neap/streams/Task.java
# The version of rocksdbjni is the one that Kafka asks for.
KAFKA_JARS := $(abspath $(BUILD))/kafka-streams.classpath

.PHONY: bench-streams bench-streams-classes lint-bench-streams

$(KAFKA_JARS): bindings/java/streams/pom.xml
	@tools/setup javac mvn
	$(MAVEN_BUILD) --quiet --projects streams --also-make -DincludeScope=provided \
	  "-Dmdep.outputFile=$@" compile $(MAVEN_COPY:copy=build-classpath)
	@touch $@

bench-streams-classes: $(JAVA_OUT)/include/dev_neap_Jni.h $(KAFKA_JARS)
	rm -rf $(STREAMS_OUT)
	$(JAVAC) -cp "$(JAVA_OUT)/classes:$$(cat $(KAFKA_JARS))" -d $(STREAMS_OUT) $(STREAMS_SOURCES)

# A script that starts the JDK which compiled the classes.
bench-streams: bench-streams-classes $(JAVA_LIBRARY)
	cp -r $(JAVA_OUT)/native/. $(STREAMS_OUT)/dev/neap
	printf '#!/bin/sh\nexec "%s" %s -cp "%s:%s:%s" dev.neap.streams.StoreBench "$$@"\n' \
	  "$(JDK)/bin/java" '--enable-native-access=ALL-UNNAMED -Dslf4j.internal.verbosity=error' \
	  "$(STREAMS_OUT)" "$(abspath $(JAVA_OUT))/classes" "$$(cat $(KAFKA_JARS))" | \
	  install /dev/stdin $(STREAMS_OUT)/launch

lint-bench-streams: bench-streams-classes $(JAVA_FORMAT)
	"$(JDK)/bin/java" -jar $(JAVA_FORMAT) --dry-run --set-exit-if-changed $(STREAMS_BENCH)
