"""Reads a kubeconfig as kubectl does, and keeps its credentials fresh."""
