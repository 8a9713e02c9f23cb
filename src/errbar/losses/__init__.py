"""Losses and penalties: per-row values and gradients."""
