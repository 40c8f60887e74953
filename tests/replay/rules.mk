TEST_SUITES += test-replay

.PHONY: test-replay

test-replay: $(BUILD)/bpfc2c $(BUILD)/replay ## check that a replay gives what the live run gave (root)
	@BPFC2C_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests/e2e $(PYTHON) -m pytest -q tests/replay $(PYTEST_ARGS)
