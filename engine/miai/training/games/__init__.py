"""Batched game generation."""
