"""What is kept of the rows. Each summary builds from a batch, merges and saves."""
