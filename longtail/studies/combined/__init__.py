"""The study of training on several data sets, which is made of units that each run alone."""
