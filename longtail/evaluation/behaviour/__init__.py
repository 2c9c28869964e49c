"""Behavioural tests: HateCheck, dialect, evasion, dressing, everyday tweets and transfer."""
