"""One small cut-finding method per module, under one transformer base."""
