"""The first stage of a project made by release 0.1, which now tells its user to upgrade."""

from pathlib import Path

from longtail.compatibility.retired import link_library
from longtail.projects.record import check_release
from longtail.runtime.console import reporting_errors

if __name__ == "__main__":
    with reporting_errors():
        check_release(Path())
        link_library()
