"""The command line and its HTML reports."""
