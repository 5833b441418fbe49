"""Further input fields, derived from each run's own inputs."""
