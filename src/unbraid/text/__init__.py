"""Shared text processing: words, stems, vectors, titles and escaping."""
