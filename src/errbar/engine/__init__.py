"""Plans, runs and reads an evaluation. It knows no metric by name."""
