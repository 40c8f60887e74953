TEST_SUITES += test-e2e

.PHONY: test-e2e

test-e2e: $(BUILD)/bpfc2c $(BUILD)/asan/bpfc2c ## run the end-to-end tests on this kernel (root)
	@BPFC2C_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest -q tests/e2e
