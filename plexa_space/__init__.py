"""The space: many bodies under one brain."""
