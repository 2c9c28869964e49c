"""The engines, which trade agreement with the teacher for speed. `registry` lists them."""
