"""Reads gpusteward's records from a Node in the form that the API server returns."""

from gpusteward.controllers.recovery.records import record_of
from gpusteward.fleet.holds import hold_of
from gpusteward.fleet.nodes import Node


def hold_on(node):
    return hold_of(Node.of(node))


def record_on(node):
    return record_of(Node.of(node))
