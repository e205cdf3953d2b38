"""Run one from the top folder, as in `/usr/bin/python3 -m benchmarks.gpu.speed`."""
