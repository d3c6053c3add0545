"""Who owns CRDs, how a schema change affects stored objects, and how CRDs move to another release."""
