"""Feeds messages to a method through a bounded window, from a file or live."""
