"""Long commands as jobs that outlive their process."""
