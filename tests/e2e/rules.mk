PARALLEL_SUITES += test-e2e-busy
TEST_SUITES += test-e2e-idle
E2E = BPFC2C_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest -q tests/e2e $(PYTEST_ARGS)
NEEDS_A_CPU := needs_root and not any_load

.PHONY: test-e2e test-e2e-busy test-e2e-root test-e2e-idle

test-e2e test-e2e-busy test-e2e-root test-e2e-idle: all $(BUILD)/asan/bpfc2c $(BUILD)/html/scenes

test-e2e: ## run the end-to-end tests on this kernel (root)
	@$(E2E)

test-e2e-busy:
	@$(E2E) -m 'not needs_two_cpus and not ($(NEEDS_A_CPU))'

test-e2e-root:
	@$(E2E) -m 'not needs_two_cpus and $(NEEDS_A_CPU)'

test-e2e-idle:
	@$(E2E) -m needs_two_cpus

TEST_SUITES += test-cases

.PHONY: test-cases

test-cases: $(BUILD)/bpfc2c ## score the reference workloads, if they are beside the checkout
	@if [ -x ../shared/cases/check ]; then ../shared/cases/check $< --hard --names; \
	else echo 'test-cases: skipped, as ../shared/cases is not there'; fi
