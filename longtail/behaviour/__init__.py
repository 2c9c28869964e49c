"""Behavioural tests: HateCheck, dialect, evasion and transfer to other data sets."""
