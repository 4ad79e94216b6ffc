"""Import and analysis of files and studies."""
