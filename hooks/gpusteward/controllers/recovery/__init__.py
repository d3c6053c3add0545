"""GPU recovery: from faults to events, and from approvals to repairs.

For each node, `survey` and `tracking` open and close events, `ladder` and `climbing` choose a remedy, and `eligibility`
says whether it may have a try. `work` takes it through the steps of `repair`, and `keeping` sees to the node between
tries. `decide` joins the nodes of one plan.
"""
