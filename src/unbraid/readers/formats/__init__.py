"""A module for each format. Its `read` gives the exports in one file."""
