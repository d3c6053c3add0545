"""Reviews a change of values or resources before it is made: snapshots, risks and the nodes that it drains."""
