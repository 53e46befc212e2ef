"""Measures, significance tests, the verdict, tables, charts, pages and tear sheets."""
