# make          build build/assent
# make demo     install what is missing, then show one agent at work
# make test     install what is missing, then run the unit and end-to-end tests
# make lint     run the linters and type checkers
# make sanitize run the tests under AddressSanitizer and UBSan
# make bench    run the benchmarks

BUILD ?= build
PYTHON ?= /usr/bin/python3
JOBS ?= $(shell nproc)
CFLAGS ?= -O2 -g

MODULES := base policy approvals sandbox gateway
LIBRARIES := yaml-0.1 libcrypto libmicrohttpd sqlite3 libpq libseccomp jansson libcurl libpcre2-8 cjose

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
# A *_test.c, *_bench.c or *_tool.c file is a program; other C files under tests/ support them.
TEST_PROGRAMS := $(filter %_test.c %_bench.c %_tool.c,$(TEST_SOURCES))
TEST_SUPPORT := $(filter-out $(TEST_PROGRAMS),$(TEST_SOURCES))
programs = $(patsubst %.c,$(BUILD)/%,$(filter %_$(1).c,$(TEST_PROGRAMS)))
C_FILES := $(wildcard $(MAIN)) $(SOURCES) $(TEST_SOURCES)
HEADERS := $(call find,$(MODULES) tests,*.h)
WEB_FILES := $(sort $(wildcard web-ui/*/*.css web-ui/*/*.js web-ui/*/*.svg))
NODE := node_modules/.bin/node

.PHONY: all demo test sanitize lint bench format clean unit store-unit e2e postgresql browser test-programs tidy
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
	@sed -n 's|^FILE_EMBED(.*"\(.*\)").*|$@: \1|p' $< >> $(@:.o=.d)

# The list of the dashboard's files, for gateway/web/web.c. Their folders tell when one has gone.
$(BUILD)/web_files.inc: $(WEB_FILES) $(sort $(dir $(WEB_FILES)))
	@mkdir -p $(@D)
	@echo "#define WEB_VERSION \"$$(sha256sum $(WEB_FILES) | sha256sum | cut -c1-12)\"" > $@
	@printf '%s\n' $(WEB_FILES:web-ui/%=%) | \
		awk '{ printf "WEB_FILE(web_file_%d, \"%s\")\n", NR, $$0 }' >> $@

$(BUILD)/gateway/web/web.o: $(BUILD)/web_files.inc
$(BUILD)/gateway/web/web.o $(BUILD)/gateway/web/web.tidy: LANGUAGE += -I$(BUILD)

$(BUILD)/tests/%: $(BUILD)/tests/%.o $(BUILD)/libtests.a $(BUILD)/libassent.a
	@$(LINK) -o $@ $^ $(LDLIBS) -lcmocka

demo:
	@scripts/install-packages build
	@$(MAKE) --no-print-directory -j$(JOBS) all
	@examples/demo/run $(BUILD)/assent

test:
	@scripts/install-packages build test
	@scripts/install-node-packages
	@$(MAKE) --no-print-directory -j$(JOBS) all test-programs
	@$(MAKE) --no-print-directory unit
	@$(MAKE) --no-print-directory e2e
	@$(MAKE) --no-print-directory browser

test-programs: $(call programs,test) $(call programs,tool) $(call programs,bench)

unit: $(call programs,test)
store-unit: $(filter $(BUILD)/tests/unit/approvals/%,$(call programs,test))
unit store-unit:
	@set -e; for program in $^; do echo "$$program"; "$$program"; done

e2e: all $(call programs,tool)
	ASSENT_TEST_DATABASE=$${ASSENT_TEST_DATABASE:-sqlite} ASSENT_BUILD=$(abspath $(BUILD)) \
		$(PYTHON) -m pytest tests/e2e $(PYTEST_FLAGS)

# The store's tests and the end-to-end tests again, on a PostgreSQL server that lasts for the run.
postgresql:
	@$(PYTHON) tests/e2e/postgres.py $(MAKE) --no-print-directory store-unit e2e

browser: all
	ASSENT_BUILD=$(abspath $(BUILD)) $(NODE) --test --test-concurrency=1 tests/browser/*.test.js

sanitize:
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/sanitize SANITIZE=address,undefined \
		CFLAGS='-O1 -g' test

bench:
	@scripts/install-packages build test
	@$(MAKE) --no-print-directory -j$(JOBS) all $(call programs,bench)
	@set -e; for program in $(call programs,bench); do "$$program"; done
	@set -e; for script in $(call find,tests,*_bench.py); do \
		ASSENT_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests/e2e $(PYTHON) "$$script"; done
	@scripts/install-node-packages
	@ASSENT_BUILD=$(abspath $(BUILD)) $(NODE) tests/bench/dashboard_bench.js

lint:
	@scripts/install-packages build lint
	@scripts/install-node-packages
	@clang-format --dry-run --Werror $(C_FILES) $(HEADERS)
	$(PYTHON) -m flake8
	$(PYTHON) -m mypy --strict --cache-dir=$(BUILD)/mypy $(call find,$(MODULES) examples,*.py)
	$(NODE) node_modules/eslint/bin/eslint.js --max-warnings=0
	$(NODE) node_modules/typescript/bin/tsc --project web-ui
	shellcheck $$(grep -rlE '^#!.*(/| )(ba)?sh$$' .ci scripts examples tests)
	@$(MAKE) --no-print-directory -k -j$(JOBS) tidy

tidy: $(patsubst %.c,$(BUILD)/%.tidy,$(C_FILES))

$(BUILD)/%.tidy: %.c $(BUILD)/%.o .clang-tidy
	@echo "TIDY $<"
	@clang-tidy --quiet $< -- $(LANGUAGE) > $@ 2>&1 || { cat $@; exit 1; }

format:
	@clang-format -i $(C_FILES) $(HEADERS)

clean:
	rm -rf $(BUILD)

-include $(patsubst %.c,$(BUILD)/%.d,$(C_FILES))
