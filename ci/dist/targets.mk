.PHONY: dist

# One version for all three: a test checks that the charts have the package's version.
dist: DIST ?= dist
dist: setup
	rm -f '$(DIST)'/gpusteward-*.whl '$(DIST)'/gpusteward-*.tgz
	$(BIN)/python -m build --wheel --outdir '$(DIST)'
	$(BIN)/python -m gpusteward_sandbox.tools helm4 package --destination '$(DIST)' charts/gpusteward crds-chart
