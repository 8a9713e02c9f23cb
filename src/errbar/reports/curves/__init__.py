"""The numbers behind the pictures, read from a report's summaries."""
