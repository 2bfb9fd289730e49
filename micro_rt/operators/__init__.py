"""One module per operator family: each turns a node of the graph into a call of a kernel."""
