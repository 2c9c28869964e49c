"""What everything else runs on: settings, errors, logs, paths, files and hardware."""
