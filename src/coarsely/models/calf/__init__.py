"""CALF: a sum of a few columns or words, with small integer weights."""
