"""Labelled chat, and the scores of a method on it."""
