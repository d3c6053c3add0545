"""One module for each hook Job of the main chart."""

# What `gpusteward hook --help` lists.
SECTIONS = {
    "Commands": {
        "pre-upgrade": "Prepare the CRDs and the release for an upgrade.",
        "post-upgrade": "Reconcile once, and check that the specs are accepted.",
        "pre-delete": "Stop the controller, and undo what it has done.",
        "test": "Check that a release works.",
    },
}
