# The toolchain is installed on first use; see tools/with-env.
ENV := tools/with-env environment.yml
WITH_KAFKA := jars=$$(tools/kafka-jars 4.3.1) && ANTIPODE_KAFKA_JARS=$$jars $(ENV)

.PHONY: build demo test test-all bench format lint configure-release configure-sanitize
.NOTPARALLEL:

build: configure-release
	$(ENV) cmake --build --preset release --target antipode

demo: build
	build/release/antipode demo

test: configure-release configure-sanitize
	$(ENV) cmake --build --preset release
	$(WITH_KAFKA) ctest --preset release -L unit
	$(ENV) cmake --build --preset sanitize
	$(WITH_KAFKA) ctest --preset sanitize -L unit
	$(WITH_KAFKA) ctest --preset release -L integration -LE slow

test-all: test
	$(WITH_KAFKA) ctest --preset release -L slow

bench: configure-release
	$(ENV) cmake --build --preset release --target antipode antipode_bench
	$(WITH_KAFKA) build/release/benchmarks/antipode_bench $(ARGS)

# FILES narrows these two to some files or folders.
format lint:
	tools/$@ $(FILES)

configure-release configure-sanitize: configure-%:
	$(ENV) cmake --preset $* --log-level=WARNING
