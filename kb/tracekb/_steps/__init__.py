"""The last stage: from a diagnosis, to the one thing to do first."""
