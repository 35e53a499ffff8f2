"""Two small judges that run on the CPU and need no key. Only `runtime` loads heavy libraries."""
