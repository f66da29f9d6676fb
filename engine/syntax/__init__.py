"""Reads and rewrites source code by its syntax tree: text in, text out."""
