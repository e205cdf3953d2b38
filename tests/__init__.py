"""One folder for each folder of the source. `ctest --test-dir build -L gpu` runs one."""
