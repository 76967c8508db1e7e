VERSION := 0.1.0
BUILD ?= build
PREFIX ?= /usr/local
FUZZ_SECONDS ?= 60
FUZZ_LIMIT ?= -max_total_time=$(FUZZ_SECONDS)
JOBS ?= $(shell nproc)
# Debian's own, which is the one that sees Debian's pytest and mypy.
PYTHON ?= /usr/bin/python3

BUILD_PACKAGES := gcc libc6-dev pkg-config libuv1-dev libmicrohttpd-dev libcurl4-openssl-dev \
	libjansson-dev libyaml-dev libgnutls28-dev libxxhash-dev libpcre2-dev
CLUSTER_PACKAGES := $(BUILD_PACKAGES) python3 python3-yaml openssl
TEST_PACKAGES := $(CLUSTER_PACKAGES) libcmocka-dev python3-pytest python3-pytest-xdist curl git umoci
FUZZ_PACKAGES := $(BUILD_PACKAGES) libcmocka-dev clang libclang-rt-dev
LINT_PACKAGES := $(BUILD_PACKAGES) libcmocka-dev clang-format clang-tidy shellcheck mypy

LIBRARIES := libuv libmicrohttpd libcurl jansson yaml-0.1 gnutls libxxhash libpcre2-8
LANGUAGE := -std=c17 -D_GNU_SOURCE -I. -DMUSTER_VERSION='"$(VERSION)"'
WARNINGS := -Wall -Wextra -Werror -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla
HARDENING := -D_FORTIFY_SOURCE=2 -fstack-protector-strong -fstack-clash-protection -fPIE
SANITIZERS := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
CFLAGS ?= -O2 -g
# Deferred, so that `make demo` can install pkg-config before anything asks it.
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(shell pkg-config --cflags $(LIBRARIES)) -MMD -MP
LINK_LIBRARIES = $(shell pkg-config --libs $(LIBRARIES)) -lm

ALL_SOURCES := $(sort $(shell find pkg scheduler extender -name '*.c' 2>/dev/null))
TEST_SOURCES := $(filter %_test.c,$(ALL_SOURCES))
# Folders named `testing` hold what several tests share.
TEST_SUPPORT := $(foreach f,$(filter-out %_test.c,$(ALL_SOURCES)),$(if $(findstring /testing/,$f),$f))
FUZZ_SOURCES := $(filter %_fuzz.c,$(ALL_SOURCES))
SOURCES := $(filter-out $(TEST_SOURCES) $(TEST_SUPPORT) $(FUZZ_SOURCES),$(ALL_SOURCES))
UNIT_TESTS := $(TEST_SOURCES:%.c=$(BUILD)/test/%)
HEADERS := $(sort $(shell find pkg scheduler extender -name '*.h' 2>/dev/null))

# A second make, so that it starts only once the packages are there.
IN_PARALLEL = $(MAKE) --no-print-directory --silent $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS))
RUFF = "$$(e2e/setup/ruff.sh)/ruff"
export MUSTER_BINARY ?= $(abspath $(BUILD)/muster)

.PHONY: all unit-tests libraries demo bench bench-scale bench-backlog bench-replay faults \
	seeds planted-bugs test test-quick test-sanitized fuzz fuzzers lint format clean \
	manifests lint-c-format lint-c lint-python lint-shell install uninstall dist image build-packages
.SECONDARY:
all: $(BUILD)/muster
unit-tests: $(UNIT_TESTS)

$(BUILD)/muster: $(SOURCES:%.c=$(BUILD)/release/%.o)
	$(CC) $(CFLAGS) -pie -Wl,-z,relro,-z,now $(LDFLAGS) -o $@ $^ $(LINK_LIBRARIES)

libraries:
	@pkg-config --print-errors --short-errors --exists $(LIBRARIES) || { \
		echo "Muster cannot be built yet. On Debian: apt-get install $(BUILD_PACKAGES)"; \
		exit 1; } >&2

$(BUILD)/release/%.o: %.c | libraries
	@mkdir -p $(@D)
	$(COMPILE) $(HARDENING) $(CFLAGS) -c -o $@ $<

$(BUILD)/test/%.o: %.c | libraries
	@mkdir -p $(@D)
	$(COMPILE) $(SANITIZERS) -c -o $@ $<

$(BUILD)/test/libmuster.a: $(patsubst %.c,$(BUILD)/test/%.o,$(filter-out extender/main.c,$(SOURCES)) $(TEST_SUPPORT))
	rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/test/%_test: $(BUILD)/test/%_test.o $(BUILD)/test/libmuster.a
	$(CC) $(SANITIZERS) -o $@ $^ $(LINK_LIBRARIES) -lcmocka

$(BUILD)/test/%_fuzz: $(BUILD)/test/%_fuzz.o $(BUILD)/test/libmuster.a
	$(CC) $(SANITIZERS) -fsanitize=fuzzer -o $@ $^ $(LINK_LIBRARIES)

$(BUILD)/test/muster: $(BUILD)/test/extender/main.o $(BUILD)/test/libmuster.a
	$(CC) $(SANITIZERS) -o $@ $^ $(LINK_LIBRARIES)

fuzzers: $(FUZZ_SOURCES:%.c=$(BUILD)/test/%)

fuzz:
	@e2e/setup/packages.sh $(FUZZ_PACKAGES)
	@+$(IN_PARALLEL) fuzzers CC=clang BUILD=$(BUILD)/fuzz SANITIZERS='$(SANITIZERS) -fsanitize=fuzzer-no-link'
	@for name in $(FUZZ_SOURCES:%.c=%); do \
		target=$(BUILD)/fuzz/test/$$name; \
		mkdir -p $$target.corpus && \
		$$target $(FUZZ_LIMIT) -timeout=20 -max_len=8192 -artifact_prefix=$$target- \
			$$target.corpus $$(test -d $$name.seeds && echo $$name.seeds) 2>$$target.log \
			|| { tail -n 60 $$target.log; exit 1; }; \
		echo "$$name: $$(tail -n 1 $$target.log)"; \
	done

build-packages:
	@echo $(BUILD_PACKAGES)

install: $(BUILD)/muster
	install -D $< "$(DESTDIR)$(PREFIX)/bin/muster"
	ln -sf muster "$(DESTDIR)$(PREFIX)/bin/kubectl-muster"

uninstall:
	rm -f "$(DESTDIR)$(PREFIX)/bin/muster" "$(DESTDIR)$(PREFIX)/bin/kubectl-muster"

dist:
	@mkdir -p $(BUILD)
	deploy/source-archive.sh muster-$(VERSION) >$(BUILD)/dist.partial
	mv $(BUILD)/dist.partial $(BUILD)/muster-$(VERSION).tar.gz

image: $(BUILD)/muster
	deploy/image/archive.sh $< $(BUILD)/muster-$(VERSION).oci.tar

manifests:
	@mkdir -p $(BUILD)
	deploy/render-manifests.sh >$(BUILD)/manifests.yaml
	mv $(BUILD)/manifests.yaml deploy/manifests/muster.yaml

demo bench bench-scale bench-backlog bench-replay faults:
	@e2e/setup/packages.sh $(CLUSTER_PACKAGES)
	@+$(IN_PARALLEL) all
	@$(PYTHON) -m e2e.$(subst -,.,$@) $(ARGS)

seeds planted-bugs:
	@e2e/setup/packages.sh $(BUILD_PACKAGES) libcmocka-dev python3
	@$(PYTHON) -m e2e.planted$(if $(filter seeds,$@),.sweep) $(ARGS)

test-quick: SELECTION := -m quick
test-sanitized: MUSTER_BINARY := $(abspath $(BUILD)/test/muster)
test-sanitized: SANITIZED := $(BUILD)/test/muster
test test-quick test-sanitized:
	@e2e/setup/packages.sh $(TEST_PACKAGES)
	@e2e/setup/kubernetes.sh >/dev/null
	@e2e/setup/prometheus.sh >/dev/null
	@e2e/setup/helm.sh >/dev/null
	@+$(IN_PARALLEL) $(or $(SANITIZED),all unit-tests)
	@$(PYTHON) -m e2e.suite $(if $(SANITIZED),,$(UNIT_TESTS)) -- $(SELECTION) $(ARGS)

lint:
	@e2e/setup/packages.sh $(LINT_PACKAGES)
	@e2e/setup/ruff.sh >/dev/null
	@+$(IN_PARALLEL) --keep-going --output-sync lint-c-format lint-python lint-shell lint-c
	@echo "lint: clean"

lint-c-format:
	clang-format --dry-run --Werror $(ALL_SOURCES) $(HEADERS)

lint-c: $(ALL_SOURCES:%.c=$(BUILD)/tidy/%.ok)

# The output is shown only on failure: otherwise it just counts the system headers' warnings.
$(BUILD)/tidy/%.ok: %.c $(HEADERS) .clang-tidy
	@mkdir -p $(@D)
	clang-tidy --quiet $< -- $(LANGUAGE) $(shell pkg-config --cflags $(LIBRARIES)) >$@.log 2>&1 \
		|| { cat $@.log; exit 1; }
	mv $@.log $@

lint-python:
	$(RUFF) check --quiet e2e
	$(RUFF) format --quiet --diff e2e
	$(PYTHON) -m mypy --no-error-summary

lint-shell:
	shellcheck .ci/run $(shell find e2e deploy -name '*.sh')

format:
	@e2e/setup/packages.sh clang-format
	@clang-format -i $(ALL_SOURCES) $(HEADERS)
	@$(RUFF) check --quiet --select I --fix e2e
	@$(RUFF) format --quiet e2e

clean:
	rm -rf $(BUILD)

-include $(ALL_SOURCES:%.c=$(BUILD)/release/%.d) $(ALL_SOURCES:%.c=$(BUILD)/test/%.d)
