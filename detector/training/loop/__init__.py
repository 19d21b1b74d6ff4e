"""What the training of every network shares: layers, the loop, its optimiser, and the export."""
