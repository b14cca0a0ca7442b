# make          build build/assent
# make demo     install what is missing, then show one agent at work
# make test     install what is missing, then run the unit, end-to-end and browser tests
# make test-slow run the few tests that spend their time in other programs or in repeats
# make test-all both, with every test on each database and each kind of host
# make lint     run the linters and type checkers
# make sanitize run the tests under AddressSanitizer and UBSan; `make sanitize-all` runs all of them
# make races    run mixed traffic under ThreadSanitizer
# make soak     run the tests of endurance at full size
# make bench    run the benchmarks
# make install  install under PREFIX (/usr/local), within DESTDIR
# make deb      install what is missing, then build a Debian package
# make fuzz     run each fuzz target for five minutes; `make fuzz-seeds` is the short form

BUILD ?= build
PYTHON ?= /usr/bin/python3
JOBS ?= $(shell nproc)
CFLAGS ?= -O2 -g

MODULES := base policy approvals sandbox gateway
LIBRARIES := yaml-0.1 libcrypto libssl libmicrohttpd gnutls sqlite3 libpq libseccomp jansson \
	libcurl libpcre2-8 cjose zlib

WARNINGS := -Wall -Wextra -Werror -Wformat=2 -Wshadow -Wconversion -Wno-sign-conversion \
	-Wstrict-prototypes -Wmissing-prototypes -Wvla -Wimplicit-fallthrough
HARDENING := -fPIE -fstack-protector-strong -fstack-clash-protection -ftrivial-auto-var-init=zero
ifdef SANITIZE
HARDENING += -fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer
else
HARDENING += -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3
endif

# Asked for on first use, so that the targets which install the libraries work without them.
LIBRARY_CFLAGS = $(eval LIBRARY_CFLAGS := $(shell pkg-config --cflags $(LIBRARIES)))$(LIBRARY_CFLAGS)
LANGUAGE = -std=c11 -D_GNU_SOURCE -I. -pthread $(LIBRARY_CFLAGS)
LINK = $(CC) $(HARDENING) $(CFLAGS) -pie -pthread -Wl,-z,relro,-z,now,-z,noexecstack,--as-needed \
	$(LDFLAGS)
LDLIBS = $(shell pkg-config --libs $(LIBRARIES)) -lm

find = $(sort $(shell find $(wildcard $(1)) -name '$(2)' -not -path '*/node_modules/*'))
objects = $(patsubst %.c,$(BUILD)/%.o,$(1))

MAIN := gateway/main.c
SOURCES := $(filter-out $(MAIN),$(call find,$(MODULES),*.c))
TEST_SOURCES := $(call find,tests,*.c)
# A *_test.c, *_bench.c, *_tool.c or *_fuzz.c is a program; other C files under tests/ support them.
TEST_PROGRAMS := $(filter %_test.c %_bench.c %_tool.c %_fuzz.c,$(TEST_SOURCES))
SHIMS := $(patsubst %.c,$(BUILD)/%.so,$(filter %_shim.c,$(TEST_SOURCES)))
TEST_SUPPORT := $(filter-out $(TEST_PROGRAMS) %_shim.c,$(TEST_SOURCES))
programs = $(patsubst %.c,$(BUILD)/%,$(filter %_$(1).c,$(TEST_PROGRAMS)))
C_FILES := $(wildcard $(MAIN)) $(SOURCES) $(TEST_SOURCES)
HEADERS := $(call find,$(MODULES) tests,*.h)
WEB_FILES := $(sort $(wildcard web-ui/*/*.css web-ui/*/*.js web-ui/*/*.svg))
NODE := node_modules/.bin/node
PARTS = unit e2e postgresql $(if $(QUICK),browser-quick,browser)
# More workers than cores, since a test spends part of its time waiting.
WORKERS ?= $(shell expr $(JOBS) + 2)
PYTEST = ASSENT_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest -q --numprocesses=$(WORKERS)

.PHONY: test-slow all demo test test-all sanitize sanitize-all races soak lint bench format clean
.PHONY: sanitize-build races-build test-setup test-programs unit store-unit e2e postgresql tidy
.PHONY: postgresql-unit postgresql-e2e browser browser-quick browser-slow browser-phone
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/assent

# From the objects, since an archive would hide that two of them define one name.
$(BUILD)/assent: $(call objects,$(MAIN) $(SOURCES))
	@echo "LINK $@"
	@$(LINK) -o $@ $^ $(LDLIBS)

$(BUILD)/libassent.a: $(call objects,$(SOURCES))
$(BUILD)/libtests.a: $(call objects,$(TEST_SUPPORT))
$(BUILD)/%.a:
	@rm -f $@
	@$(AR) rcs $@ $^

# Each object depends on its headers, and on the files that FILE_EMBED builds into it.
$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(CC) $(LANGUAGE) $(WARNINGS) $(HARDENING) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<
	@sed -n 's|^FILE_EMBED(.*"\(.*\)").*|$@: \1\n\1:|p' $< >> $(@:.o=.d)

# The list of the dashboard's files, for gateway/api/dashboard.c. Their folders tell when one has gone.
$(BUILD)/web_files.inc: $(WEB_FILES) $(sort $(dir $(WEB_FILES)))
	@mkdir -p $(@D)
	@echo "#define WEB_VERSION \"$$(sha256sum $(WEB_FILES) | sha256sum | cut -c1-12)\"" > $@
	@printf '%s\n' $(WEB_FILES:web-ui/%=%) | \
		awk '{ printf "WEB_FILE(web_file_%d, \"%s\")\n", NR, $$0 }' >> $@

$(BUILD)/gateway/api/dashboard.o: $(BUILD)/web_files.inc
$(BUILD)/gateway/api/dashboard.o $(BUILD)/gateway/api/dashboard.tidy: LANGUAGE += -I$(BUILD)

# There are over a hundred of these, and gold links each several times faster.
TEST_LINKER := $(if $(shell command -v ld.gold),-fuse-ld=gold)
$(BUILD)/tests/%: $(BUILD)/tests/%.o $(BUILD)/libtests.a $(BUILD)/libassent.a
	@$(LINK) $(TEST_LINKER) -o $@ $^ $(LDLIBS) -lcmocka

# Preloaded ahead of any sanitizer, and so built without one.
$(BUILD)/%_shim.so: %_shim.c
	@mkdir -p $(@D)
	@$(CC) $(LANGUAGE) $(WARNINGS) -O2 -fno-builtin -shared -fPIC -o $@ $<

demo:
	@scripts/install-packages build
	@$(MAKE) --no-print-directory -j$(JOBS) all
	@examples/demo/run $(BUILD)/assent

test-setup:
	@scripts/install-packages build test
	@scripts/install-node-packages
	@$(MAKE) --no-print-directory -j$(JOBS) all test-programs

test: QUICK := --quick
test-slow: QUICK := --quick -m slow
test-slow: PARTS = e2e postgresql-e2e browser-slow browser-phone
test test-slow test-all: test-setup
	@$(PYTHON) tests/e2e/support/hosts.py
	@ASSENT_TEST_DATABASE=sqlite scripts/run-parts $(BUILD)/logs/$@ '$(PARTS)' \
		$(MAKE) --no-print-directory QUICK='$(QUICK)'

test-programs: $(call programs,test) $(call programs,tool) $(call programs,bench) $(SHIMS)

unit: $(call programs,test)
store-unit: $(filter $(BUILD)/tests/unit/approvals/% $(BUILD)/tests/unit/gateway/notify/%, \
	$(call programs,test))
unit store-unit:
	@set -e; for program in $^; do echo "$$program"; "$$program"; done

# On SQLite, with the tests of several nodes too, unless ASSENT_TEST_DATABASE names one database.
# A file stays with one worker, so that what its tests share is made once.
e2e: all $(call programs,tool) $(SHIMS)
	$(PYTEST) --dist=loadfile $(QUICK) $(PYTEST_FLAGS)

# The store's tests and the end-to-end tests again, on a PostgreSQL server that lasts for the run.
postgresql postgresql-unit postgresql-e2e:
	@$(PYTHON) tests/e2e/support/postgres.py $(MAKE) --no-print-directory -j1 \
		$(if $(filter %-e2e,$@),,store-unit) $(if $(filter %-unit,$@),,e2e) \
		PYTEST_FLAGS='--dist=load $(PYTEST_FLAGS)'

# Each browser test runs at a laptop's width and at a phone's. `make test` has the first pass of a few.
BROWSER_TESTS := $(wildcard tests/browser/*.test.js)
QUICK_BROWSER_TESTS := $(patsubst %,tests/browser/%.test.js,deciding \
	activity-search compare invisible patch standing)
NODE_TEST = ASSENT_BUILD=$(abspath $(BUILD)) AXE=1 $(NODE) --test --test-reporter=spec \
	--experimental-test-isolation=none
browser: browser-quick browser-slow browser-phone
browser-quick: all
	$(NODE_TEST) $(QUICK_BROWSER_TESTS)
browser-slow: all
	$(NODE_TEST) $(filter-out $(QUICK_BROWSER_TESTS),$(BROWSER_TESTS))
browser-phone: all
	WIDTH=390 $(NODE_TEST) $(filter-out %/firefox.test.js,$(BROWSER_TESTS))

SANITIZED = --no-print-directory BUILD=$(BUILD)/sanitize SANITIZE=address,undefined CFLAGS='-O1 -g1'
sanitize-build:
	@$(MAKE) $(SANITIZED) test-setup

# These try the kernel, other programs and the docs, on paths of ours that other tests take too.
UNSANITIZED_TESTS := tests/lint tests/e2e/drafts/test_real_tasks.py \
	$(patsubst %,tests/e2e/sandbox/test_%.py,real_work sandbox_confinement sandbox_programs)
sanitize: test-setup
	@ASSENT_ROUTINE_BUILD=$(abspath $(BUILD)) $(MAKE) $(SANITIZED) \
		PARTS='unit e2e postgresql-unit' PYTEST_FLAGS='$(UNSANITIZED_TESTS:%=--ignore=%)' test

sanitize-all:
	@$(MAKE) $(SANITIZED) test-all

races-build:
	@scripts/install-packages build test
	@$(MAKE) --no-print-directory -j$(JOBS) BUILD=$(BUILD)/races SANITIZE=thread CFLAGS='-O1 -g1' all

# ThreadSanitizer refuses the address space that newer kernels lay out at random. It also starts a
# thread in each child, which then cannot make a user namespace: hence a gateway that runs as root.
races: races-build
	ASSENT_BUILD=$(abspath $(BUILD))/races setarch -R $(PYTHON) -m pytest \
		-k 'long_use or draft_traffic or three_nodes or (at_once_leave_nothing or test_inspection or test_relay) and as_root'

SEED ?= 1
soak: test-setup
	ASSENT_BUILD=$(abspath $(BUILD)) ASSENT_SOAK=$(SEED) $(PYTHON) -m pytest -s \
		-k 'endurance or test_crowding or test_nodes'
	@$(MAKE) --no-print-directory races

bench:
	@scripts/install-packages build test
	@$(MAKE) --no-print-directory -j$(JOBS) all $(call programs,bench)
	@set -e; for program in $(call programs,bench); do "$$program"; done
	@set -e; for script in $(call find,tests,*_bench.py); do \
		ASSENT_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests/e2e/support $(PYTHON) "$$script"; done
	@scripts/install-node-packages
	@set -e; for script in $(call find,tests,*_bench.js); do \
		ASSENT_BUILD=$(abspath $(BUILD)) $(NODE) "$$script"; done

lint:
	@scripts/install-packages build lint
	@scripts/install-node-packages
	@clang-format --dry-run --Werror $(C_FILES) $(HEADERS)
	$(PYTHON) scripts/check_includes.py
	$(PYTHON) -m flake8
	$(PYTHON) -m mypy --strict --cache-dir=$(BUILD)/mypy $(call find,$(MODULES) examples scripts,*.py)
	$(NODE) node_modules/eslint/bin/eslint.js --max-warnings=0
	$(NODE) node_modules/typescript/bin/tsc --project web-ui
	shellcheck $$(grep -rlE '^#!.*(/| )(ba)?sh$$' .ci scripts examples tests)
	@$(MAKE) --no-print-directory -k -j$(JOBS) tidy

tidy: $(patsubst %.c,$(BUILD)/%.tidy,$(C_FILES))

# The analyzer leaves a function after this many steps along its paths. Its own default is 225000,
# and nearly all of its time goes to the functions whose paths it cannot exhaust either way.
ANALYZER_STEPS ?= 40000

$(BUILD)/%.tidy: %.c $(BUILD)/%.o .clang-tidy
	@echo "TIDY $<"
	@clang-tidy --quiet $< -- $(LANGUAGE) -Xclang -analyzer-config \
		-Xclang max-nodes=$(ANALYZER_STEPS) > $@ 2>&1 || { cat $@; exit 1; }

format:
	@clang-format -i $(C_FILES) $(HEADERS)

clean:
	rm -rf $(BUILD)

include tests/fuzz/fuzz.mk packaging/packaging.mk
-include $(patsubst %.c,$(BUILD)/%.d,$(C_FILES))
