"""What the workflow needs beside the science: config, code digests, work files and tables."""
