"""What a change of values or resources does, before it is made: snapshots, risks and the nodes that it drains."""
