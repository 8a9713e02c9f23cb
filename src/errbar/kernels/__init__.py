"""Loops over rows: NumPy for small inputs, compiled code for large ones, and the threads."""
