"""Choosing posts for people to look at: those to label next, and those with doubtful labels."""
