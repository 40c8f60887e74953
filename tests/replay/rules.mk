# Traces of real runs, and the tool that makes them: docs/internals/replay.md.

TEST_FILES += $(BUILD)/replay
BACKGROUND_SUITES += test-corpus
TEST_SUITES += test-replay
CORPUS = PYTHONPATH=tools $(PYTHON) -B -m replay.corpus

.PHONY: test-replay test-corpus corpus corpus-programs corpus-discard

test-replay: $(BUILD)/bpfc2c $(BUILD)/replay ## check that a replay gives what the live run gave (root)
	@BPFC2C_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests/e2e $(PYTHON) -m pytest -q tests/replay $(PYTEST_ARGS)

test-corpus: $(BUILD)/bpfc2c $(BUILD)/replay ## score the rules on the saved traces (ONLY=, ARGS=)
	@$(CORPUS) score $(ACCURACY_OPTIONS)

corpus-programs: $(BUILD)/bpfc2c $(BUILD)/replay
	@tools/install-packages tools/packages/test-accuracy.txt tools/packages/test-replay.txt \
		tools/packages/accuracy-real.txt
	@$(CORPUS) build $(ACCURACY_OPTIONS)

corpus: corpus-programs ## capture and score the traces that are missing (root; ONLY=, ARGS=)
	@$(CORPUS) capture $(ACCURACY_OPTIONS)

corpus-discard: ## remove traces, so that `make corpus` captures them again (ONLY=)
	@$(CORPUS) discard $(ACCURACY_OPTIONS)
