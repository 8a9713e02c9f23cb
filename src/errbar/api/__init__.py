"""The public entry points, which join readers, engine and reports."""
