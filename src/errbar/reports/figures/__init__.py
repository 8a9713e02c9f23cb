"""The pictures, drawn with Matplotlib."""
