"""The web server of `longtail serve`. docs/serving.md describes its routes and limits."""
