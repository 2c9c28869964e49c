"""One script for each DVC stage: read params, call the library, write outputs."""

from longtail.core.hardware import share_cores

share_cores()  # here, since a script may import torch at its top
