"""Labelling a pool of any size with a teacher.

`job` reads the tweets and writes the shards, which `storage` keeps. `workers` score the tweets, in
the way that one of the `engines` lays down.
"""
