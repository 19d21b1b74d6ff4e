"""What every package uses: errors, array names, geometry, and runtimes."""
