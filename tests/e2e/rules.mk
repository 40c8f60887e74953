TEST_SUITES += test-e2e

.PHONY: test-e2e

test-e2e: $(BUILD)/bpfc2c $(BUILD)/asan/bpfc2c $(BUILD)/html/scenes ## run the end-to-end tests on this kernel (root)
	@BPFC2C_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest -q tests/e2e

TEST_SUITES += test-cases

.PHONY: test-cases

test-cases: $(BUILD)/bpfc2c ## score the reference workloads, if they are beside the checkout
	@if [ -x ../shared/cases/check ]; then ../shared/cases/check $< --hard --names; \
	else echo 'test-cases: skipped, as ../shared/cases is not there'; fi
