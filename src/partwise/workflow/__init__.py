"""What the Snakefile needs: the plan of jobs, their paths and their messages."""
