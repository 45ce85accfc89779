"""What a log shows of its job: the libraries, the launcher, the phase and the settings."""
