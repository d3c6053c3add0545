"""Who owns CRDs, what a change to them costs, and how they change hands."""
