"""Keeps the operator table, and generates the typed functions and the symbol list from it."""
