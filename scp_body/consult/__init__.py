"""Putting escalations to a brain. A space does this for many bodies, a standalone body for itself."""
