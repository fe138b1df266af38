"""A table written as CSV, read into the shapes that JSON has."""
