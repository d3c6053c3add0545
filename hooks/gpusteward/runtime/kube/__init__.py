"""Talks to the API server: requests, watch caches, the work queue and leader election."""
