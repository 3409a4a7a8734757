"""Tests of independence, and the selector built on them."""
