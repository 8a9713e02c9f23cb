"""Simulations that check what errbar claims."""
