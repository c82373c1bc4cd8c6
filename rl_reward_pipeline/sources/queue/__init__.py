"""The work queue: rows of a SQL table become trajectories."""
