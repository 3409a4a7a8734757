"""A fitted model as a value: its rules and terms, scoring, reasons and printed form."""
