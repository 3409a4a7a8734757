"""Errors, checks, limits, the kernel decorator and threads."""
