"""The web server of `longtail serve`. docs/shipping.md describes its routes."""
