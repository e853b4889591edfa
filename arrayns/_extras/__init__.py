"""What users and consumers call beyond the standard."""
