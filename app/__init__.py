"""From a study or a command line to a run folder."""
