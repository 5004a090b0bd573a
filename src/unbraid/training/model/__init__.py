"""Train the small model. Only `unbraid train` needs this package, and torch."""
