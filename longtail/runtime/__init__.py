"""What every stage and command runs on: settings, errors, logs, paths and safe writing."""
