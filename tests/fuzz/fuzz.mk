# A target is tests/fuzz/NAME_fuzz.c, and its seeds are in tests/fuzz/seeds/NAME/.
#
# Linked like any test, it gets its main() from replay.c. Linked with -fsanitize=fuzzer, it gets
# libFuzzer's.

FUZZ_TARGETS ?= $(patsubst tests/fuzz/%_fuzz.c,%,$(filter %_fuzz.c,$(TEST_PROGRAMS)))
FUZZ_SECONDS ?= 300
FUZZ_MUTATIONS ?= 300

FUZZ_PROGRAMS = $(FUZZ_TARGETS:%=$(BUILD)/tests/fuzz/%_fuzz)
# The warnings are chosen for gcc, and its build checks them.
# Locals start as a pattern: clang 14 refuses zeros, which would also hide one that was never set.
FUZZ_BUILD = BUILD=$(BUILD)/fuzz CC=clang WARNINGS= SANITIZE=address,undefined \
	CFLAGS='-O1 -g -fsanitize=fuzzer-no-link -ftrivial-auto-var-init=pattern' LDFLAGS=-fsanitize=fuzzer

.PHONY: fuzz fuzz-programs fuzz-runs fuzz-seeds

fuzz:
	@scripts/install-packages build fuzz
	@$(MAKE) --no-print-directory -j$(JOBS) $(FUZZ_BUILD) fuzz-programs
	@$(MAKE) --no-print-directory $(FUZZ_BUILD) fuzz-runs

fuzz-programs: $(FUZZ_PROGRAMS)

# The corpus grows from run to run. An input that fails is kept in found/, and ends the run.
fuzz-runs: fuzz-programs
	@set -e; for name in $(FUZZ_TARGETS); do \
		mkdir -p $(BUILD)/corpus/$$name $(BUILD)/found; \
		$(BUILD)/tests/fuzz/$${name}_fuzz -max_total_time=$(FUZZ_SECONDS) -max_len=16384 \
			-len_control=50 -timeout=10 -artifact_prefix=$(BUILD)/found/$$name- \
			$(BUILD)/corpus/$$name tests/fuzz/seeds/$$name; done

# With abort_on_error, replay.c can show the input that a sanitizer objected to.
fuzz-seeds: fuzz-programs
	@set -e; for name in $(FUZZ_TARGETS); do \
		ASAN_OPTIONS=abort_on_error=1 UBSAN_OPTIONS=abort_on_error=1 \
		$(BUILD)/tests/fuzz/$${name}_fuzz $(FUZZ_MUTATIONS) tests/fuzz/seeds/$$name/*; done

test-programs: fuzz-programs
unit: | fuzz-seeds
