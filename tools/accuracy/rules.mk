TEST_SUITES += test-accuracy

ACCURACY = PYTHONPATH=tools $(PYTHON) -B -m
comma := ,
ACCURACY_OPTIONS = --build $(BUILD) $(ARGS) $(subst $(comma), ,$(ONLY))

.PHONY: accuracy accuracy-gains accuracy-real test-accuracy

accuracy: $(BUILD)/bpfc2c ## score verdicts and names on known workloads (root; ONLY=, ARGS=)
	@tools/install-packages tools/packages/test-accuracy.txt
	@$(ACCURACY) accuracy.suite $(ACCURACY_OPTIONS)

accuracy-real: $(BUILD)/bpfc2c ## check PostgreSQL, memcached, CPython, Go and xz (root; ONLY=, ARGS=)
	@tools/install-packages tools/packages/accuracy-real.txt
	@$(ACCURACY) accuracy.real $(ACCURACY_OPTIONS)

accuracy-gains: $(BUILD)/bpfc2c ## set estimated costs beside measured gains (root; ONLY=, ARGS=)
	@tools/install-packages tools/packages/accuracy-gains.txt
	@$(ACCURACY) accuracy.gains $(ACCURACY_OPTIONS)

test-accuracy: $(BUILD)/bpfc2c ## test the scorer, and run the quick accuracy subset (root)
	@$(ACCURACY) unittest -q accuracy.test_score
	@$(ACCURACY) accuracy.suite --build $(BUILD) --quick --verbose --seconds 0.6

TEST_SUITES += test-java

.PHONY: accuracy-java accuracy-go test-java

accuracy-java: $(BUILD)/bpfc2c ## check Java on JDK 17, 21 and 25 (root, micromamba; ONLY=, ARGS=)
	@tools/install-packages tools/packages/test-java.txt
	@$(ACCURACY) accuracy.java $(ACCURACY_OPTIONS)

test-java: $(BUILD)/bpfc2c ## check Java's names, verdicts and advice on JDK 17 (root)
	@$(ACCURACY) accuracy.java --build $(BUILD) --quick --seconds 0.8

$(BUILD)/accuracy/go/bin/go:
	micromamba create -qy -p $(abspath $(BUILD)/accuracy/go) -c conda-forge go-nocgo

accuracy-go: export BPFC2C_GO = $(abspath $(BUILD)/accuracy/go/bin/go)
accuracy-go: $(BUILD)/bpfc2c $(BUILD)/accuracy/go/bin/go ## check the current Go (root, micromamba)
	@$(ACCURACY) accuracy.suite --build $(BUILD) $(ARGS) go/
	@BPFC2C_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest -q tests/e2e/test_runtimes.py -k goroutine
