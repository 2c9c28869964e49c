"""The labelling job, from tables of tweets to labelled shards."""

from longtail.labelling.job.run import label_into

__all__ = ["label_into"]
