"""The report, its pictures and its tables."""
