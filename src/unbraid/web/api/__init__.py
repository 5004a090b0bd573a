"""The HTTP API: one module for each subject, and the shapes of what it takes and gives."""
