"""What a user does, and the jobs that do it."""
